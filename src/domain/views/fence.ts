/** Text from a user or an agent is fenced in Markdown, so that it cannot pose as a decision or carry markup. */
export function fenced(text: string, language = "text"): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}\n\n`;
}
