import { join } from "node:path";
import type { Rulebook } from "../../domain/policy/rulebook.ts";
import type { PolicyRule } from "../../wire/agents.ts";
import type { WorkspaceOrder } from "../../wire/control.ts";
import type { DaemonMethods, OfRun } from "../../wire/daemon-api.ts";
import { messageOf } from "../../wire/errors.ts";
import type { Parcel } from "../../wire/forks.ts";
import type { Launch } from "../../wire/link.ts";
import type { Handlers } from "../../wire/peer.ts";
import type { Diff } from "../../wire/runs.ts";
import { TrashItem } from "../../wire/trash.ts";
import type { Landed, Tidied } from "../../wire/workspaces.ts";
import { takeBackWorktree } from "../checkouts/add-worktree.ts";
import { Checkouts } from "../checkouts/checkouts.ts";
import { deleteFromTrash } from "../checkouts/remove-worktree.ts";
import type { StoredItem } from "../checkouts/trash.ts";
import { restoreFromTrash } from "../checkouts/untrash.ts";
import { Git } from "../git/git.ts";
import type { OpenWorkspace } from "../run/services.ts";
import { listDirectories, requireDirectory, requireWorktree } from "../shared/roots.ts";
import { AttemptWorkspace } from "./attempt-workspace.ts";
import { findFiles, showFile } from "./browse.ts";
import { factsOf, listWorktrees, tidy } from "./clear-up.ts";
import { convertStoredFiles } from "./convert.ts";
import { diffOfRun, diffOfTurn } from "./diffs.ts";
import { denialsOf } from "./filter.ts";
import { latestParcel, packParcel } from "./forks/parcel.ts";
import { placeFork } from "./forks/place-fork.ts";
import { land } from "./landing/land.ts";
import { Placer } from "./place.ts";
import { type Places, Registry } from "./registry.ts";
import { SetupApprovals } from "./setup.ts";
import type { Workspace } from "./workspace.ts";

const KEEP_CLOSED_FOR_MS = 30 * 24 * 60 * 60_000;

export interface WorkspacesOptions extends Places {
  computer(): string;
  /** Whether checkpoints may be sent to the service, so that runs can go on elsewhere. */
  travel: boolean;
  rulebookAt(workdir: string, rules: PolicyRule[]): Rulebook;
  /** For a failure that nobody waits to hear of. */
  logFault(error: unknown): void;
  trashBytes?: number;
}

/** Where runs work. Whatever the service names is checked against this computer's roots each time. */
export class Workspaces {
  readonly #options: WorkspacesOptions;
  readonly #checkouts: Checkouts;
  readonly #registry: Registry;
  readonly #approvals: SetupApprovals;
  #started?: Promise<void>;

  constructor(options: WorkspacesOptions) {
    const { home, rulebookAt, trashBytes } = options;
    this.#options = options;
    this.#checkouts = new Checkouts(home, (directory) => new Git(directory, options.env()), trashBytes);
    this.#registry = new Registry(options, { checkouts: this.#checkouts, rulebookAt });
    this.#approvals = new SetupApprovals(join(home, "setup-approvals.json"));
  }

