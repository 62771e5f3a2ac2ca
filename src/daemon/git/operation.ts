/** The state of an open merge, rebase, cherry-pick or revert, which git keeps among one checkout's own files. */
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { orElse } from "../shared/or-else.ts";
import type { Repository } from "./repository.ts";

/** The bytes of each file as Latin-1, by its path in the checkout's git folder. */
export type OperationFiles = Record<string, string>;

const FILE = /^(MERGE_\w+|(CHERRY_PICK|REVERT|REBASE)_HEAD)$/;
const FOLDERS = ["rebase-merge", "rebase-apply", "sequencer"];
/** An autostash has the work that was not committed when the operation began, and no ref names it. */
const NAMES_COMMITS = /^(MERGE_(HEAD|AUTOSTASH)|(CHERRY_PICK|REVERT)_HEAD|rebase-\w+\/autostash)$/;

export function readOperation({ gitDir }: Repository): OperationFiles {
  const filesIn = (folder: string): string[] =>
    orElse(() => readdirSync(join(gitDir, folder), { withFileTypes: true }), []).flatMap((entry) =>
      entry.isFile() ? join(folder, entry.name) : [],
    );
  const paths = [...filesIn("").filter((name) => FILE.test(name)), ...FOLDERS.flatMap(filesIn)];
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(gitDir, path), "latin1")]));
}

export function writeOperation({ gitDir }: Repository, files: OperationFiles): void {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(gitDir, path)), { recursive: true });
    writeFileSync(join(gitDir, path), text, "latin1");
  }
}

/** The commits that the operation needs to go on. */
export function commitsOf(files: OperationFiles): string[] {
  return Object.entries(files).flatMap(
    ([path, text]) => (NAMES_COMMITS.test(path) && text.match(/^[0-9a-f]{40,64}$/gm)) || [],
  );
}
