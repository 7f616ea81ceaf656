import { existsSync, statSync } from "node:fs";
import { lstat, readdir, rm } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import { deleteTree } from "../base/delete-tree.js";
import { messageOf, UsageError } from "../base/errors.js";
import { shellEnvironment } from "../process/environment.js";
import { runPaths } from "../transcript/run-paths.js";
import type { RunState } from "../transcript/run-state.js";
import { copyPaths, RunPlaces } from "../workspace/places.js";
import { withPrograms } from "../workspace/programs.js";
import { Repository } from "../workspace/repository.js";
import { workArea } from "../workspace/work-area.js";
import { isRunLive, lockRun } from "./run-lock.js";
import { findRun, replayIntact, runDirs, type StoreOptions } from "./stored-runs.js";

export interface RemoveOptions extends StoreOptions {
  /** Deletes a run that has unmerged work, or a batch that is out. A live run is refused all the same. */
  force?: boolean;
  /** Refuses what it would refuse, and deletes nothing. */
  dryRun?: boolean;
}

export interface Removed {
  session_id: string;
  /** Branches with unmerged work, which stay. */
  branches: string[];
  /** Copies with unmerged work, which went with the run. */
  copies: string[];
}

/** Gives `job` the repository in which the run isolated its agents, if it did so and that is still there. */
async function withRepository<Result>(
  dir: string,
  { header, workspace }: RunState,
  job: (repository?: Repository) => Promise<Result>,
): Promise<Result> {
  const isolated = workspace.stays.size > 0 || workspace.branch || existsSync(copyPaths.store(dir));
  if (!isolated || !isAbsolute(header.cwd)) return job();
  let folder = header.cwd;
  while (!existsSync(folder)) folder = dirname(folder);
  return withPrograms(shellEnvironment(process.env), async (programs) => {
    const repository = await Repository.find(programs, folder).catch((error: unknown) => {
      if (!(error instanceof UsageError)) throw error;
      return undefined;
    });
    return job(repository);
  });
}

async function refsUnder(repository: Repository | undefined, prefix: string): Promise<string[]> {
  const listed = await repository?.git(["for-each-ref", "--format=%(refname)", prefix]);
  return listed?.bytes.toString().split("\n").filter(Boolean) ?? [];
}

function unmergedCopies(dir: string, { workspace }: RunState): string[] {
  const active = [...workspace.stays.values()].filter((stay) => stay.active).map(({ copy }) => copy);
  const names = new Set([...workspace.keptCopies, ...active]);
  return [...names].map((name) => copyPaths.root(dir, name)).filter((path) => existsSync(path));
}

function refuseUnmerged({ session_id, branches, copies }: Removed, { workspace, providerBatches }: RunState): void {
  if ([...providerBatches.open.values()].some(({ isCancelled }) => !isCancelled))
    throw new UsageError(
      `Run ${session_id} has a batch that was not collected, and may still be billed. \`brood resume\` collects it, and \`brood stop\` cancels it. --force deletes the run anyway.`,
    );
  const work = [
    ...branches.map((branch) => `on the branch ${branch}`),
    ...copies.map((copy) => `in the copy ${copy}`),
    ...(workspace.unfinishedWrite ? ["in a merge that was cut off, which `brood resume` finishes"] : []),
  ];
  if (work.length === 0) return;
  throw new UsageError(
    `Run ${session_id} has work that was not merged:\n  ${work.join("\n  ")}\n--force deletes it anyway, with its copies. Branches always stay.`,
  );
}

async function deleteFolder(dir: string): Promise<void> {
  // Copies and a suite's workspaces go first, since nothing would lead to them afterwards.
  const home = dirname(dirname(dir));
  const { slots, trash } = new RunPlaces(dir);
  const workspaces = [home, workArea(home)].map((area) => join(area, "workspaces", basename(dir)));
  const discarded = (await readdir(trash).catch(() => [])).map((name) => join(trash, name));
  for (const folder of [slots, ...discarded, ...workspaces]) await deleteTree(folder);
  if ((await lstat(dir)).isSymbolicLink()) return rm(dir);
  // While the journal is there, a deletion that was cut off can be done again; and the lock guards the journal.
  const journal = runPaths.journal(dir);
  const paths = (await readdir(dir)).filter((name) => !name.startsWith("lock.")).map((name) => join(dir, name));
  for (const path of [...paths.filter((other) => other !== journal), journal, dir]) await deleteTree(path);
}

/** Deletes a run's folder, its copies, a suite's workspaces, and the refs that kept its commits. It never deletes a branch. */
export async function remove(run: string, options: RemoveOptions = {}): Promise<Removed> {
  const dir = findRun(run, options);
  const id = basename(dir);
  if (await isRunLive(dir)) throw new UsageError(`Run ${id} is live. Stop it first, with \`brood stop ${id}\`.`);
  const lock = options.dryRun ? undefined : await lockRun(dir);
  try {
    const state = replayIntact(dir, () => undefined);
    return await withRepository(dir, state, async (repository) => {
      const kept = await refsUnder(repository, `refs/heads/brood-${id}/`);
      const branches = kept.map((ref) => ref.slice("refs/heads/".length));
      const removed = { session_id: id, branches, copies: unmergedCopies(dir, state) };
      if (!options.force) refuseUnmerged(removed, state);
      if (options.dryRun) return removed;
      const input = (await refsUnder(repository, `refs/brood/${id}/`)).map((ref) => `delete ${ref}\n`).join("");
      if (input) await repository?.git(["update-ref", "--no-deref", "--stdin"], { input });
      await deleteFolder(dir).catch((error: unknown) => {
        throw new UsageError(`Could not delete all of run ${id}: ${messageOf(error)}`);
      });
      return removed;
    });
  } finally {
    lock?.release();
  }
}

/** The ids of the runs in which nothing has happened for `ageMs`, oldest first. */
export function runsOlderThan(ageMs: number, { home }: Pick<StoreOptions, "home"> = {}): string[] {
  const runs = runDirs(home).map((dir) => ({ id: basename(dir), at: statSync(runPaths.journal(dir)).mtimeMs }));
  const old = runs.filter(({ at }) => Date.now() - at > ageMs);
  return old.sort((a, b) => a.at - b.at).map(({ id }) => id);
}
