// What agents' git commands stage in the user's index, so that an undo can take that back with the files.
import type { Change, Entry } from "../transcript/workspace-records.js";
import { type BytePath, joinWithNul } from "./byte-paths.js";
import { sameEntry } from "./entries.js";
import type { Repository } from "./repository.js";

/** As in git's own lists. */
const ABSENT = "000000";

/** The paths at which the index differs from HEAD. */
export interface Staged {
  head: string | undefined;
  /** A path that is to be deleted has an entry too, whose mode is `ABSENT`. */
  paths: Map<BytePath, { committed: Entry; staged: Entry; isUnmerged: boolean }>;
}

export async function readStaged(repository: Repository): Promise<Staged> {
  const args = ["diff", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none"];
  const [head, { raw }] = await Promise.all([repository.head(), repository.git(args)]);
  const paths: Staged["paths"] = new Map();
  // oxlint-disable-next-line no-control-regex
  for (const [, ...fields] of raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) (\w)\0([^\0]+)\0/gy)) {
    const [oldMode = "", mode = "", oldId = "", id = "", status, path = ""] = fields;
    paths.set(path, { committed: { mode: oldMode, id: oldId }, staged: { mode, id }, isUnmerged: status === "U" });
  }
  return { head, paths };
}

/** A side with no entry is as HEAD has it. So once HEAD has moved, the two cannot be compared. */
export function stagedBetween(earlier: Staged, later: Staged): Change[] {
  if (earlier.head !== later.head) return [];
  return [...new Set([...earlier.paths.keys(), ...later.paths.keys()])].flatMap((path) => {
    const [before, after] = [earlier.paths.get(path), later.paths.get(path)];
    if (before?.isUnmerged || after?.isUnmerged || sameEntry(before?.staged, after?.staged)) return [];
    return { path, before: before?.staged, after: after?.staged };
  });
}

/** Makes each change, in order, where the index still has what that started from. Safe to repeat. */
export async function restage(repository: Repository, changes: readonly Change[]): Promise<void> {
  const { paths } = await readStaged(repository);
  const wanted = new Map<BytePath, Entry | undefined>();
  for (const { path, before, after } of changes) {
    const now = wanted.has(path) ? wanted.get(path) : paths.get(path)?.staged;
    if (sameEntry(now, before) && !paths.get(path)?.isUnmerged) wanted.set(path, after);
  }
  const entries = [...wanted].flatMap(([path, entry = paths.get(path)?.committed]) =>
    entry ? { path, ...entry } : [],
  );
  if (entries.length === 0) return;
  // Git prunes what was only ever staged, and an index that names it could not be committed.
  const ids = entries.map(({ id }) => `${id}\n`).join("");
  const found = (await repository.git(["cat-file", "--batch-check"], { input: ids })).raw.split("\n");
  const usable = entries.filter(({ mode }, at) => mode === ABSENT || !found[at]?.endsWith(" missing"));
  const input = joinWithNul(usable.map(({ path, mode, id }) => `${mode} ${id}\t${path}`));
  await repository.git(["update-index", "--replace", "-z", "--index-info"], { input });
}

/** Those of `files` for which the index has something staged other than their `after`. */
export async function stillStaged(repository: Repository, files: readonly Change[]): Promise<BytePath[]> {
  const { paths } = await readStaged(repository);
  return files.flatMap(({ path, after }) => {
    const staged = paths.get(path)?.staged;
    return staged && (staged.mode === ABSENT ? after !== undefined : staged.id !== after?.id) ? path : [];
  });
}
