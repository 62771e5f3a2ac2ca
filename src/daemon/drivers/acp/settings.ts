import { type ConfigOption, type ConfigValue, isModeOption } from "../../../wire/content.ts";
import type { DriverHost } from "../driver.ts";
import { type Configurable, invalidConfig, selectOption } from "../options.ts";
import { RpcError } from "../rpc.ts";
import { describeRefusal } from "./failures.ts";
import type { Settings } from "./protocol.ts";

type Send = (method: string, params: object) => Promise<Settings>;

/** An agent's current options. If it offers only ACP's older `modes`, those are shown as an option named `mode`. */
export class SessionSettings implements Configurable {
  /** Known only for the agents in `adapters.ts`. */
  askingMode?: string;
  #listed: ConfigOption[] = [];
  #modes: Settings["modes"];
  #settingUp = true;
  #reported: string | undefined;

  constructor(
    private readonly host: DriverHost,
    private readonly send: Send,
  ) {}

  get options(): ConfigOption[] {
    if (!this.#modes || this.#listed.some(isModeOption)) return this.#listed;
    const choices = this.#modes.availableModes.map(({ id, ...mode }) => ({ value: id, ...mode }));
    return [...this.#listed, selectOption("mode", this.#modes.currentModeId, choices)];
  }

  update({ configOptions, modes }: Settings): void {
    this.#listed = configOptions ?? this.#listed;
    this.#modes = modes ?? this.#modes;
    if (!this.#settingUp) this.#report();
  }

  modeChanged(currentModeId: string): void {
    const isCurrent = (option: ConfigOption): boolean => option === this.#listed.find(isModeOption);
    this.update({
      configOptions: this.#listedWith(isCurrent, currentModeId),
      modes: this.#modes && { ...this.#modes, currentModeId },
    });
  }

  async set(option: ConfigOption, value: ConfigValue): Promise<void> {
    try {
      if (this.#listed.includes(option)) {
        const type = typeof value === "boolean" ? "boolean" : undefined;
        const reply = await this.send("session/set_config_option", { configId: option.id, type, value });
        this.update({ configOptions: reply.configOptions ?? this.#listedWith(({ id }) => id === option.id, value) });
      } else {
        await this.send("session/set_mode", { modeId: value });
        this.modeChanged(String(value));
      }
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      throw invalidConfig(`The agent refused ${JSON.stringify(value)} for "${option.id}": ${describeRefusal(error)}`);
    }
  }

  /** Reports the options only after `setUp`, so that the values which it passes through are not taken for the run's. */
  async quietly(setUp: () => Promise<void>): Promise<void> {
    this.#settingUp = true;
    try {
      await setUp();
    } finally {
      this.#settingUp = false;
      this.#reported = undefined;
      this.#report();
    }
  }

  #report(): void {
    const configOptions = this.options;
    const snapshot = JSON.stringify(configOptions);
    if (snapshot !== this.#reported) this.host.report({ type: "config.updated", data: { configOptions } });
    this.#reported = snapshot;
  }

  #listedWith(matches: (option: ConfigOption) => boolean, currentValue: ConfigValue): ConfigOption[] {
    return this.#listed.map((option) => (matches(option) ? { ...option, currentValue } : option));
  }
}
