import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import type { ProgramCommand } from "../drivers/driver.ts";

/** Hides where a launcher's programs are, and any secrets, in text that leaves the computer. */
export class Redactor {
  readonly #replacements = new Map<string, string>();

  hideSecret(secret: string): void {
    if (secret) this.#replacements.set(secret, "[secret]");
  }

  /** A stack trace names the files around a program too, so its directory is hidden with it. */
  hidePathsOf({ program, args, env = {} }: ProgramCommand): void {
    const paths = [program, ...args, ...Object.values(env)].filter((word) => isAbsolute(word) && dirname(word) !== "/");
    for (const path of paths.flatMap((each) => (existsSync(each) ? [each, realpathSync(each)] : [each]))) {
      for (const spelling of [path, pathToFileURL(path).pathname]) {
        this.#replacements.set(spelling, basename(path));
        for (const directory of [dirname(spelling), spelling.split("/node_modules/", 1)[0] ?? spelling]) {
          if (directory !== spelling && dirname(directory) !== "/") this.#replacements.set(`${directory}/`, "…/");
        }
      }
    }
  }

  redact(text: string): string {
    const longestFirst = [...this.#replacements].sort(([a], [b]) => b.length - a.length);
    return longestFirst.reduce((result, [hidden, shown]) => result.split(hidden).join(shown), text);
  }
}
