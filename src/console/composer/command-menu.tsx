import { type AriaAttributes, type KeyboardEvent, type ReactNode, useId, useState } from "react";
import type { SlashCommand } from "../../wire/content.ts";
import type { ComposerDraft } from "./draft.ts";

interface CommandMenu {
  menu: ReactNode;
  /** For the text box, which keeps the focus. */
  aria: AriaAttributes;
  /** Whether the menu used the key. */
  takeKey(event: KeyboardEvent): boolean;
}

/** Offers the agent's slash commands while the draft is the start of one. */
export function useCommandMenu(commands: SlashCommand[], { text, setText }: ComposerDraft): CommandMenu {
  const id = useId();
  const [cursor, setCursor] = useState({ text, index: 0, dismissed: false });
  const { index, dismissed } = cursor.text === text ? cursor : { index: 0, dismissed: false };
  const typed = /^\/(\S*)$/.exec(text)?.[1]?.toLowerCase();
  const matchIndex = ({ name }: SlashCommand): number => name.toLowerCase().indexOf(typed ?? "");
  const matches =
    typed === undefined || dismissed
      ? []
      : commands.filter((it) => matchIndex(it) >= 0).sort((a, b) => matchIndex(a) - matchIndex(b));
  const active = matches[index];
  const choose = ({ name }: SlashCommand): void => setText(`/${name} `);

  function takeKey({ key, shiftKey }: KeyboardEvent): boolean {
    if (!active || shiftKey) return false;
    const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[key];
    if (step !== undefined) setCursor({ text, index: (index + step) % matches.length, dismissed });
    else if (key === "Escape") setCursor({ text, index, dismissed: true });
    else if (key === "Enter" || key === "Tab") choose(active);
    else return false;
    return true;
  }

  const menu = active && (
    <div id={id} className="commands" role="listbox" aria-label="Commands">
      {matches.map((command) => (
        <div
          key={command.name}
          id={command === active ? `${id}-active` : undefined}
          ref={command === active ? (element) => void element?.scrollIntoView({ block: "nearest" }) : undefined}
          role="option"
          tabIndex={-1}
          aria-selected={command === active}
          onMouseDown={(event) => {
            event.preventDefault();
            choose(command);
          }}
        >
          <span className="mono">/{command.name}</span>
          <small className="clip">{command.description}</small>
        </div>
      ))}
    </div>
  );
  return { menu, takeKey, aria: active ? { "aria-controls": id, "aria-activedescendant": `${id}-active` } : {} };
}
