import slugify from "@sindresorhus/slugify";

const LONGEST_SLUG = 40;

/** A random end for a branch's name, which lets the same task be started twice. */
export function branchSuffix(): string {
  const [random = 0] = crypto.getRandomValues(new Uint16Array(1));
  return random.toString(16).padStart(4, "0");
}

export function branchFor(task: string, suffix: string = branchSuffix()): string {
  const slug = slugify(task.slice(0, 200), { decamelize: false });
  const words = slug.length > LONGEST_SLUG ? slug.slice(0, LONGEST_SLUG + 1).replace(/-[^-]*$/, "") : slug;
  return `runhold/${words || "task"}-${suffix}`;
}
