import { relative, resolve } from "node:path";
import { formatPatch, parsePatch, structuredPatch } from "diff";
import { codeOf, UsageError } from "../base/errors.js";
import { agentIdOf, type Change, type Entry, type Landing } from "../transcript/workspace-records.js";
import { type BytePath, toBytePath, toText } from "./byte-paths.js";
import { idsOf, isFolderPath, isSaved, sameEntry } from "./entries.js";
import { History, type ReadingOptions, standing } from "./history.js";
import { TooMuchOutput } from "./programs.js";

/** What a diff does to one file. A binary file has no counts. */
export interface FileStat {
  /** Relative to the repository, or else to the working folder, when inside it. */
  path: string;
  /** The name that it had, if it was renamed. */
  from: string | null;
  added: number | null;
  removed: number | null;
}

/**
 * Joins each file's successive changes. One that someone else edited in between has several spans, and round n holds the
 * nth span of each file.
 */
function netChanges(changes: readonly Change[]): Change[][] {
  const spans = new Map<BytePath, Change[]>();
  for (const change of changes) {
    const earlier = spans.get(change.path) ?? [];
    const last = earlier.at(-1);
    if (last && sameEntry(last.after, change.before)) last.after = change.after;
    else spans.set(change.path, [...earlier, { ...change }]);
  }
  const rounds: Change[][] = [];
  for (const ofFile of spans.values()) {
    const real = ofFile.filter(({ before, after }) => !sameEntry(before, after));
    for (const [round, span] of real.entries()) (rounds[round] ??= []).push(span);
  }
  return rounds;
}

async function gitPatch(history: History, changes: readonly Change[]): Promise<Buffer> {
  const store = await history.store();
  const idInGit = await history.share(idsOf(changes));
  const { raw: empty } = await store.git(["mktree"]);
  const treeOf = (side: "before" | "after"): Promise<string> =>
    store.withEntries(
      empty,
      changes.flatMap(({ path, [side]: entry }) =>
        entry ? [[history.pathInTree(path) ?? "", { ...entry, id: idInGit(entry.id) }] as const] : [],
      ),
    );
  const flags = ["--patch", "--binary", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color"];
  return (await store.git(["diff-tree", ...flags, await treeOf("before"), await treeOf("after")])).bytes;
}

/** For a file that no tree of git's can hold, or a machine without git. It finds no renames, and only names a binary file. */
async function plainPatch(history: History, { path, before, after }: Change): Promise<Buffer> {
  if (before?.id === after?.id && before?.mode === after?.mode) return Buffer.alloc(0);
  const textOf = async (entry: Entry | undefined): Promise<string> =>
    entry ? (await history.files.read(entry.id)).toString("latin1") : "";
  const [old, fresh] = [await textOf(before), await textOf(after)];
  const name = relative(history.root, toText(path));
  const names = [before ? `a/${name}` : "/dev/null", after ? `b/${name}` : "/dev/null"] as const;
  const isBinary = old.includes("\0") || fresh.includes("\0");
  const patch = structuredPatch(...names, isBinary ? "" : old, isBinary ? "" : fresh, undefined, undefined, {
    context: 3,
  });
  const modes = before?.mode !== after?.mode && { oldMode: before?.mode, newMode: after?.mode };
  return Buffer.from(
    formatPatch({ ...patch, ...modes, isGit: true, isCreate: !before, isDelete: !after, isBinary }),
    "latin1",
  );
}

async function patchOf(
  history: History,
  agents: readonly string[] | undefined,
  { state }: ReadingOptions,
): Promise<Buffer> {
  // A redo has given up what earlier attempts left unmerged.
  const latest = new Map(agents?.map((name) => [agentIdOf(name), name]));
  const kept = [...latest.values()].flatMap((agent) => state.stays.get(agent)?.kept?.onBranch ?? []);
  const lists = [
    ...(await history.changesOf(standing(state, agents))),
    ...(await history.changesBetween(kept.map(({ base, work }) => [base.tree, work.tree]))),
  ];
  const hasGit = await history.store().then(
    () => true,
    (error: unknown) => codeOf(error) !== "ENOENT",
  );
  const isForGit = ({ path }: Change): boolean => hasGit && history.pathInTree(path) !== undefined;
  const parts: Buffer[] = [];
  for (const round of netChanges(lists.flat().filter(isSaved))) {
    if (round.some(isForGit)) parts.push(await gitPatch(history, round.filter(isForGit)));
    for (const change of round) if (!isForGit(change)) parts.push(await plainPatch(history, change));
  }
  return Buffer.concat(parts);
}

/** A unified diff of the work that stands, and of kept work when agents are named. It changes nothing, so the run may be live. */
export function diffOf(options: ReadingOptions, agents?: readonly string[]): Promise<Buffer> {
  return History.with(options, (history) => patchOf(history, agents, options)).catch((error: unknown) => {
    throw error instanceof TooMuchOutput ? new UsageError(`The diff is too large to give: ${error.message}`) : error;
  });
}

/** The files of that diff, each once. */
export function statsOf(options: ReadingOptions, agents?: readonly string[]): Promise<FileStat[]> {
  return History.with(options, async (history) => {
    const patch = (await patchOf(history, agents, options)).toString();
    const display = (name = ""): string => history.display(toBytePath(resolve(history.root, name.slice("a/".length))));
    const stats = new Map<string, FileStat>();
    for (const section of patch.split(/(?<=\n)(?=diff --git )/).filter(Boolean)) {
      const [header = "", binary] = section.split("\nGIT binary patch\n", 2);
      for (const { oldFileName, newFileName, isDelete, isRename, isBinary, hunks } of parsePatch(header)) {
        const path = display(isDelete ? oldFileName : newFileName);
        const stat = stats.get(path) ?? { path, from: isRename ? display(oldFileName) : null, added: 0, removed: 0 };
        const lines = hunks.flatMap((hunk) => hunk.lines);
        const sum = (sofar: number | null, sign: string): number | null =>
          sofar === null || isBinary || binary !== undefined
            ? null
            : sofar + lines.filter((line) => line[0] === sign).length;
        stats.set(path, { ...stat, added: sum(stat.added, "+"), removed: sum(stat.removed, "-") });
      }
    }
    return [...stats.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  });
}

/** The absolute paths of the files that differ for these landings together. */
export function filesChangedBy(options: ReadingOptions, landings: readonly Landing[]): Promise<string[]> {
  return History.with(options, async (history) => {
    const paths = netChanges((await history.changesOf(landings)).flat()).flatMap((round) =>
      round.map(({ path }) => path),
    );
    return [...new Set(paths)]
      .filter((path) => !isFolderPath(path))
      .map(toText)
      .sort();
  });
}
