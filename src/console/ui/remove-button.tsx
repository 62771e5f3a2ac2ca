import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { FormDialog, Opener } from "./dialog.tsx";
import type { FormFields } from "./form.tsx";

interface RemoveButtonProps {
  verb?: string;
  name: string;
  remove(fields: FormFields): Promise<unknown>;
  /** For what must be decided along with it. */
  fields?: ReactNode;
  changes: { queryKey: readonly unknown[] };
  /** The consequences, which the confirmation dialog shows. */
  children: ReactNode;
}

export function RemoveButton({
  verb = "Remove",
  name,
  remove,
  changes,
  fields,
  children,
}: RemoveButtonProps): ReactNode {
  const title = `${verb} ${name}`;
  return (
    <Opener
      tone="quiet"
      icon={Trash2}
      title={title}
      opens={(close) => (
        <FormDialog title={`${title}?`} verb={verb} tone="danger" submit={remove} changes={changes} onClose={close}>
          <p>{children}</p>
          {fields}
        </FormDialog>
      )}
    />
  );
}
