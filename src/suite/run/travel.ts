// A workspace that lacked a file on a worker would score differently there. So it travels whole, or the suite is refused.
import { join, normalize } from "node:path";
import { messageOf, UsageError } from "../../base/errors.js";
import { getOrAdd } from "../../base/lists.js";
import { entryAt, realPath } from "../../policy/paths.js";
import { type BytePath, splitAtNul, toBytePath } from "../../workspace/byte-paths.js";
import { namesOf } from "../../workspace/original.js";
import { type Programs, withPrograms } from "../../workspace/programs.js";
import { withholding } from "../../workspace/withholding.js";
import type { Files } from "../suite.js";
import type { SuitePlan } from "./attempts.js";
import { entriesOf } from "./fixture.js";
import type { Task } from "./task.js";

const MAX_REMEMBERED = 50;
const HERE = "run with --queue none";

/** The names of what a workspace gets from one place. */
interface Contents {
  files: BytePath[];
  /** Those that only its git history holds. */
  inHistory: BytePath[];
}

/** Lists a source once, however many cases have it. */
type Reader = (source: string[], list: (programs: Programs) => Promise<Contents>) => Promise<Contents>;

async function namesInHistory(programs: Programs, folder: string): Promise<BytePath[]> {
  const where = { cwd: folder, env: { GIT_DIR: join(folder, ".git"), GIT_ALLOW_PROTOCOL: "" } };
  const found = await programs.git(["fsck", "--connectivity-only", "--dangling"], { ...where, accept: [1, 2, 3, 10] });
  const dangling = Array.from(found.raw.matchAll(/^dangling (\w+) (\w+)/gm), ([, kind, id]) => ({ kind, id }));
  if (dangling.some(({ kind }) => kind === "blob"))
    throw new Error(
      `${folder} has git objects of files that were staged and never committed, and that may hold secrets. Run \`git gc --prune=now\` there, or ${HERE}.`,
    );
  // Each commit is compared with its parents, since a list of objects gives only one name for each.
  const log = ["log", "--all", "--reflog", "--stdin", "--format=", "--name-only", "--no-renames", "--root", "-m", "-z"];
  const input = dangling.flatMap(({ kind, id }) => (kind === "tree" ? [] : `${id}\n`)).join("");
  const lists = [await programs.git(log, { ...where, input }), await programs.git(["ls-files", "-z"], where)];
  for (const { id = "" } of dangling.filter(({ kind }) => kind === "tree"))
    lists.push(await programs.git(["ls-tree", "-r", "-z", "--name-only", id], where));
  return [...new Set(lists.flatMap(({ raw }) => splitAtNul(raw)))];
}

/** What `source` adds to a workspace at the path `under`. */
async function contentsOf(
  programs: Programs,
  source: string,
  under: string,
  left: readonly string[],
): Promise<Contents> {
  const contents: Contents = { files: [], inHistory: [] };
  for await (const entry of entriesOf(source, left)) {
    const path = join(under, entry.path);
    if (path.endsWith("/.git"))
      throw new Error(`workers get no nested repository, such as ${path}. Remove it, or ${HERE}.`);
    if (path === ".git" && entryAt(join(source, entry.path, "HEAD")))
      contents.inHistory = await namesInHistory(programs, realPath(join(source, entry.path, "..")));
    if (entry.kind !== "folder" && !path.startsWith(".git/")) contents.files.push(toBytePath(path));
  }
  return contents;
}

async function checkTask(task: Task, sent: readonly string[], read: Reader, left: readonly string[]): Promise<void> {
  const { policy, plan } = task.session;
  const { folder, git, files } = task.case.workspace;
  if (plan.settings.addDir.length > 0)
    throw new Error(`workers get nothing of --add-dir. Put those files in the workspace, or ${HERE}.`);
  const placed: Files[] = [folder ? { ".": { from: folder } } : {}, files, task.case.hidden];
  const all: Contents[] = [];
  for (const [name, file] of placed.flatMap((each) => Object.entries(each))) {
    if ("from" in file)
      all.push(await read([file.from, name], (programs) => contentsOf(programs, file.from, name, left)));
    else all.push({ files: [toBytePath(normalize(name))], inHistory: [] });
  }
  if (git) {
    const list = async (programs: Programs): Promise<Contents> => {
      const args = ["ls-tree", "-r", "-z", "--full-tree", "--name-only", git.commit];
      // A commit that is missing is the error of that attempt alone, as it is without a queue.
      const listed = await programs.git(args, { cwd: git.repository }).catch(() => undefined);
      return { files: splitAtNul(listed?.raw ?? ""), inHistory: [] };
    };
    all.push(await read([git.repository, git.commit], list));
  }

  const withholds = withholding(policy, policy.cwd, sent);
  for (const [kind, place] of [
    ["files", "its workspace has"],
    ["inHistory", "its workspace's git history has"],
  ] as const) {
    const secrets = all.flatMap((contents) => contents[kind]).filter(withholds);
    if (secrets.length === 0) continue;
    throw new Error(
      `${place} ${namesOf(secrets)}. Workers get no file that may hold secrets or that a rule denies reading, and the score could differ without it. If it may travel, name it with --queue-send; or else ${HERE}.`,
    );
  }
}

/** Throws a `UsageError` unless every attempt can have on a worker all that it would have here. */
export function checkTravel(
  { attempts, withheld }: SuitePlan,
  sent: readonly string[],
  env: Record<string, string>,
): Promise<void> {
  return withPrograms(env, async (programs) => {
    // Cases that share a source mostly follow each other, and the names of many large ones would fill the memory.
    const known = new Map<string, Promise<Contents>>();
    const read: Reader = (source, how) => {
      const key = source.join("\0");
      if (known.size > MAX_REMEMBERED) known.clear();
      return getOrAdd(known, key, () => how(programs));
    };
    for (const task of new Set(attempts.map((attempt) => attempt.task))) {
      await checkTask(task, sent, read, withheld).catch((error: unknown) => {
        throw new UsageError(`${task.case.origin}: case ${task.case.id}: ${messageOf(error)}`);
      });
    }
  });
}
