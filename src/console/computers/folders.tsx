import { useQuery } from "@tanstack/react-query";
import { Folder, Plus } from "lucide-react";
import type { ReactNode } from "react";
import type { Computer } from "../../wire/computers.ts";
import { Dependents } from "../automations/dependents.tsx";
import { api } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { FormDialog, Opener } from "../ui/dialog.tsx";
import { TextField } from "../ui/field.tsx";
import type { FormFields } from "../ui/form.tsx";
import { baseName } from "../ui/format.ts";
import { RemoveButton } from "../ui/remove-button.tsx";
import { Loaded } from "../ui/states.tsx";
import { checkedPath, DirectoryPicker } from "./directory-picker.tsx";

export function Folders({ computer, mayChange }: { computer: Computer; mayChange: boolean }): ReactNode {
  const folders = useQuery({
    ...queries.folders,
    select: (all) => all.filter(({ targetId }) => targetId === computer.id),
  });
  async function add({ text }: FormFields): Promise<unknown> {
    const path = await checkedPath(computer, text("path"));
    return api.createFolder({ targetId: computer.id, path, name: text("name") || baseName(path) });
  }
  const dialog = (close: () => void): ReactNode => (
    <FormDialog
      title={`Add a folder on ${computer.name}`}
      verb="Add"
      submit={add}
      changes={queries.folders}
      onClose={close}
    >
      <DirectoryPicker computer={computer} />
      <TextField label="Name" name="name" placeholder="The directory's own name" maxLength={200} />
    </FormDialog>
  );
  return (
    <div className="folders">
      <Loaded query={folders} what="folders">
        {(all) => (
          <ul aria-label="Folders">
            {all.map(({ id, name, path }) => (
              <li key={id}>
                <Folder />
                <span className="clip">{name}</span>
                <small className="clip" title={path}>
                  {path}
                </small>
                {mayChange && (
                  <RemoveButton
                    verb="Forget"
                    name={name}
                    remove={() => api.deleteFolder({ id })}
                    changes={queries.folders}
                  >
                    Its files stay where they are.
                    <Dependents on="folder" id={id} />
                  </RemoveButton>
                )}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      {mayChange && computer.online && (
        <Opener tone="quiet" icon={Plus} opens={dialog}>
          Add folder
        </Opener>
      )}
    </div>
  );
}
