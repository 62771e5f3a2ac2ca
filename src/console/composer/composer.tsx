import { ImagePlus, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useRef } from "react";
import TextareaAutosize from "react-textarea-autosize";
import type { SlashCommand } from "../../wire/content.ts";
import { Media } from "../content/blocks.tsx";
import { useAction } from "../data/client.ts";
import { Button } from "../ui/button.tsx";
import { Form } from "../ui/form.tsx";
import { Problem } from "../ui/states.tsx";
import { useCommandMenu } from "./command-menu.tsx";
import type { ComposerDraft } from "./draft.ts";
import { IMAGE_TYPES, readImage } from "./images.ts";
import "./composer.css";

const touchScreen = matchMedia("(pointer: coarse)");

interface ComposerProps {
  draft: ComposerDraft;
  placeholder: string;
  commands?: SlashCommand[];
  /** Makes it taller and gives it the focus, on a screen where it is the main control. */
  prominent?: boolean;
  autoFocus?: boolean;
  options: ReactNode;
  onSubmit(): void;
  /** The buttons that send or stop. */
  children: ReactNode;
}

export function Composer({
  draft,
  placeholder,
  commands = [],
  prominent,
  autoFocus = prominent,
  options,
  onSubmit,
  children,
}: ComposerProps): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  const box = useRef<HTMLTextAreaElement>(null);
  const { menu, aria, takeKey } = useCommandMenu(commands, draft);
  const attach = useAction(async (files: File[]) => {
    const added = await Promise.all(files.map(readImage));
    draft.setImages((images) => [...images, ...added]);
  });

  function onKeyDown(event: KeyboardEvent): void {
    if (event.nativeEvent.isComposing) return;
    // A phone's keyboard has no Shift+Enter, so there Enter breaks the line.
    const sends = event.key === "Enter" && (event.metaKey || event.ctrlKey || !(event.shiftKey || touchScreen.matches));
    if (takeKey(event)) event.preventDefault();
    else if (sends) {
      event.preventDefault();
      onSubmit();
    }
  }

  function takeFiles(event: { preventDefault(): void }, { files }: DataTransfer): void {
    if (files.length === 0) return;
    event.preventDefault();
    attach.mutate([...files]);
  }

  return (
    <Form className="composer" onSubmit={onSubmit}>
      {menu}
      <Problem error={attach.error} />
      <Thumbnails draft={draft} />
      <TextareaAutosize
        ref={box}
        aria-label="Prompt"
        {...aria}
        placeholder={placeholder}
        minRows={prominent ? 4 : 1}
        maxRows={10}
        autoFocus={autoFocus && !touchScreen.matches}
        onFocus={({ target }) =>
          target.selectionEnd === 0 && target.setSelectionRange(draft.text.length, draft.text.length)
        }
        value={draft.text}
        onChange={({ target }) => draft.setText(target.value)}
        onKeyDown={onKeyDown}
        // Office programs copy a picture of the selection along with its text. Rich text marks such a paste as text.
        onPaste={(event) => event.clipboardData.types.includes("text/rtf") || takeFiles(event, event.clipboardData)}
        onDrop={(event) => takeFiles(event, event.dataTransfer)}
      />
      <div className="composer-bar">
        <Button tone="quiet" icon={ImagePlus} title="Attach an image" onClick={() => picker.current?.click()} />
        <input
          ref={picker}
          type="file"
          accept={IMAGE_TYPES.join()}
          multiple
          hidden
          onChange={({ target }) => {
            attach.mutate([...(target.files ?? [])]);
            target.value = "";
          }}
        />
        <div className="composer-options">{options}</div>
        {/* A pressed button would keep the focus or vanish with it, and the next words would be taken as shortcuts. */}
        <div className="composer-buttons" onClickCapture={() => touchScreen.matches || box.current?.focus()}>
          {children}
        </div>
      </div>
    </Form>
  );
}

function Thumbnails({ draft: { images, setImages } }: { draft: ComposerDraft }): ReactNode {
  if (images.length === 0) return null;
  return (
    <ul className="thumbnails">
      {images.map((image, index) => (
        <li key={index}>
          <Media block={image} />
          <Button
            guarded
            icon={X}
            title="Remove this image"
            onClick={() => setImages((all) => all.filter((it) => it !== image))}
          />
        </li>
      ))}
    </ul>
  );
}
