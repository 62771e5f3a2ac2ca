import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { judge } from "../../src/domain/policy/judge.ts";
import { editorSetups } from "../../src/domain/views/editor-setups.ts";
import { NewRevision } from "../../src/wire/agents.ts";
import { root } from "../support/process.ts";

const read = (page: string) => readFileSync(join(root, page), "utf8");

it("has no link to a page, a file or a heading that is not there", () => {
  const pages = ["README.md", "CONTRIBUTING.md", ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`)];
  const anchorOf = (heading: string) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .trim()
      .replaceAll(" ", "-");
  const broken = pages
    .filter((page) => page.endsWith(".md"))
    .flatMap((page) =>
      [...read(page).matchAll(/\]\((?!http)(.*?)\)|^\[.*\]: (?!http)(.*)/gm)].flatMap(([, inline, listed]) => {
        const [path, anchor] = (inline ?? listed!).split("#");
        const target = path ? join(dirname(page), path) : page;
        const isThere =
          existsSync(join(root, target)) &&
          (!anchor ||
            read(target)
              .match(/(?<=^#+ ).*/gm)
              ?.map(anchorOf)
              .includes(anchor));
        return isThere ? [] : `${page}: ${inline ?? listed}`;
      }),
    );
  expect(broken).toEqual([]);
});

it("sets each editor up as the console does", () => {
  const squeezed = (text: string) => text.replace(/\s/g, "");
  for (const { editor, snippet, usesBridge } of editorSetups({ name: "claude" } as any)) {
    if (usesBridge) expect(squeezed(read("docs/editors.md")), editor).toContain(squeezed(snippet));
  }
});

it("shows what its example rules really decide", () => {
  const page = read("docs/approvals.md");
  const { rules } = NewRevision.parse(JSON.parse(page.match(/```json(.*?)```/s)![1]!)).permissionPolicy!;
  const rows = [...page.matchAll(/^\| (an edit of )?`(.+)` \| (allowed|denied|asked) \|$/gm)];
  const decided = rows.map(([, isEdit, subject]) => {
    const action = isEdit ? { kind: "edit", paths: [subject!] } : { kind: "execute", command: subject, paths: [] };
    return { allow: "allowed", deny: "denied", ask: "asked" }[judge(rules, action, { workdir: "/work" }).decision];
  });
  expect(decided).toEqual(rows.map((row) => row[3]));
  expect(new Set(decided).size).toBe(3);
});
