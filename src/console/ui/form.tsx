import { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { controlsOf, type Mistakes, MistakesContext, mistakeIn, nativeMistakes } from "./mistakes.ts";
import { Problem } from "./states.tsx";

export interface FormFields {
  /** Without the spaces at its ends. */
  text(name: string): string;
  list(name: string): string[];
}

interface FormProps {
  className?: string;
  /** What is typed outlives the screen and a reload under this name, until `forgetForm`. Never set it for a secret. */
  keptAs?: string;
  /** For the rules that a field's own attributes cannot state. */
  check?(fields: FormFields): Mistakes;
  /** Why the last submission failed. It is shown beside its field if it names one, and otherwise above the actions. */
  error?: unknown;
  actions?: ReactNode;
  onSubmit(fields: FormFields): void;
  children: ReactNode;
}

const NO_MISTAKES: Mistakes = new Map();

function formFields(form: HTMLFormElement): FormFields {
  const data = new FormData(form);
  return { text: (name) => String(data.get(name) ?? "").trim(), list: (name) => data.getAll(name).map(String) };
}

export function forgetForm(keptAs: string): void {
  sessionStorage.removeItem(`form ${keptAs}`);
}

function keep(form: HTMLFormElement, keptAs: string): void {
  sessionStorage.setItem(`form ${keptAs}`, JSON.stringify([...new FormData(form)]));
}

export function isFormKept(keptAs: string): boolean {
  return sessionStorage.getItem(`form ${keptAs}`) !== null;
}

function restore(form: HTMLFormElement, keptAs: string): void {
  if (!isFormKept(keptAs)) return;
  const kept = new URLSearchParams(JSON.parse(sessionStorage.getItem(`form ${keptAs}`) ?? ""));
  for (const control of controlsOf(form)) {
    const isChoice = control instanceof HTMLInputElement && ["checkbox", "radio"].includes(control.type);
    if (isChoice) control.checked = kept.has(control.name, control.value);
    else control.value = kept.get(control.name) ?? "";
  }
}

function focusFirst(form: HTMLFormElement, mistakes: Mistakes): void {
  controlsOf(form)
    .find(({ name }) => mistakes.has(name))
    ?.focus();
}

/** Says what is wrong beside each field, and unlike a form with an `action`, keeps what was typed when that is refused. */
export function Form({ className = "stack", keptAs, check, error, actions, onSubmit, children }: FormProps): ReactNode {
  const ref = useRef<HTMLFormElement>(null);
  const [mistakes, setMistakes] = useState(NO_MISTAKES);
  const [problem, setProblem] = useState<unknown>();

  useLayoutEffect(() => {
    if (keptAs && ref.current) restore(ref.current, keptAs);
  }, [keptAs]);

  useEffect(() => {
    const form = ref.current as HTMLFormElement;
    const named = mistakeIn(error, form);
    setProblem(named ? undefined : error);
    if (!named) return;
    setMistakes(named);
    focusFirst(form, named);
  }, [error]);

  function submit(form: HTMLFormElement): void {
    const fields = formFields(form);
    const found = new Map([...(check?.(fields) ?? []), ...nativeMistakes(form)]);
    setMistakes(found);
    if (found.size > 0) focusFirst(form, found);
    else onSubmit(fields);
  }

  return (
    <form
      ref={ref}
      className={className}
      noValidate
      onChange={({ currentTarget, target }) => {
        if (keptAs) keep(currentTarget, keptAs);
        if (mistakes.has(target.name)) setMistakes(new Map([...mistakes].filter(([name]) => name !== target.name)));
      }}
      onSubmit={(event) => {
        event.preventDefault();
        submit(event.currentTarget);
      }}
    >
      <MistakesContext value={mistakes}>{children}</MistakesContext>
      <Problem error={problem} />
      {actions}
    </form>
  );
}
