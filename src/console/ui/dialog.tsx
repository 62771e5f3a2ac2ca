import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import { useAction } from "../data/client.ts";
import { Button, type ButtonProps } from "./button.tsx";
import { Form, type FormFields } from "./form.tsx";
import type { Mistakes } from "./mistakes.ts";

interface DialogProps {
  title: string;
  onClose(): void;
  children?: ReactNode;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, onClose, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    return () => opener?.focus();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={({ target }) => target === dialog.current && onClose()}>
      <h2 id={heading}>{title}</h2>
      <div className="stack">{children}</div>
      <Button tone="quiet" icon={X} title="Close" onClick={onClose} />
    </dialog>
  );
}

interface FormDialogProps<Output> extends DialogProps {
  /** The label of the button that submits. */
  verb: string;
  tone?: "primary" | "danger";
  check?(fields: FormFields): Mistakes;
  submit(fields: FormFields): Promise<Output>;
  changes?: { queryKey: readonly unknown[] };
  /** Shown in place of the form, where success has something to show. Otherwise the dialog closes. */
  result?(output: Output): ReactNode;
}

export function FormDialog<Output>(props: FormDialogProps<Output>): ReactNode {
  const { verb, tone = "primary", check, submit, changes, result, children, ...dialog } = props;
  const action = useAction(submit, changes);
  if (result && action.isSuccess) return <Dialog {...dialog}>{result(action.data)}</Dialog>;

  const actions = (
    <div className="actions">
      <Button onClick={dialog.onClose}>Cancel</Button>
      <Button type="submit" tone={tone} guarded busy={action.isPending}>
        {verb}
      </Button>
    </div>
  );
  return (
    <Dialog {...dialog}>
      <Form
        {...{ check, actions }}
        error={action.error}
        onSubmit={(fields) => action.mutate(fields, { onSuccess: result ? undefined : dialog.onClose })}
      >
        {children}
      </Form>
    </Dialog>
  );
}

/** A button that opens a dialog. */
export function Opener({ opens, ...button }: ButtonProps & { opens(close: () => void): ReactNode }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...button} aria-haspopup="dialog" onClick={() => setOpen(true)} />
      {isOpen && opens(() => setOpen(false))}
    </>
  );
}
