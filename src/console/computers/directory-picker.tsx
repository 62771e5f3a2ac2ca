import { useQuery } from "@tanstack/react-query";
import { CornerLeftUp, Folder } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import type { Computer } from "../../wire/computers.ts";
import { messageOf } from "../../wire/errors.ts";
import { api, hasCode } from "../data/client.ts";
import { Button } from "../ui/button.tsx";
import { TextField } from "../ui/field.tsx";
import { FieldError } from "../ui/mistakes.ts";
import { Loaded } from "../ui/states.tsx";
import "./directory-picker.css";

/** Has the computer check what the field `path` holds, and gives the directory that it resolves to. */
export async function checkedPath({ id }: Computer, typed: string): Promise<string> {
  const { path } = await api.listDirectories({ id, path: typed }).catch((error) => {
    throw hasCode(error, "invalid_workdir") ? new FieldError("path", messageOf(error)) : error;
  });
  return path ?? typed;
}

/** A form's field `path`, which can be typed or browsed to. */
export function DirectoryPicker({ computer, start }: { computer: Computer; start?: string }): ReactNode {
  const [path, setPath] = useState(start);
  const [typed, setTyped] = useState(start ?? "");
  const list = useRef<HTMLFieldSetElement>(null);
  const listing = useQuery({
    queryKey: ["directories", computer.id, path],
    queryFn: () => api.listDirectories({ id: computer.id, path }),
  });

  function open(directory: string | undefined): void {
    setPath(directory);
    setTyped(directory ?? "");
    list.current?.focus();
  }

  return (
    <>
      <TextField
        label="Path"
        name="path"
        placeholder="~/code/project"
        required
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
      />
      <fieldset ref={list} className="directories" tabIndex={-1} aria-label="Directories">
        {path && (
          <Button tone="quiet" icon={CornerLeftUp} onClick={() => open(listing.data?.parent ?? undefined)}>
            Up
          </Button>
        )}
        <Loaded query={listing} what="directories">
          {({ items }) =>
            items.length === 0 ? (
              <small>No directories inside. You can use this one.</small>
            ) : (
              items.map((item) => (
                <Button key={item.path} tone="quiet" icon={Folder} onClick={() => open(item.path)}>
                  <span className="clip">{path ? item.name : item.path}</span>
                </Button>
              ))
            )
          }
        </Loaded>
      </fieldset>
      {listing.data?.more && <small>This directory has too many to list. Type the path of one that is missing.</small>}
    </>
  );
}
