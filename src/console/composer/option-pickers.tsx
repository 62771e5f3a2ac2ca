import { ChevronDown, Lock } from "lucide-react";
import type { ReactNode } from "react";
import { checkScope } from "../../domain/access.ts";
import { type ConfigOption, type ConfigValue, choicesOf, isModeOption } from "../../wire/content.ts";
import { useMe } from "../data/me.ts";

interface OptionPickersProps {
  options: ConfigOption[];
  /** A mode that cannot be chosen is shown, and not offered. */
  modeLocked?: boolean;
  onChange(optionId: string, value: ConfigValue): void;
}

function offered(option: ConfigOption): { value: ConfigValue; name: string }[] {
  if (option.type !== "boolean") return choicesOf(option);
  return [true, false].map((value) => ({ value, name: `${option.name} ${value ? "on" : "off"}` }));
}

const MODE_LOCKED = "This agent has approval rules, which another mode could bypass.";

/** The model, effort, mode and whatever else the agent offers. Each is the system's own menu under a short label. */
export function OptionPickers({ options, modeLocked, onChange }: OptionPickersProps): ReactNode {
  const mayDecide = checkScope(useMe(), "interaction_respond");
  const modeRefusal = mayDecide.ok ? modeLocked && MODE_LOCKED : mayDecide.refusal.message;
  return options.map((option) => {
    const choices = offered(option);
    const current = choices.findIndex(({ value }) => value === option.currentValue);
    const shown = choices[current]?.name ?? String(option.currentValue);
    if (modeRefusal && isModeOption(option)) {
      return (
        <span key={option.id} className="picker" title={modeRefusal}>
          <span className="clip">{shown}</span>
          <Lock role="img" aria-label={modeRefusal} />
        </span>
      );
    }
    return (
      <span key={option.id} className="picker">
        <span className="clip" aria-hidden>
          {shown}
        </span>
        <ChevronDown />
        <select
          aria-label={option.name}
          title={option.name}
          value={current}
          onChange={({ target }) => onChange(option.id, choices[Number(target.value)]?.value ?? option.currentValue)}
        >
          <optgroup label={option.name}>
            {current < 0 && (
              <option value={-1} disabled>
                {shown}
              </option>
            )}
            {choices.map(({ value, name }, index) => (
              <option key={String(value)} value={index}>
                {name}
              </option>
            ))}
          </optgroup>
        </select>
      </span>
    );
  });
}
