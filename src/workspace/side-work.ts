// What a copy holds beyond its tree: repositories made inside it, and commits that its files do not show.
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { entryAt, realPath, refuseLinks } from "../policy/paths.js";
import { type BytePath, toText } from "./byte-paths.js";
import { Folder } from "./folder.js";
import type { Output, RunOptions } from "./programs.js";
import type { Store } from "./store.js";
import { historyIn } from "./transfer.js";

/** A repository inside a copy, as two trees. */
export interface Nested {
  path: string;
  files: string;
  history?: string | undefined;
}

/** A stash, a tag or the tip of a branch. */
export interface SideCommit {
  name: string;
  id: string;
}

export function treesOf(nested: readonly Nested[]): string[] {
  return nested.flatMap(({ files, history }) => (history ? [files, history] : [files]));
}

async function using<Result>(folder: Folder, job: (folder: Folder) => Promise<Result>): Promise<Result> {
  return job(folder).finally(() => folder.forget());
}

/** Each comes before those inside it. */
export async function readNested(
  store: Store,
  root: string,
  paths: readonly BytePath[],
  under = "",
): Promise<Nested[]> {
  const found: Nested[] = [];
  for (const path of paths.map((inner) => join(under, toText(inner)))) {
    const { tree: files, nestedRepositories } = await using(new Folder(store, join(root, path)), (each) => each.read());
    const gitDir = join(root, path, ".git");
    const whole = entryAt(gitDir)?.isDirectory()
      ? await using(new Folder(store, gitDir, { withIgnored: true }), (each) => each.read())
      : undefined;
    found.push({ path, files, history: whole && (await historyIn(store, whole.tree)) });
    found.push(...(await readNested(store, root, nestedRepositories, path)));
  }
  return found;
}

/** Makes a repository of the folder. Only its history: a configuration or a hook from elsewhere could run anything. */
export async function restoreRepository(store: Store, root: string, history: string | undefined): Promise<void> {
  const path = join(root, ".git");
  await mkdir(path);
  if (history) await using(new Folder(store, path), async (each) => each.checkOut(await historyIn(store, history)));
  await store.repository.programs.git(["init", "--quiet", "--template="], { cwd: root });
}

function placeOf(root: string, { path }: Nested): string {
  const place = join(realPath(root), path);
  refuseLinks(place, path);
  return place;
}

/** Removes a repository from where it was, so that files of the tree can take its place. */
export async function removeNested(root: string, nested: readonly Nested[]): Promise<void> {
  for (const each of nested) await rm(placeOf(root, each), { recursive: true, force: true });
}

/** Each is made aside, and then takes the place of what was there. */
export async function writeNested(store: Store, root: string, nested: readonly Nested[]): Promise<void> {
  for (const each of nested) {
    const stage = store.scratchPath();
    await mkdir(stage);
    await using(new Folder(store, stage), (folder) => folder.checkOut(each.files));
    await restoreRepository(store, stage, each.history);
    const place = placeOf(root, each);
    await rm(place, { recursive: true, force: true });
    await mkdir(dirname(place), { recursive: true });
    await rename(stage, place);
  }
}

/** The type and id of what a ref names, or of what its tag does. */
const TARGET = "%(if)%(*objecttype)%(then)%(*objecttype) %(*objectname)%(else)%(objecttype) %(objectname)%(end)";

/** An agent can write this repository's configuration, so git must fetch nothing on its word. */
export function gitIn(store: Store, root: string, args: string[], options: Partial<RunOptions> = {}): Promise<Output> {
  const env = { GIT_DIR: join(root, ".git"), GIT_ALLOW_PROTOCOL: "" };
  return store.repository.programs.git(args, { ...options, cwd: root, env });
}

/** A repository that has none holds no commit of the agent's, and git need not be asked. */
export async function hasOwnObjects(root: string): Promise<boolean> {
  return (await readdir(join(root, ".git", "objects"))).some((name) => name !== "info");
}

/** The tips that `HEAD` does not hold. */
export async function readSideCommits(store: Store, root: string): Promise<SideCommit[]> {
  if (!(await hasOwnObjects(root).catch(() => false))) return [];
  const list = async (...args: string[]): Promise<string[]> =>
    (await gitIn(store, root, args, { accept: [1] })).raw.split("\n").filter(Boolean);
  // A new branch has no commit yet.
  const unmerged = (await list("rev-parse", "--quiet", "--verify", "HEAD")).map((head) => `--no-merged=${head}`);
  const refs = await list("for-each-ref", ...unmerged, `--format=${TARGET} %(refname:short)`);
  const tips = refs.flatMap((line) => /^commit (.*)/.exec(line)?.[1] ?? []);
  const hasStash = tips.some((line) => line.endsWith(" stash"));
  const stashes = hasStash ? await list("rev-list", "--walk-reflogs", "refs/stash", "--") : [];
  return [...new Set([...tips, ...stashes.map((id) => `${id} stash`)])].map((line) => {
    const [id = "", name = ""] = line.split(" ");
    return { id, name: name.replace(/\W+/g, "_").slice(0, 100) };
  });
}

export function branchOf({ name, id }: SideCommit): string {
  return `${name}-${id.slice(0, 8)}`;
}

/** Puts each on a branch in the copy, which then counts as holding unmerged work. `before` were put there earlier. */
export async function writeSideCommits(
  store: Store,
  root: string,
  { commits, pack }: { commits: readonly SideCommit[]; pack: Buffer },
  before: readonly SideCommit[] = [],
): Promise<void> {
  if (commits.length > 0) await gitIn(store, root, ["index-pack", "--stdin"], { input: pack });
  const steps = new Map([
    ...before.map((each) => [branchOf(each), `delete refs/heads/${branchOf(each)}\n`] as const),
    ...commits.map((each) => [branchOf(each), `update refs/heads/${branchOf(each)} ${each.id}\n`] as const),
  ]);
  await gitIn(store, root, ["update-ref", "--stdin"], { input: [...steps.values()].join("") });
}
