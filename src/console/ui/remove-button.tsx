import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { FormDialog, Opener } from "./dialog.tsx";

interface RemoveButtonProps {
  verb?: string;
  name: string;
  remove(): Promise<unknown>;
  changes: { queryKey: readonly unknown[] };
  /** The consequences, which the confirmation dialog shows. */
  children: ReactNode;
}

export function RemoveButton({ verb = "Remove", name, remove, changes, children }: RemoveButtonProps): ReactNode {
  const title = `${verb} ${name}`;
  return (
    <Opener
      tone="quiet"
      icon={Trash2}
      title={title}
      opens={(close) => (
        <FormDialog title={`${title}?`} verb={verb} tone="danger" submit={remove} changes={changes} onClose={close}>
          <p>{children}</p>
        </FormDialog>
      )}
    />
  );
}
