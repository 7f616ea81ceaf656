import { existsSync } from "node:fs";
import { readFile, realpath, rm } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { codeOf, UsageError } from "../base/errors.js";
import { shellEnvironment } from "../process/environment.js";
import { foldersAbove, splitAtNul } from "./byte-paths.js";
import { type Identity, writeCommit } from "./commits.js";
import { Lock } from "../base/lock.js";
import { type Output, type Programs, type RunOptions, withPrograms } from "./programs.js";

const FATAL = 128;
/** The first git that can merge without a working tree. */
const OLDEST_GIT = { major: 2, minor: 38 };

export const BROOD_IDENTITY = { name: "brood", email: "brood@localhost" };

/** Git drops the entries of a ref's log by their age, and takes no later date. */
const NEVER_EXPIRES = { GIT_COMMITTER_DATE: "2099-01-01T00:00:00Z" };

export function readIfThere(path: string): Promise<Buffer> {
  return readFile(path).catch(() => Buffer.alloc(0));
}

/** The user's repository, under the user's own configuration. Only objects and brood's own refs are written to it. */
export class Repository {
  readonly #keeping = new Lock();
  #emptyCommit: string | undefined;

  private constructor(
    readonly programs: Programs,
    readonly root: string,
    /** The way from `root` to the run's folder. */
    readonly prefix: string,
    /** Where objects and refs are, which is elsewhere for a linked worktree. */
    readonly commonDir: string,
    readonly objectFormat: string,
  ) {}

  static async find(programs: Programs, cwd: string): Promise<Repository> {
    const query = ["rev-parse", "--is-inside-work-tree", "--show-object-format", "--show-cdup", "--git-common-dir"];
    const { code, bytes, errors } = await programs.git(query, { cwd, accept: [FATAL] });
    // Only the last answer can hold a line break.
    const [isInTree, objectFormat = "", up = "", ...rest] = bytes.toString().slice(0, -1).split("\n");
    if (code !== 0 || isInTree !== "true") {
      const why = errors.includes("not a git repository")
        ? "Run `git init` there first."
        : errors.trim() || "It is not in a working tree.";
      throw new UsageError(`Isolation needs a git repository, and ${cwd} is not in one that git can use. ${why}`);
    }
    const root = resolve(await realpath(cwd), up);
    return new Repository(programs, root, relative(root, cwd), resolve(cwd, rest.join("\n")), objectFormat);
  }

  /** Undefined outside a repository, or without git. */
  static async findIfAny(programs: Programs, cwd: string): Promise<Repository | undefined> {
    const mayBeOne = foldersAbove(`${cwd}/`).some((folder) => existsSync(`${folder}/.git`));
    return mayBeOne ? Repository.find(programs, cwd).catch(() => undefined) : undefined;
  }

  async ignoresRunFolder(): Promise<boolean> {
    return (
      this.prefix !== "" &&
      (await this.git(["check-ignore", "--quiet", `./${this.prefix}`], { accept: [1] })).code === 0
    );
  }

  git(args: readonly string[], options: Partial<RunOptions> = {}): Promise<Output> {
    return this.programs.git(args, { cwd: this.root, ...options });
  }

  /** Undefined while there is no commit. */
  async head(): Promise<string | undefined> {
    return (await this.git(["rev-parse", "--verify", "--quiet", "HEAD^{commit}"], { accept: [1] })).raw || undefined;
  }

  async branch(name: string): Promise<{ tip: string; checkedOut: boolean } | undefined> {
    const ref = `refs/heads/${name}`;
    const { bytes } = await this.git(["for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", ref]);
    const [found, tip = "", worktree] = bytes.toString().trim().split(" ");
    return found === ref ? { tip, checkedOut: Boolean(worktree) } : undefined;
  }

  /** Fails unless the branch is at `from`; without that, unless it is new. */
  async moveBranch(name: string, from: string | undefined, to: string): Promise<void> {
    await this.git(["update-ref", `refs/heads/${name}`, to, from ?? ""]);
  }

  /** For a ref that only brood writes: a kill can leave its lock behind, which would block it for good. */
  unlock(ref: string): Promise<void> {
    return rm(join(this.commonDir, `${ref}.lock`), { force: true });
  }

