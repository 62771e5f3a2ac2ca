/** What is known of common programs. Any other may run its arguments, or read and change the files that they name. */
import type { ShellWord } from "./command.ts";

type FileUse = "none" | "reads" | "changes" | "removes";

const USES: Record<FileUse, string> = {
  none: "echo printf true false cd pwd ls test [ which basename dirname",
  reads: "cat head tail nl tac wc od strings base64 cut diff cmp",
  changes: "cp tee touch truncate chmod ln mkdir",
  removes: "rm rmdir mv unlink shred",
};

const useByProgram = new Map(
  Object.entries(USES).flatMap(([use, names]) => names.split(" ").map((name) => [name, use as FileUse])),
);

/** What a program does with the files that its arguments name. A program that is listed here runs none of them. */
export function fileUseOf([program]: ShellWord[]): FileUse | undefined {
  return useByProgram.get(program?.text.replace(/^(\/usr)?\/bin\//, "") ?? "");
}
