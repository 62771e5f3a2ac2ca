/** The rules for an agent's options. The service and the drivers both apply them. */
import { type Config, type ConfigOption, type ConfigValue, choicesOf, isModeOption } from "../wire/content.ts";
import { accept, type Result, refuse } from "../wire/errors.ts";

/** Finds the option, if it exists and offers the value. */
export function checkChoice(options: ConfigOption[], id: string, value: ConfigValue): Result<ConfigOption> {
  const option = options.find((candidate) => candidate.id === id);
  if (!option) {
    const known = options.map((candidate) => candidate.id).join(", ") || "none";
    return refuse("invalid_config", `The agent has no option "${id}". Its options are: ${known}.`);
  }
  const values: ConfigValue[] = option.type === "boolean" ? [true, false] : choicesOf(option).map(({ value }) => value);
  if (values.includes(value)) return accept(option);
  return refuse("invalid_config", `The option "${id}" cannot be "${value}". Choose one of: ${values.join(", ")}.`);
}

/** The model decides which efforts and modes there are, so it is set first, and the mode last. */
export function inSettingOrder(config: Config, options: ConfigOption[]): [string, ConfigValue][] {
  const rank = (id: string): number => {
    const option = options.find((candidate) => candidate.id === id);
    if (id === "model" || option?.category === "model") return 0;
    return option && isModeOption(option) ? 2 : 1;
  };
  return Object.entries(config).sort(([a], [b]) => rank(a) - rank(b));
}

export function withValue(options: ConfigOption[], id: string, currentValue: ConfigValue): ConfigOption[] {
  return options.map((option) => (option.id === id ? { ...option, currentValue } : option));
}

/** The values of the options that a client can set. ACP may gain other kinds. */
export function currentValues(options: ConfigOption[]): Config {
  const settable = options.filter(({ id, currentValue }) => checkChoice(options, id, currentValue).ok);
  return Object.fromEntries(settable.map(({ id, currentValue }) => [id, currentValue]));
}
