import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { placeAt } from "../../src/daemon/guard/place.ts";
import { Workspaces } from "../../src/daemon/workspace/workspaces.ts";
import { Rulebook } from "../../src/domain/policy/rulebook.ts";
import { scratch } from "../daemon/scratch.ts";
import { gitFor } from "../support/repository.ts";

/** A computer's workspaces, with one repository under its root. */
export function setUp(files: Record<string, string | Buffer> = {}) {
  const home = scratch({ "root-2/x": "" });
  const [root, repo] = [join(home, "root"), join(home, "root/repo")];
  const git = gitFor(home);
  git.init(repo, { "a.txt": "a\n", "sub/old.txt": "same\n".repeat(9), ".gitignore": "ignored/\n.env\n", ...files });
  const options = {
    roots: [root],
    home: join(home, "settings"),
    privateFolders: [],
    travel: true,
    worktrees: join(home, "worktrees"),
    computer: () => "laptop",
    env: () => ({ ...git.env, PATH: `${join(home, "bin")}:${git.env.PATH}` }),
    rulebookAt: (workdir: string, rules: any) => new Rulebook(rules, placeAt(workdir, home)),
  };
  const workspaces = new Workspaces(options);
  let landings = 0;

  async function start(directory = repo, launch = {}, runId = "run") {
    const open = await workspaces.open(runId, { workdir: directory, ...launch } as any, () => Promise.reject());
    const workspace = open.description;
    const ask = (query: object): Promise<any> => workspaces.answer({ runId, workspace, ...query } as any);
    await open.checkpoint({});
    return {
      open,
      ask,
      workdir: workspace.workdir,
      diff: () => ask({ type: "diff" }),
      paths: async () => (await ask({ type: "diff" })).files.map(({ path }: any) => path),
      async turn(id: string, work: () => void) {
        await open.checkpoint({ opens: id });
        work();
        return open.checkpoint({ closes: [id] });
      },
      land: (action: any, more = {}) =>
        workspaces.land({
          type: "land",
          runId,
          workspace,
          landing: { id: `land_${++landings}`, action, message: "The run's work", ...more },
        }),
    };
  }
  return { home, root, repo, git, options, workspaces, start };
}

/** The name and content of every file in a folder. */
export const contentOf = (folder: string) =>
  execFileSync("sh", ["-c", "find . -type f -exec cksum {} + | sort"], { cwd: folder }).toString();
