/**
 * A path as git prints it, with one character for each byte. A file's name need not be UTF-8, and in this form it
 * goes back to git or to the disk unchanged.
 */
export type RawPath = string;

export const rawPath = (path: string): RawPath => Buffer.from(path).toString("latin1");
export const readablePath = (path: RawPath): string => Buffer.from(path, "latin1").toString();
export const onDisk = (top: string, path: RawPath): Buffer => Buffer.from(`${rawPath(top)}/${path}`, "latin1");

/** The folders that lead to a path, outermost first: `a` and `a/b` for `a/b/c`. */
export function foldersOf(path: RawPath): RawPath[] {
  return [...path.matchAll(/\/(?=.)/gs)].map(({ index }) => path.slice(0, index));
}
