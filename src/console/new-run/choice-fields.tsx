import { FolderOpen } from "lucide-react";
import type { ReactNode } from "react";
import type { Computer } from "../../wire/computers.ts";
import { checkedPath, DirectoryPicker } from "../computers/directory-picker.tsx";
import { computerLabel, folderLabel } from "../computers/labels.ts";
import { useMe } from "../data/me.ts";
import { FormDialog, Opener } from "../ui/dialog.tsx";
import { Choice as Checkbox, SelectField, TextField } from "../ui/field.tsx";
import { AgentField } from "./agent-field.tsx";
import type { NewRunChoice } from "./choice.ts";

const NOWHERE = { folderId: undefined, workdir: undefined };

export function ChoiceFields({ choice, computers }: { choice: NewRunChoice; computers: Computer[] }): ReactNode {
  const { computer, agents, agent, offersWorktree, worktree, change } = choice;
  const { user } = useMe();
  return (
    <div className="choice-fields">
      <AgentField agents={agents} value={agent} onChange={({ target }) => change({ agent: target.value })} />
      <SelectField
        label="Computer"
        value={computer?.id ?? ""}
        onChange={({ target }) => change({ ...NOWHERE, targetId: target.value })}
      >
        {!computer && <option value="">Choose one</option>}
        {computers.map((it) => (
          <option key={it.id} value={it.id}>
            {computerLabel(it, computers, user) + (it.online ? "" : " (offline)")}
          </option>
        ))}
      </SelectField>
      {computer && <FolderField {...{ choice, computer }} />}
      {computer && (
        <Checkbox
          label="Work in a git worktree"
          hint={
            offersWorktree
              ? "The run gets a branch and a copy of its own, and your checkout stays as it is."
              : "This directory is in no git repository. Choose one that is."
          }
          disabled={!offersWorktree}
          checked={worktree}
          onChange={({ target }) => change({ worktree: target.checked })}
        />
      )}
      {worktree && <Rivals choice={choice} />}
      {worktree && (
        <>
          <TextField
            label="Begin from"
            placeholder="The current branch"
            value={choice.base}
            onChange={({ target }) => choice.setBase(target.value)}
          />
          <TextField
            label="New branch"
            placeholder="From the task"
            value={choice.branch}
            onChange={({ target }) => choice.setBranch(target.value)}
          />
        </>
      )}
    </div>
  );
}

function Rivals({ choice: { agents, agent, rivals, setRival } }: { choice: NewRunChoice }): ReactNode {
  const others = agents.filter(({ name, launcher, obstacle }) => name !== agent && launcher !== "shell" && !obstacle);
  if (others.length === 0) return null;
  return (
    <fieldset className="field rivals">
      <legend>Give the same prompt to</legend>
      {others.map(({ name, label }) => (
        <Checkbox
          key={name}
          label={label}
          checked={rivals.some((it) => it.name === name)}
          onChange={({ target }) => setRival(name, target.checked)}
        />
      ))}
    </fieldset>
  );
}

function FolderField({ choice, computer }: { choice: NewRunChoice; computer: Computer }): ReactNode {
  const { folders, runLocation, change } = choice;
  const dialog = (close: () => void): ReactNode => (
    <FormDialog
      title={`A directory on ${computer.name}`}
      verb="Use it"
      submit={async ({ text }) => change({ ...NOWHERE, workdir: await checkedPath(computer, text("path")) })}
      onClose={close}
    >
      <DirectoryPicker computer={computer} start={runLocation.workdir ?? undefined} />
    </FormDialog>
  );
  return (
    <div className="folder-field">
      <SelectField
        label="Folder"
        value={runLocation.folderId ?? runLocation.workdir ?? ""}
        onChange={({ target }) => change({ ...NOWHERE, folderId: target.value || undefined })}
      >
        <option value="">Default directory</option>
        {runLocation.workdir && <option>{runLocation.workdir}</option>}
        {runLocation.folderId && !folders && <option value={runLocation.folderId}>Your last folder</option>}
        {folders?.map((folder) => (
          <option key={folder.id} value={folder.id}>
            {folderLabel(folder, folders)}
          </option>
        ))}
      </SelectField>
      <Opener icon={FolderOpen} title="Choose another directory" opens={dialog} />
    </div>
  );
}
