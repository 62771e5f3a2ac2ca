const KINDS = new Map([
  ["120000", "symbolic link"],
  ["160000", "submodule"],
  ["100755", "executable"],
]);

/** What the header of git's patch says about the kind of file, which none of its lines show. */
export function describeModes(patch: string): string[] {
  const modeAfter = (words: string): string | undefined => new RegExp(`^(?:${words}) (\\d{6})$`, "m").exec(patch)?.[1];
  const [before, after] = [modeAfter("old mode|deleted file mode"), modeAfter("new mode|new file mode")];
  if (before && after && before !== after) {
    const change = KINDS.has(after) ? `now ${KINDS.get(after)}` : `no longer ${KINDS.get(before)}`;
    return [change.replace(/(?=symbolic|submodule)/, "a "), `${before} → ${after}`];
  }
  const kind = KINDS.get(after ?? before ?? modeAfter("index \\S+") ?? "");
  // That an edited file is executable, as it was before, is no news.
  return kind && (after || kind !== "executable") ? [kind] : [];
}
