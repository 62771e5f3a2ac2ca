import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { editorSetups } from "../../domain/views/editor-setups.ts";
import type { Binding } from "../../wire/agents.ts";
import { queries } from "../data/queries.ts";
import { Copyable } from "../ui/button.tsx";
import { SelectField } from "../ui/field.tsx";
import { Section } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";

export function Editors(): ReactNode {
  const bindings = useQuery(queries.bindings);
  return (
    <Section
      title="Editors"
      about="Any editor that speaks ACP can drive a run. The run outlives the editor, and shows here too."
    >
      <Loaded query={bindings} what="agents">
        {(all) => <Setup bindings={all.toSorted((a, b) => a.name.localeCompare(b.name))} />}
      </Loaded>
    </Section>
  );
}

function Setup({ bindings }: { bindings: Binding[] }): ReactNode {
  const [chosen, setChosen] = useState({ binding: 0, editor: 0 });
  const binding = bindings[chosen.binding];
  const setups = binding ? editorSetups(binding) : [];
  const setup = setups[chosen.editor];
  if (!setup) {
    return (
      <p className="placeholder">
        There is no agent to offer yet. <Link href="/computers">Connect a computer</Link> first.
      </p>
    );
  }
  return (
    <div className="stack">
      <div className="field-row">
        <SelectField label="Editor" onChange={({ target }) => setChosen({ ...chosen, editor: target.selectedIndex })}>
          {setups.map(({ editor }) => (
            <option key={editor}>{editor}</option>
          ))}
        </SelectField>
        <SelectField label="Agent" onChange={({ target }) => setChosen({ ...chosen, binding: target.selectedIndex })}>
          {bindings.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </SelectField>
      </div>
      {setup.usesBridge && (
        <div className="field">
          <p>Sign in once, on the computer that has the editor:</p>
          <Copyable text={`runhold login ${location.origin}`} what="the command" />
        </div>
      )}
      <div className="field">
        <p>{setup.instruction}:</p>
        <Copyable text={setup.snippet} what="the snippet" />
        {setup.usesBridge && (
          <small>
            If the editor cannot find the command, use what <code>runhold editors</code> prints, which has whole paths.
          </small>
        )}
      </div>
    </div>
  );
}
