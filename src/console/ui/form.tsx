import type { ReactNode } from "react";

export interface FormFields {
  /** Without the spaces at its ends. */
  text(name: string): string;
  list(name: string): string[];
}

interface FormProps {
  className?: string;
  onSubmit(fields: FormFields): void;
  children: ReactNode;
}

/** Unlike a form with an `action`, it keeps what was typed, for when that is refused. */
export function Form({ className = "stack", onSubmit, children }: FormProps): ReactNode {
  return (
    <form
      className={className}
      onSubmit={(event) => {
        event.preventDefault();
        const data = new FormData(event.currentTarget);
        onSubmit({
          text: (name) => String(data.get(name) ?? "").trim(),
          list: (name) => data.getAll(name).map(String),
        });
      }}
    >
      {children}
    </form>
  );
}
