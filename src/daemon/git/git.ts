import type { Environment } from "../launchers/environment.ts";

export interface GitSettings {
  variables?: Environment;
  config?: Record<string, string>;
}

/** Where and how the user's own git is to run. Other folders pass it to the functions of this one. */
export class Git {
  constructor(
    readonly directory: string,
    readonly env: Environment,
    readonly settings: GitSettings = {},
  ) {}

  /** The same git in another directory, without the settings. */
  at(directory: string): Git {
    return new Git(directory, this.env);
  }

  with({ variables, config }: GitSettings): Git {
    return new Git(this.directory, this.env, {
      variables: { ...this.settings.variables, ...variables },
      config: { ...this.settings.config, ...config },
    });
  }
}
