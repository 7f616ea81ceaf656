import { UsageError } from "../base/errors.js";
import type { Landing, Modes, WorkspaceState } from "../transcript/workspace-records.js";
import { BranchDraft } from "./branch.js";
import { type BytePath, toBytePath, toText } from "./byte-paths.js";
import type { IsolationOptions } from "./options.js";
import { TooMuchOutput, withPrograms } from "./programs.js";
import { Repository } from "./repository.js";
import { Workspace } from "./workspace.js";
import { finishWrite, writeTarget } from "./writing.js";

export interface Undone {
  agents: string[];
  /** Relative to the repository. */
  files: string[];
}

/** Merged work that still stands, oldest first. The whole run's leaves out work that is a part of its parent's. */
function standing({ landings }: WorkspaceState, agents: readonly string[] | undefined): Landing[] {
  return landings.filter(({ undone, agent, into }) => !undone && (agents?.includes(agent) ?? into === undefined));
}

/** The landings that took this work from its parent's copy onward. Undefined if it never reached the user. */
function carriersOf({ landings }: WorkspaceState, landing: Landing): Landing[] | undefined {
  const carriers: Landing[] = [];
  let { into } = landing;
  for (const later of landings.slice(landings.indexOf(landing) + 1)) {
    if (later.agent !== into) continue;
    carriers.push(later);
    into = later.into;
  }
  return into === undefined ? carriers : undefined;
}

/** A unified diff of merged work, and of kept work when agents are named. It changes nothing, so the run may be live. */
export async function diffOf(
  options: Pick<IsolationOptions, "cwd" | "env" | "state">,
  agents?: string[],
): Promise<Buffer> {
  const spans: { from: string; to: string }[] = [];
  for (const { before, after } of standing(options.state, agents)) {
    const last = spans.at(-1);
    if (last?.to === before) last.to = after.tree;
    else spans.push({ from: before, to: after.tree });
  }
  for (const agent of agents ?? []) {
    const kept = options.state.stays.get(agent)?.kept?.onBranch;
    if (kept) spans.push({ from: kept.base.tree, to: kept.work.tree });
  }
  if (spans.length === 0) return Buffer.alloc(0);
  return withPrograms(options.env, async (programs) => {
    const repository = await Repository.find(programs, options.cwd);
    const args = [
      "diff-tree",
      "--stdin",
      "--patch",
      "--binary",
      "--find-renames",
      "--no-ext-diff",
      "--no-textconv",
      "--no-color",
    ];
    const input = spans.map(({ from, to }) => `${from} ${to}\n`).join("");
    const { bytes } = await repository.git(args, { input }).catch((error: unknown) => {
      throw error instanceof TooMuchOutput ? new UsageError(`The diff is too large to give: ${error.message}`) : error;
    });
    // git repeats each line of its input. Latin-1 keeps every other byte as it is.
    return Buffer.from(bytes.toString("latin1").replace(/^[0-9a-f]{40,64} [0-9a-f]{40,64}\n/gm, ""), "latin1");
  });
}

/** Takes merged work back, newest first, all or nothing. Later edits stay. Not while the run is live. */
export async function undo(options: IsolationOptions, agents?: string[]): Promise<Undone> {
  const { state } = options;
  if (!state.unfinishedWrite && standing(state, agents).length === 0) return { agents: [], files: [] };
  return withPrograms(options.env, async (programs) => undoIn(await Workspace.open(options, programs), agents));
}

async function undoIn(workspace: Workspace, agents: readonly string[] | undefined): Promise<Undone> {
  const { state, store } = workspace;
  await finishWrite(workspace);
  const chosen = new Set(standing(state, agents));
  const goesWithParent = (landing: Landing): boolean =>
    carriersOf(state, landing)?.some((carrier) => chosen.has(carrier)) ?? false;
  const stranded = [...chosen].find((landing) => !carriersOf(state, landing));
  if (stranded) {
    throw new UsageError(
      `The work of ${stranded.agent} went into that of ${stranded.into}, which has not been merged. Nothing was undone.`,
    );
  }
  if (chosen.size === 0) return { agents: [], files: [] };
  const newestFirst = [...chosen].filter((landing) => !goesWithParent(landing)).reverse();

  // A pattern that ignores a file by now must not hide it from the merge.
  workspace.userFolder.track(newestFirst.flatMap(({ files }) => files.map(toBytePath)));
  const { snapshot: from } = await workspace.viewWhileLocked(undefined);
  const draft = state.branch && (await BranchDraft.open(store, state.branch));
  let { tree } = from;
  for (const { agent, before, after, message, branchCommit } of newestFirst) {
    const reverted = await store.revert(before, after, tree);
    refuseConflicts(agent, reverted.conflicts);
    const subject = `Revert "${message.split("\n", 1)[0]}"`;
    if (draft && branchCommit) refuseConflicts(agent, await draft.revert(branchCommit, subject));
    else if (draft && reverted.tree !== tree) await draft.add(tree, await store.changes(tree, reverted.tree), subject);
    tree = reverted.tree;
  }

  const all = state.landings.filter((landing) => !landing.undone && (chosen.has(landing) || goesWithParent(landing)));
  const to = store.commit(tree, [from.commit], "Undo");
  await workspace.keep(to);
  // The oldest record of a path wins, as it comes last.
  const restoreModes: Modes = [...new Map(newestFirst.flatMap((landing) => landing.modesBefore))];
  const purpose = { kind: "undo" as const, landings: all.map((landing) => state.landings.indexOf(landing)) };
  const write = { kind: "writing" as const, from, to, branchMove: draft?.move, restoreModes, purpose };
  refuseConflicts("the run", await writeTarget(workspace, write));
  return {
    agents: [...new Set(all.map(({ agent }) => agent))].reverse(),
    files: (await store.changes(from.tree, tree)).map(({ path }) => toText(path)),
  };
}

function refuseConflicts(whose: string, paths: readonly BytePath[]): void {
  if (paths.length === 0) return;
  const files = paths.map(toText).join(", ");
  throw new UsageError(`The work of ${whose} conflicts with later changes to ${files}. Nothing was undone.`);
}
