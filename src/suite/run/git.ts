import { isUtf8 } from "node:buffer";
import { writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { deleteTree } from "../../base/delete-tree.js";
import { entryAt, isInside, realPath } from "../../policy/paths.js";
import { type Output, withPrograms } from "../../workspace/programs.js";
import type { WorkspaceSource } from "../suite.js";

type Env = Record<string, string>;
type Git = (...args: string[]) => Promise<Output>;
type GitSource = NonNullable<WorkspaceSource["git"]>;

/** The files as the agent found them. */
const START = "refs/brood/start";
const AUTHOR = ["-c", "user.name=brood", "-c", "user.email=brood@localhost"];

/** Git on the workspace's own repository, and with nobody's personal settings. */
function inWorkspace<Result>(cwd: string, env: Env, job: (git: Git) => Promise<Result>, more?: Env): Promise<Result> {
  const own = { GIT_DIR: join(cwd, ".git"), GIT_WORK_TREE: cwd, GIT_CONFIG_GLOBAL: "/dev/null", ...more };
  return withPrograms(env, (programs) => job((...args) => programs.git(args, { cwd, env: own })));
}

/** A repository of that one commit, with nothing that leads to the original or to what came later. */
export function checkOut(workspace: string, source: GitSource, secrets: readonly string[], env: Env): Promise<void> {
  const repository = realPath(source.repository);
  return inWorkspace(workspace, env, async (git) => {
    const init = (): Promise<Output> => git("init", "--quiet", "--template=");
    await init();
    await git(
      "-c",
      "protocol.version=2",
      "fetch",
      "--quiet",
      "--no-tags",
      "--depth=1",
      "--",
      repository,
      source.commit,
    );
    await git("checkout", "--quiet", "--detach", "FETCH_HEAD");
    await deleteTree(join(workspace, ".git", "FETCH_HEAD"));

    const committed = secrets
      .filter((path) => path !== repository && isInside(repository, path))
      .map((path) => join(workspace, relative(repository, path)))
      .filter((path) => entryAt(path) && isInside(workspace, realPath(path)));
    if (committed.length === 0) return;
    for (const path of [...committed, join(workspace, ".git")]) await deleteTree(path);
    await init();
    await git("add", "--all", "--force");
    await git(...AUTHOR, "commit", "--quiet", "--allow-empty", "--message=Start");
  });
}

/** Runs `job` with every file staged in an index that is not the agent's. */
async function withAllStaged<Result>(
  workspace: string,
  base: string,
  env: Env,
  job: (git: Git) => Promise<Result>,
): Promise<Result> {
  const index = `${workspace}.index`;
  const staging = async (git: Git): Promise<Result> => {
    await git("read-tree", base);
    await git("add", "--all");
    return job(git);
  };
  return inWorkspace(workspace, env, staging, { GIT_INDEX_FILE: index }).finally(() => deleteTree(index));
}

/** So that what the set-up made is no part of the patch. */
export async function markStart(workspace: string, env: Env): Promise<void> {
  await withAllStaged(workspace, "HEAD", env, async (git) => git("update-ref", START, (await git("write-tree")).raw));
}

/** All that has changed since the start, committed or not. */
export async function patchOf(workspace: string, env: Env): Promise<Buffer> {
  const plain = ["--binary", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"];
  const diff = async (settings: string[]): Promise<Buffer> => {
    const job = (git: Git): Promise<Output> => git(...settings, "diff", "--cached", ...plain, START);
    return (await withAllStaged(workspace, START, env, job)).bytes;
  };
  const patch = await diff([]);
  if (isUtf8(patch)) return patch;
  // Predictions are JSON, which cannot hold another encoding. Git's form for binary files is ASCII.
  const attributes = `${workspace}.attributes`;
  await writeFile(attributes, "* -diff\n");
  return diff(["-c", `core.attributesFile=${attributes}`]).finally(() => deleteTree(attributes));
}
