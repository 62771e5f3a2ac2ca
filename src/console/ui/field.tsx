import { type ComponentProps, type ReactNode, use, useId } from "react";
import { MistakesContext } from "./mistakes.ts";

interface Labelled {
  label: string;
  hint?: ReactNode;
}

type Links = { id: string; "aria-describedby": string; "aria-invalid"?: true };

function useMistake(name: string | undefined, label: string): string | undefined {
  const mistake = use(MistakesContext).get(name ?? "");
  return mistake && `${label}${/[?:.]$/.test(label) ? "" : ":"} ${mistake}`;
}

function Mistake({ id, text }: { id?: string; text?: string }): ReactNode {
  if (!text) return null;
  return (
    <small id={id} className="mistake" role="alert">
      {text}
    </small>
  );
}

function Field({
  label,
  hint,
  name,
  children,
}: Labelled & { name?: string; children(links: Links): ReactNode }): ReactNode {
  const id = useId();
  const mistake = useMistake(name, label);
  const described = [mistake && `${id}-mistake`, hint && `${id}-hint`].filter(Boolean).join(" ");
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": described, "aria-invalid": mistake ? true : undefined })}
      <Mistake id={`${id}-mistake`} text={mistake} />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

const verbatim = { autoComplete: "off", autoCapitalize: "none", spellCheck: false };

export function TextField({ label, hint, ...input }: Labelled & ComponentProps<"input">): ReactNode {
  return (
    <Field {...{ label, hint }} name={input.name}>
      {(links) => <input {...verbatim} {...links} {...input} />}
    </Field>
  );
}

export function CodeField({ label, hint, ...input }: Labelled & ComponentProps<"textarea">): ReactNode {
  return (
    <Field {...{ label, hint }} name={input.name}>
      {(links) => <textarea className="mono" {...verbatim} {...links} {...input} />}
    </Field>
  );
}

export function SelectField({ label, hint, ...select }: Labelled & ComponentProps<"select">): ReactNode {
  return (
    <Field {...{ label, hint }} name={select.name}>
      {(links) => <select {...links} {...select} />}
    </Field>
  );
}

/** A checkbox, or with `type` a radio button. */
export function Choice({ label, hint, ...input }: Labelled & ComponentProps<"input">): ReactNode {
  return (
    <label className="choice">
      <input type="checkbox" {...input} />
      <span>
        {label} {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

/** Holds the `Choice`s that share a name. */
export function Choices({ label, hint, name, children }: Labelled & { name: string; children: ReactNode }): ReactNode {
  return (
    <fieldset className="field">
      <legend>{label}</legend>
      {hint && <small>{hint}</small>}
      <Mistake text={useMistake(name, label)} />
      {children}
    </fieldset>
  );
}
