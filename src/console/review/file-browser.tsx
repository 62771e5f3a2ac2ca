import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { limits, MiB } from "../../wire/limits.ts";
import type { FileContent } from "../../wire/workspaces.ts";
import { queries } from "../data/queries.ts";
import { Button } from "../ui/button.tsx";
import { Callout } from "../ui/callout.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { TextField } from "../ui/field.tsx";
import { Form } from "../ui/form.tsx";
import { revealHidden } from "../ui/format.ts";
import { Loaded } from "../ui/states.tsx";
import type { Review } from "./comments.ts";
import { ReviewedFile } from "./reviewed-file.tsx";

const FIRST_LINES = 1000;

export function FileFinder({ id, open, close }: { id: string; open(path: string): void; close(): void }): ReactNode {
  const [typed, setTyped] = useState("");
  const found = useQuery({ ...queries.files(id, typed.trim()), placeholderData: keepPreviousData });
  const choose = (path: string): void => {
    open(path);
    close();
  };
  const best = found.isPlaceholderData ? undefined : found.data?.items[0]?.path;
  return (
    <Dialog title="Open a file" onClose={close}>
      <Form onSubmit={() => typed.trim() && choose(best ?? typed.trim())}>
        <TextField
          label="Path"
          hint="An ignored file is not listed. Type its whole path."
          enterKeyHint="go"
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
      </Form>
      <Loaded query={found} what="files">
        {({ items, more }) => (
          <div className="file-matches">
            {items.map(({ path }) => (
              <Button key={path} tone="quiet" onClick={() => choose(path)}>
                {revealHidden(path)}
              </Button>
            ))}
            {more && <small>There are more. Type more of the path.</small>}
            {items.length === 0 && <small>No file has that in its path.</small>}
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

export function OpenFile({ id, path, draft }: { id: string; path: string; draft?: Review }): ReactNode {
  return (
    <Loaded query={useQuery(queries.file(id, path))} what="the file">
      {(file) => <FileView {...{ file, draft }} />}
    </Loaded>
  );
}

function FileView({ file: { path, text, truncated }, draft }: { file: FileContent; draft?: Review }): ReactNode {
  const lines = text ? text.replace(/\n$/, "").split("\n") : [];
  const hunks = [{ oldStart: 1, newStart: 1, lines: lines.map((line) => ` ${line}`) }];
  return (
    <>
      {truncated && text && (
        <Callout tone="warning">Only its first {limits.shownFileBytes / MiB} MiB are shown.</Callout>
      )}
      <ReviewedFile key={path} file={path} numbered firstLines={FIRST_LINES} {...{ path, hunks, draft }}>
        {text === undefined ? "A binary file." : "An empty file."}
      </ReviewedFile>
    </>
  );
}
