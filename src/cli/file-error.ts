import { getSystemErrorMap } from "node:util";
import { messageOf } from "../wire/errors.ts";

/** The system's words alone, such as "no such file or directory". Node's own message adds its code and the call. */
export function describeFileError(error: unknown): string {
  const errno = error instanceof Error && "syscall" in error && "errno" in error ? Number(error.errno) : 0;
  return getSystemErrorMap().get(errno)?.[1] ?? messageOf(error);
}