  /** Puts in order what an earlier daemon has left. Everything else here waits for it. */
  start(): Promise<void> {
    const { logFault } = this.#options;
    this.#started ??= (async () => {
      await convertStoredFiles(this.#registry, logFault);
      await this.#checkouts.recover(logFault);
      for (const runId of this.#registry.ids()) {
        const workspace = this.#registry.get(runId);
        const cut = workspace.record.closedAt ? undefined : workspace.checkpoints?.ledger.openTurn;
        if (cut) void workspace.checkpoints?.mark({ closes: [cut] }, { byRun: true });
      }
    })();
    return this.#started;
  }

  attachmentsOf(runId: string): string {
    return this.#registry.attachmentsOf(runId);
  }

  async open(runId: string, launch: Launch, fetchParcel: () => Promise<Parcel>): Promise<OpenWorkspace> {
    await this.start();
    const files = { attachments: this.attachmentsOf(runId), approvals: this.#approvals };
    const { workspace: known, forkedFiles, rules } = launch;
    if (known) return new AttemptWorkspace(await this.#reachable({ runId, workspace: known, rules }), known, [], files);
    const workspace = this.#registry.get(runId);
    const placer = new Placer(this.#registry, this.#options.computer());
    return workspace.orders(async () => {
      const earlier = this.#checkouts.get(runId);
      const placing = forkedFiles
        ? placeFork({ placer, workspace, launch, files: forkedFiles }, fetchParcel)
        : placer.place(workspace, launch);
      const told = await placing.catch(async (error) => {
        const made = this.#checkouts.get(runId);
        if (made?.worktree?.stage === "added" && made !== earlier) await takeBackWorktree(this.#checkouts, made);
        throw error;
      });
      const { description, news } = await placer.finish(workspace, launch);
      return new AttemptWorkspace(workspace, description, [...told, ...news], files);
    });
  }

  /** The latest checkpoint that can travel, packed for another computer. */
  async latestParcel(runId: string): Promise<Parcel | undefined> {
    await this.start();
    const workspace = this.#registry.get(runId);
    return this.#options.travel ? latestParcel(workspace) : workspace.checkout?.repository && this.#travelIsOff;
  }

  get #travelIsOff(): Parcel {
    return { turnIds: [], problem: `The setting travel is off on "${this.#options.computer()}".` };
  }

  /** The run's changes as of its latest checkpoint. Undefined if it has none. */
  async latestDiff(runId: string): Promise<Diff | undefined> {
    await this.start();
    const workspace = this.#registry.get(runId);
    const incomplete = (error: unknown): Diff => ({ files: [], incomplete: [messageOf(error)] });
    return workspace.checkpoints && diffOfRun(workspace, "checkpoint").catch(incomplete);
  }

  /** What the service can ask about files. */
  readonly methods: Omit<Handlers<DaemonMethods>, "sessions" | "session"> = {
    directories: ({ path }) => listDirectories(path, this.#options.roots, this.#options.computer()),
    diff: async (run) => diffOfRun(await this.#reachable(run), "now"),
    turn_diff: async (turn) => diffOfTurn(await this.#recorded(turn), turn.turnId, turn.isRunning),
    workspace: async (run) => {
      const workspace = await this.#recorded(run);
      return factsOf(this.#registry, workspace.record.workdir ? workspace : await this.#reachable(run));
    },
    files: async ({ q, ...run }) => {
      const denials = denialsOf(await this.#reachable(run));
      return findFiles(this.#checkouts.services.gitIn(run.workspace.workdir), denials, q);
    },
    file: async ({ path, onlyInDiff, ...run }) => showFile(await this.#reachable(run), path, onlyInDiff),
    parcel: async ({ point, ...run }) => {
      const workspace = await this.#recorded(run);
      const checkpoints = workspace.requireCheckpoints();
      await checkpoints.settled();
      return this.#options.travel ? packParcel(workspace, checkpoints.ledger.at(point)) : this.#travelIsOff;
    },
    worktrees: () => this.start().then(() => listWorktrees(this.#registry)),
    prune: async ({ runIds, force }) => {
      const removed: string[] = [];
      for (const runId of runIds)
        if ((await this.tidy(runId, force ? "discard" : "close")).removed) removed.push(runId);
      return removed;
    },
    trash: async () => (await this.#inTrash()).map((item) => TrashItem.parse(item)),
    trash_restore: ({ itemId }) => this.start().then(() => restoreFromTrash(this.#checkouts, itemId)),
    trash_empty: async () => {
      const items = await this.#inTrash();
      for (const item of items) await deleteFromTrash(this.#checkouts.services, item);
      return items.map((item) => TrashItem.parse(item));
    },
  };

  async #inTrash(): Promise<StoredItem[]> {
    await this.start();
    return this.#checkouts.services.trash.list();
  }

  async land(order: Extract<WorkspaceOrder, { type: "land" }>): Promise<Landed> {
    const workspace = await this.#reachable(order);
    return workspace.orders(() => land(workspace, order.landing));
  }

  /** Clears up after a run that is closed. */
  async tidy(runId: string, how: "close" | "discard" | "erase"): Promise<Tidied> {
    await this.start();
    return tidy(this.#registry, runId, how);
  }

  /** Removes what has been kept for its time: items of the trash, and the checkpoints of closed runs without a worktree. */
  async removeExpired(): Promise<void> {
    await this.start();
    const { trash } = this.#checkouts.services;
    for (const item of trash.list())
      if (Date.parse(item.expiresAt) < Date.now()) await deleteFromTrash(this.#checkouts.services, item);
    const inTrash = new Set(trash.list().flatMap(({ worktree }) => worktree?.record.runs ?? []));
    for (const runId of this.#registry.ids()) {
      const workspace = this.#registry.get(runId);
      const isExpired = Date.now() - (workspace.record.closedAt ?? Date.now()) > KEEP_CLOSED_FOR_MS;
      if (isExpired && !workspace.checkout?.isWorktree() && !inTrash.has(runId)) await this.#registry.forget(workspace);
    }
  }

  /** For what is stored, whether or not the directory is still there. */
  async #recorded({ runId, rules }: Pick<OfRun, "runId" | "rules">): Promise<Workspace> {
    await this.start();
    const workspace = this.#registry.get(runId);
    await workspace.noteRules(rules);
    return workspace;
  }

  /** A run that the first release began has no record until now. */
  async #reachable({ runId, rules, workspace: { workdir, baseline, branch } }: OfRun): Promise<Workspace> {
    const { roots, computer } = this.#options;
    const workspace = await this.#recorded({ runId, rules });
    const checkout = this.#registry.checkoutOf(runId);
    const worktree = checkout?.isWorktree() ? checkout : undefined;
    if (branch) await requireWorktree(workdir);
    await requireDirectory(workdir, worktree ? [...roots, worktree.top] : roots, computer());
    const began = { baseline: baseline?.match(/^[0-9a-f]{40,64}$/)?.[0] };
    if (!workspace.record.workdir) await this.#registry.recordWorkdir(workspace, workdir, { began, rules }, worktree);
    return workspace;
  }
}
