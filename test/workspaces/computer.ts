import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { placeAt } from "../../src/daemon/guard/place.ts";
import { Workspaces } from "../../src/daemon/workspaces/workspaces.ts";
import { Rulebook } from "../../src/domain/policy/rulebook.ts";
import { scratch, write } from "../daemon/scratch.ts";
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
    logFault: (error: unknown) => {
      throw error;
    },
    worktrees: join(home, "worktrees"),
    computer: () => "laptop",
    env: () => ({ ...git.env, PATH: `${join(home, "bin")}:${git.env.PATH}` }),
    rulebookAt: (workdir: string, rules: any) => new Rulebook(rules, placeAt(workdir, home)),
  };
  const workspaces = new Workspaces(options);
  let [landings, turns] = [0, 0];

  async function start(directory = repo, launch: any = {}, runId = "run"): Promise<any> {
    const { rules = [] } = launch;
    const open = await workspaces.open(runId, { workdir: directory, rules, ...launch } as any, () => Promise.reject());
    const workspace = open.description;
    const ask = (query: object): Promise<any> => workspaces.answer({ runId, workspace, rules, ...query } as any);
    await open.checkpoint({});
    async function turn(id: string, work: () => unknown) {
      await open.checkpoint({ opens: id });
      await work();
      return open.checkpoint({ closes: [id] });
    }
    return {
      open,
      ask,
      workdir: workspace.workdir,
      diff: () => ask({ type: "diff" }),
      paths: async () => (await ask({ type: "diff" })).files.map(({ path }: any) => path),
      turn,
      /** A turn in which the agent writes these files. */
      write: (files: Record<string, string | Buffer>) => turn(`turn_${++turns}`, () => write(workspace.workdir, files)),
      fork(id: string, how: string, turnId: string, more = {}) {
        const forkedFiles = { how, runId, point: { turnId, side: "after" }, travels: false, placed: false };
        return start(directory, { forkedFiles, lastInherited: turnId, rules, ...more }, id);
      },
      land: (action: any, more = {}) =>
        workspaces.land({
          type: "land",
          runId,
          workspace,
          rules,
          landing: { id: `land_${++landings}`, action, message: "The run's work", ...more },
        }),
    };
  }
  /** A run whose first turn is under way, so that all that is written is its agent's. */
  async function startTurn(...request: Parameters<typeof start>) {
    const run = await start(...request);
    await run.open.checkpoint({ opens: "first" });
    return run;
  }

  /** Gives the repository a remote that has its commits. */
  function addRemote() {
    const remote = join(home, "remote.git");
    git(home, "clone", "--bare", repo, remote);
    git(repo, "remote", "add", "origin", remote);
    git(repo, "fetch", "origin");
    return remote;
  }
  const trash = (): Promise<any> => workspaces.answer({ type: "trash" });
  return { home, root, repo, git, options, workspaces, start, startTurn, addRemote, trash };
}

/** The name and content of every file in a folder. */
export const contentOf = (folder: string) =>
  execFileSync("sh", ["-c", "find . -type f -exec cksum {} + | sort"], { cwd: folder }).toString();
