import slugify from "@sindresorhus/slugify";

const LONGEST_SLUG = 40;

/** A branch named after a task. The random end lets the same task be started twice. */
export function branchFor(task: string): string {
  const slug = slugify(task.slice(0, 200), { decamelize: false });
  const words = slug.length > LONGEST_SLUG ? slug.slice(0, LONGEST_SLUG + 1).replace(/-[^-]*$/, "") : slug;
  const [random = 0] = crypto.getRandomValues(new Uint16Array(1));
  return `runhold/${words || "task"}-${random.toString(16).padStart(4, "0")}`;
}