  /**
   * Saves the commits from garbage collection. They hold untracked files, and `git push --mirror` sends every ref, so
   * they stand only in the log of a ref, which itself rests on an empty commit.
   */
  keep(runId: string, commits: readonly string[]): Promise<void> {
    const ref = `refs/brood/${runId}/kept`;
    return this.#keeping.run(async () => {
      this.#emptyCommit ??= await this.#writeEmptyCommit();
      await this.unlock(ref);
      const input = [...commits, this.#emptyCommit].map((id) => `start\nupdate ${ref} ${id}\ncommit\n`).join("");
      await this.git(["update-ref", "--create-reflog", "--stdin"], { input, env: NEVER_EXPIRES });
    });
  }

  async #writeEmptyCommit(): Promise<string> {
    const { raw: tree } = await this.git(["hash-object", "-w", "-t", "tree", "--stdin"], { input: "" });
    return writeCommit(this, { tree, parents: [], message: "Keeps a run's work for undo", author: BROOD_IDENTITY });
  }

  async trackedButIgnored(): Promise<string[]> {
    return splitAtNul((await this.git(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])).raw);
  }

  /** The few settings that brood follows. */
  async settings(env: Record<string, string>): Promise<{ excludes: Buffer; ignoreCase: boolean; author: Identity }> {
    const { bytes } = await this.git(["config", "--list", "-z"]);
    const config = new Map(splitAtNul(bytes.toString()).map((entry) => entry.split("\n", 2) as [string, string]));
    const home = env.HOME ?? "";
    const globalExcludes =
      config.get("core.excludesfile")?.replace(/^~(?=\/)/, () => home) ??
      join(env.XDG_CONFIG_HOME || join(home, ".config"), "git", "ignore");
    const lists = [resolve(this.root, globalExcludes), join(this.commonDir, "info", "exclude")];
    const contents = await Promise.all(lists.map(readIfThere));
    const [name, email] = [config.get("user.name"), config.get("user.email")];
    return {
      excludes: Buffer.concat(contents.flatMap((content) => [content, Buffer.from("\n")])),
      ignoreCase: config.get("core.ignorecase") === "true",
      author: name && email ? { name, email } : BROOD_IDENTITY,
    };
  }
}

export async function checkGit(programs: Programs, cwd: string): Promise<void> {
  const { raw } = await programs.git(["version"], { cwd }).catch((error: unknown) => {
    throw codeOf(error) === "ENOENT" ? new UsageError("Isolation needs git, and there is none on the PATH.") : error;
  });
  const [major = 0, minor = 0] = (raw.match(/\d+/g) ?? []).map(Number);
  if (major < OLDEST_GIT.major || (major === OLDEST_GIT.major && minor < OLDEST_GIT.minor)) {
    throw new UsageError(`Isolation needs git ${OLDEST_GIT.major}.${OLDEST_GIT.minor} or later, and this is ${raw}.`);
  }
}

async function checkNewBranch(repository: Repository, name: string): Promise<void> {
  const checked = await repository.git(["check-ref-format", "--branch", name], { accept: [1, FATAL] });
  // git expands names such as `@{-1}`.
  if (checked.code !== 0 || checked.bytes.toString().trim() !== name || name === "@") {
    throw new UsageError(`"${name}" is not a valid name for a branch.`);
  }
  const { bytes } = await repository.git(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]);
  const current = await repository.git(["branch", "--show-current"]);
  const taken = `${bytes.toString()}${current.bytes.toString()}`
    .split("\n")
    .find((other) => other !== "" && (`${name}/`.startsWith(`${other}/`) || other.startsWith(`${name}/`)));
  if (taken !== undefined) throw new UsageError(`The branch ${taken} exists already. Give --branch another name.`);
}

/** Throws a `UsageError` unless agents can be isolated in `cwd`, and `newBranch` can be made. */
export function checkRepository(cwd: string, newBranch?: string): Promise<void> {
  return withPrograms(shellEnvironment(process.env), async (programs) => {
    await checkGit(programs, cwd);
    const repository = await Repository.find(programs, cwd);
    if (await repository.ignoresRunFolder())
      throw new UsageError(`${repository.root} ignores ${cwd}, so no work could be merged. Run \`git init\` there.`);
    if (newBranch !== undefined) await checkNewBranch(repository, newBranch);
  });
}
