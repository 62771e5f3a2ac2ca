import { FolderOpen } from "lucide-react";
import type { ReactNode } from "react";
import type { Computer } from "../../wire/computers.ts";
import { DirectoryPicker } from "../computers/directory-picker.tsx";
import { api } from "../data/client.ts";
import { FormDialog, Opener } from "../ui/dialog.tsx";
import { Choice as Checkbox, SelectField } from "../ui/field.tsx";
import type { NewRunChoice } from "./choice.ts";

const NOWHERE = { folderId: undefined, workdir: undefined };

export function ChoiceFields({ choice, computers }: { choice: NewRunChoice; computers: Computer[] }): ReactNode {
  const { computer, agents, folders, agent, runLocation, worktree, change } = choice;

  /** The computer checks a typed path, and says what it resolves to. */
  async function chooseDirectory(typed: string): Promise<void> {
    const { path } = await api.listDirectories({ id: computer.id, path: typed });
    change({ ...NOWHERE, workdir: path ?? undefined });
  }

  return (
    <div className="choice-fields">
      <SelectField label="Agent" value={agent} onChange={({ target }) => change({ agent: target.value })}>
        {agents.map(({ name }) => (
          <option key={name}>{name}</option>
        ))}
      </SelectField>
      <SelectField
        label="Computer"
        value={computer.id}
        onChange={({ target }) => change({ ...NOWHERE, targetId: target.value })}
      >
        {computers.map(({ id, name, online }) => (
          <option key={id} value={id}>
            {online ? name : `${name} (offline)`}
          </option>
        ))}
      </SelectField>
      <div className="folder-field">
        <SelectField
          label="Folder"
          value={runLocation.folderId ?? runLocation.workdir ?? ""}
          onChange={({ target }) => change({ ...NOWHERE, folderId: target.value || undefined })}
        >
          <option value="">Default directory</option>
          {runLocation.workdir && <option>{runLocation.workdir}</option>}
          {runLocation.folderId && !folders && <option value={runLocation.folderId}>Your last folder</option>}
          {folders?.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </SelectField>
        <Opener
          icon={FolderOpen}
          title="Choose another directory"
          opens={(close) => (
            <FormDialog
              title={`A directory on ${computer.name}`}
              verb="Use it"
              submit={({ text }) => chooseDirectory(text("path"))}
              onClose={close}
            >
              <DirectoryPicker computer={computer} start={runLocation.workdir ?? undefined} />
            </FormDialog>
          )}
        />
      </div>
      <Checkbox
        label="Work in a git worktree"
        hint="The run gets a branch and a copy of its own, and your checkout stays as it is."
        checked={worktree}
        onChange={({ target }) => change({ worktree: target.checked })}
      />
    </div>
  );
}
