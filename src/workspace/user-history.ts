// Gives a copy's repository the user's HEAD, branches, tags and remotes, so that git answers as it does in the checkout.
import { appendFile, mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { refuseLinks } from "../policy/paths.js";
import { type BytePath, splitAtNul, statIn, toText } from "./byte-paths.js";
import { writeCommitObject } from "./commits.js";
import { Repository } from "./repository.js";
import { gitIn } from "./side-work.js";
import type { Entry, Store } from "./store.js";

const SHARED_REFS = ["refs/heads", "refs/tags", "refs/remotes", "refs/notes"];
const SHARED_SETTING = /^(remote|branch|submodule)\.(.+)\.(url|fetch|remote|merge|active)$/;
const SUBMODULE_MODE = "160000";
/** What a push from a copy fails to find. */
const NO_PUSH = "/dev/null/a copy cannot push";

/** What a repository calls its commits. All text has one character for each byte. */
interface Names {
  repository: Repository;
  head: string;
  /** The ref that HEAD stands on. */
  branch: string | undefined;
  refs: { id: string; name: string; target: string }[];
  config: string;
}

export interface UserHistory extends Names {
  /** HEAD as git stores it. */
  commit: Buffer;
  /** HEAD's files as a checkout has them, after line endings, filters and a sparse checkout's patterns. */
  committedTree: string;
  submodules: [BytePath, Entry][];
  nested: Map<BytePath, Names>;
}

function configOf(listed: string): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const sections = splitAtNul(listed).flatMap((entry) => {
    const [key = "", value = ""] = entry.split("\n", 2);
    const [, section, name = "", setting] = SHARED_SETTING.exec(key) ?? [];
    if (!section) return [];
    const withoutPassword = value.replace(/^(https?:\/\/|\w+:\/\/(?=[^/@]*:))[^/]*@/, "$1");
    const noPush = section === "remote" && setting === "url" ? `pushurl = ${quoted(NO_PUSH)}\n` : "";
    return `[${section} ${quoted(name)}]\n${setting} = ${quoted(withoutPassword)}\n${noPush}`;
  });
  return sections.join("");
}

async function namesIn(repository: Repository, head: string): Promise<Names> {
  const [refs, branch, config] = await Promise.all([
    repository.git(["for-each-ref", "--format=%(objectname) %(refname) %(symref)", ...SHARED_REFS]),
    repository.git(["symbolic-ref", "--quiet", "HEAD"], { accept: [1] }),
    repository.git(["config", "--local", "--includes", "--list", "-z"]),
  ]);
  const lines = refs.raw.split("\n").filter(Boolean);
  return {
    repository,
    head,
    branch: branch.raw || undefined,
    refs: lines.map((line) => line.split(" ")).map(([id = "", name = "", target = ""]) => ({ id, name, target })),
    config: configOf(config.raw),
  };
}

async function nestedNames({ programs, root }: Repository, paths: readonly BytePath[]): Promise<Map<BytePath, Names>> {
  const found = new Map<BytePath, Names>();
  for (const path of paths) {
    const repository = await Repository.find(programs, join(root, toText(path))).catch(() => undefined);
    const head = repository?.prefix === "" ? await repository.head() : undefined;
    if (repository && head) found.set(path, await namesIn(repository, head));
  }
  return found;
}

/** `userTree` is what the user's folder holds. */
export async function readHistory(
  store: Store,
  head: string,
  userTree: string,
  nestedRepositories: readonly BytePath[],
): Promise<UserHistory> {
  const { repository } = store;
  const [names, nested, { bytes: commit }] = await Promise.all([
    namesIn(repository, head),
    nestedNames(repository, nestedRepositories),
    store.git(["cat-file", "commit", head]),
  ]);
  const headTree = /^tree (\w+)/.exec(commit.toString("latin1"))?.[1] ?? "";
  const changes = await store.changes(headTree, userTree);
  const submodules = changes.flatMap(({ path, before, after }): [BytePath, Entry][] =>
    before?.mode === SUBMODULE_MODE && !after ? [[path, before]] : [],
  );
  const history = { ...names, commit, committedTree: headTree, submodules, nested };
  if (changes.length === submodules.length || head !== (await repository.head())) return history;

  const status = await repository
    .git(["status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules"])
    .catch(() => undefined);
  // A filter of the user's may fail, and then nobody can tell.
  if (!status) return history;
  const uncommitted = new Set(splitAtNul(status.raw).map((line) => line.slice("XY ".length)));
  const converted = changes.filter(({ path, before }) => !uncommitted.has(path) && before?.mode !== SUBMODULE_MODE);
  const entries = converted.map(({ path, after }) => [path, after] as const);
  return entries.length > 0 ? { ...history, committedTree: await store.withEntries(headTree, entries) } : history;
}

/** Replaces whatever an agent left there. */
async function put(gitDir: string, name: BytePath, content: string): Promise<void> {
  const path = join(gitDir, toText(name));
  refuseLinks(dirname(path), name);
  await rm(path, { recursive: true, force: true });
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, content, "latin1");
}

async function writeHead(gitDir: string, { head, branch }: Names): Promise<void> {
  if (branch) await put(gitDir, branch, `${head}\n`);
  await put(gitDir, "HEAD", branch ? `ref: ${branch}\n` : `${head}\n`);
}

async function writeNames(gitDir: string, { refs, config }: Names): Promise<void> {
  const plain = refs.filter(({ target }) => !target).map(({ id, name }) => `${id} ${name}\n`);
  await put(gitDir, "packed-refs", plain.join(""));
  for (const { name, target } of refs) if (target) await put(gitDir, name, `ref: ${target}\n`);
  await appendFile(join(gitDir, "config"), config, "latin1");
}

/** For a copy at `root` whose git folder is new. Its submodules become repositories too. */
export async function writeHistory(store: Store, root: string, history: UserHistory): Promise<void> {
  await writeNames(join(root, ".git"), history);
  await put(join(root, ".git"), "COMMITTED_HEAD", `${history.committedTree}\n`);
  for (const [path, names] of history.nested) {
    if (!(await statIn(root, path))?.isDirectory()) continue;
    const folder = join(root, toText(path));
    const gitDir = join(folder, ".git");
    await rm(gitDir, { recursive: true, force: true });
    await store.writeGitFolder(gitDir, names.head, names.repository);
    await writeNames(gitDir, names);
    await writeHead(gitDir, names);
    await gitIn(store, folder, ["read-tree", "HEAD"]);
  }
}

/**
 * Puts a copy on the user's HEAD, and has that commit show `tree`. With uncommitted work shown as part of it, no stash
 * or reset in the copy can drop that work, and yet the commit has its own id, tags and branch.
 */
export async function showAsHead(gitDir: string, history: UserHistory, tree: string): Promise<void> {
  const { repository, head, commit } = history;
  const replacement = `refs/replace/${head}`;
  for (const name of ["objects", "refs/replace"]) refuseLinks(join(gitDir, name), name);
  await writeHead(gitDir, history);
  const shown = Buffer.concat([Buffer.from(`tree ${tree}`), commit.subarray(commit.indexOf("\n"))]);
  if (shown.equals(commit)) return rm(join(gitDir, replacement), { force: true });
  await put(gitDir, replacement, `${writeCommitObject(gitDir, repository.objectFormat, shown)}\n`);
}
