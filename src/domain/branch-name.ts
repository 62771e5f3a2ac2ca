import slugify from "@sindresorhus/slugify";

const LONGEST_SLUG = 40;
/** As much of a run's id as lists show. */
const ID_LENGTH = 8;

/** The default name of a run's branch: its task in a few words, and the start of its id, so that a task can be done twice. */
export function branchFor(runId: string, task = ""): string {
  const slug = slugify(task.slice(0, 200), { decamelize: false });
  const words = slug.length > LONGEST_SLUG ? slug.slice(0, LONGEST_SLUG + 1).replace(/-[^-]*$/, "") : slug;
  return words ? `runhold/${words}-${runId.replace(/^run_/, "").slice(0, ID_LENGTH)}` : `runhold/${runId}`;
}
