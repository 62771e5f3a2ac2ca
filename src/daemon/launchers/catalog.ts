import type { Launcher } from "../../wire/computers.ts";
import { messageOf } from "../../wire/errors.ts";
import { AgentError } from "../drivers/driver.ts";
import { installCompanions } from "./companions.ts";
import {
  type BrokenLauncher,
  type Discovery,
  type DiscoveryOptions,
  discover,
  type ReadyLauncher,
} from "./discover.ts";
import type { Environment } from "./environment.ts";

export interface CatalogOptions extends DiscoveryOptions {
  /** False if the user manages the companions' folder, so that nothing is installed in it. */
  mayInstall: boolean;
  signal: AbortSignal;
  onChange(): void;
}

const lacksCompanion = ({ failure }: BrokenLauncher): boolean => failure.code === "companion_missing";

/** The launchers that this computer offers now. It installs missing companions in the background. */
export class Catalog {
  readonly #options: CatalogOptions;
  #found: Discovery = { env: {}, ready: [], broken: [] };
  #refreshing?: Promise<void>;
  #installing?: Promise<void>;
  #installNote = "";

  constructor(options: CatalogOptions) {
    this.#options = options;
  }

  get env(): Environment {
    return this.#found.env;
  }

  get launchers(): Launcher[] {
    return this.#found.ready.map(({ name, driver, version }) => ({ name, driver: driver.name, version }));
  }

  get warnings(): string[] {
    const { warning, broken } = this.#found;
    const faults = broken.map((launcher) => `"${launcher.name}" is unavailable. ${this.#faultOf(launcher)}`);
    return warning ? [warning, ...faults] : faults;
  }

  refresh(): Promise<void> {
    this.#refreshing ??= this.#discover().finally(() => {
      this.#refreshing = undefined;
    });
    return this.#refreshing;
  }

  /** Looks again before it refuses, since the launcher may have been installed or mended a moment ago. */
  async find(name: string, computer: string): Promise<ReadyLauncher> {
    const ready = (): ReadyLauncher | undefined => this.#found.ready.find((launcher) => launcher.name === name);
    const broken = (): BrokenLauncher | undefined => this.#found.broken.find((launcher) => launcher.name === name);
    if (!ready()) await this.refresh();
    if (broken()?.failure.code === "companion_missing") await this.#installing;
    const [launcher, fault] = [ready(), broken()];
    if (launcher) return launcher;
    if (fault)
      throw new AgentError(fault.failure.code, `"${name}" cannot start on "${computer}". ${this.#faultOf(fault)}`);
    const offered = this.#found.ready.map((each) => each.name).join(", ") || "none";
    const fix = `Install it there, or add it with: runhold connect ${name === "shell" ? "--shell" : `--agent ${name}=COMMAND`}`;
    throw new AgentError("unknown_launcher", `"${computer}" has no launcher "${name}" (it has: ${offered}). ${fix}`);
  }

  #faultOf(launcher: BrokenLauncher): string {
    return launcher.failure.message + (lacksCompanion(launcher) ? this.#installNote : "");
  }

  async #discover(): Promise<void> {
    const { signal, mayInstall, onChange } = this.#options;
    this.#found = await discover(this.#options, signal);
    if (signal.aborted) return;
    if (mayInstall && this.#found.broken.some(lacksCompanion)) this.#installing ??= this.#install();
    onChange();
  }

  async #install(): Promise<void> {
    const { companions, signal, onChange } = this.#options;
    this.#installNote = " That is being installed.";
    try {
      await installCompanions(companions, this.#found.env, signal);
      this.#installNote = "";
      await this.#refreshing;
      await this.refresh();
    } catch (error) {
      this.#installNote = ` Installing it failed: ${messageOf(error)} Check that npm works, and connect again.`;
      onChange();
    }
    this.#installing = undefined;
  }
}
