import { readFileSync } from "node:fs";
import { entryAt, isInside, locate, realPath } from "../paths.js";
import { isConfigPath } from "../secrets.js";
import { Doubt, quote } from "./doubt.js";
import { hasAny, parseArguments, valuesOf } from "./options.js";
import { repositoryRoot } from "./probe.js";
import { ANY, type Argument, type Describe, reading, type Setting, textsOf } from "./usage.js";
import { transfers } from "./writers.js";

const WHOLE_REPOSITORY = [":/"];

/** The files that a git command lists from the repository's root. There is always one, so that the command counts as a change. */
function listed(args: readonly string[], { folder, probe }: Setting): string[] {
  const root = repositoryRoot(realPath(folder)) ?? folder;
  const paths = probe.gitNames(folder, args).map((name) => locate(root, name));
  // Its secrets are masked by their values, which would change.
  const settings = args[0] === "ls-files" ? undefined : paths.find(isConfigPath);
  if (settings) throw new Doubt(`it would replace ${quote(settings)}, which may hold secrets`);
  return [ANY, ...paths];
}

/** Whether an earlier part of the line may have changed which files git tracks. Every subcommand here writes to `ANY`. */
export function isIndexStale({ written }: Setting): boolean {
  const isStale = written.some((path) => path.endsWith(ANY));
  if (isStale && written.some((path) => path.endsWith("ignore")))
    throw new Doubt("an earlier part changes what git ignores");
  return isStale;
}

/** The files among `paths` that an earlier part may have made git track. */
function newlyTracked(paths: readonly string[], setting: Setting): string[] {
  return isIndexStale(setting) ? untracked(["--exclude-standard"], paths, setting) : [];
}

/** The tracked files among `paths` that differ from the index or from `revision`. */
function differing(revision: string, paths: readonly string[], setting: Setting): string[] {
  const diff = ["diff", "-z", "--name-only", "--no-renames", "--no-relative"];
  return [
    ...listed([...diff, "--", ...paths], setting),
    ...listed([...diff, revision, "--", ...paths], setting),
    ...newlyTracked(paths, setting),
  ];
}

function untracked(options: readonly string[], paths: readonly string[], setting: Setting): string[] {
  return listed(["ls-files", "-z", "--full-name", "--others", ...options, "--", ...paths], setting);
}

function plainRevision(revision: string): string {
  if (!/^\w[\w./~^@{}-]*$/.test(revision)) throw new Doubt(`${quote(revision)} is not a plain revision`);
  return revision;
}

/** Splits `[REVISION] [--] PATH…`. Without the dashes, a word is a path only if it cannot be a branch. */
function revisionAndPaths(args: readonly Argument[], options: string, setting: Setting): [string, string[]] {
  const dashes = args.findIndex(({ text }) => text === "--");
  const before = textsOf(parseArguments(dashes < 0 ? args : args.slice(0, dashes), options).operands);
  if (dashes >= 0 && before.length <= 1) return [plainRevision(before[0] ?? "HEAD"), textsOf(args.slice(dashes + 1))];
  const [revision, paths] = before[0] === "HEAD" ? ["HEAD", before.slice(1)] : [undefined, before];
  const isPath = (path: string): boolean =>
    entryAt(locate(setting.folder, path)) !== undefined &&
    !setting.probe.git(setting.folder, ["rev-parse", "-q", "--verify", path]);
  if (dashes >= 0 || !paths.every(isPath)) throw new Doubt("it may change the branch (put `--` before paths)");
  return [revision ?? "HEAD", paths];
}

const add: Describe = (args, setting) => {
  const parsed = parseArguments(args, "-A -N -u -v --all --intent-to-add --update");
  const paths = parsed.operands.length > 0 ? textsOf(parsed.operands) : WHOLE_REPOSITORY;
  // A secret must not become part of the user's next commit.
  const added = hasAny(parsed, "-u", "--update") ? [] : untracked(["--exclude-standard"], paths, setting);
  return { reads: added.map((path) => ({ path, reach: "path" })), writes: [ANY] };
};

const checkout: Describe = (args, setting) => {
  const [revision, paths] = revisionAndPaths(args, "-q --ours --theirs", setting);
  if (paths.length === 0) throw new Doubt("it changes the branch");
  return { writes: differing(revision, paths, setting) };
};

const restore: Describe = (args, setting) => {
  const parsed = parseArguments(args, "-S -W -q -s= --ours --source= --staged --theirs --worktree");
  if (hasAny(parsed, "-S", "--staged") && !hasAny(parsed, "-W", "--worktree")) return { writes: [ANY] };
  const revision = plainRevision(valuesOf(parsed, "-s", "--source").join(" ") || "HEAD");
  return { writes: differing(revision, textsOf(parsed.operands), setting) };
};

const reset: Describe = (args, setting) => {
  const [revision] = revisionAndPaths(args, "-q --hard", setting);
  if (revision !== "HEAD") throw new Doubt("it moves the branch");
  const isHard = args.some(({ text }) => text === "--hard");
  return isHard ? { writes: differing("HEAD", WHOLE_REPOSITORY, setting), rewinds: true } : { writes: [ANY] };
};

const rm: Describe = (args, setting) => {
  const parsed = parseArguments(args, "-f -q -r --cached --force --ignore-unmatch --quiet");
  const paths = textsOf(parsed.operands);
  return {
    writes: hasAny(parsed, "--cached")
      ? [ANY]
      : [...listed(["ls-files", "-z", "--full-name", "--", ...paths], setting), ...newlyTracked(paths, setting)],
  };
};

const clean: Describe = (args, setting) => {
  const parsed = parseArguments(args, "-X -d -f -n -q -x --dry-run --force");
  if (hasAny(parsed, "-n", "--dry-run")) return { reads: reading(parsed.operands) };
  if (setting.written.some((path) => path.endsWith("ignore")))
    throw new Doubt("an earlier part changes what git ignores");
  const which = hasAny(parsed, "-X")
    ? ["--ignored", "--exclude-standard"]
    : hasAny(parsed, "-x")
      ? []
      : ["--exclude-standard"];
  // `--directory` would list a folder for the sake of its ignored files, which stay.
  const brief = hasAny(parsed, "-x") ? ["--directory"] : [];
  return {
    writes: untracked(
      [...which, ...brief, ...(isIndexStale(setting) ? ["--cached"] : [])],
      textsOf(parsed.operands),
      setting,
    ),
    rewinds: parsed.operands.length === 0 || hasAny(parsed, "-x", "-X"),
  };
};

const stash: Describe = (args, setting) => {
  const isNamed = /^[a-z]+$/.test(args[0]?.text ?? "");
  const [action, rest] = isNamed ? [args[0]?.text, args.slice(1)] : ["push", args];
  if (action === "push") {
    const parsed = parseArguments(rest, "-q -u -m= --include-untracked --message= --quiet");
    const paths = parsed.operands.length > 0 ? textsOf(parsed.operands) : WHOLE_REPOSITORY;
    const others = hasAny(parsed, "-u", "--include-untracked") ? untracked(["--exclude-standard"], paths, setting) : [];
    return { writes: [...differing("HEAD", paths, setting), ...others], rewinds: true };
  }
  if (action !== "pop" && action !== "apply")
    throw new Doubt(`${quote(`git stash ${action}`)} is not known to be harmless`);
  const entries = textsOf(parseArguments(rest, "-q --quiet").operands).map(plainRevision);
  return {
    writes: listed(["stash", "show", "-z", "-u", "--name-only", "--no-renames", ...entries], setting),
    rewinds: true,
  };
};

const apply: Describe = (args, setting) => {
  const { folder, input, written, probe } = setting;
  const parsed = parseArguments(
    args,
    "-R -v -p= --check --ignore-whitespace --recount --reverse --stat --unidiff-zero --whitespace=",
  );
  const [file, ...others] = textsOf(parsed.operands)
    .filter((path) => path !== "-")
    .map((path) => locate(folder, path));
  if (hasAny(parsed, "--stat") && parsed.options.size === 1) return { reads: reading(parsed.operands) };
  const isReady = file && entryAt(file)?.isFile() && !written.some((path) => isInside(path, realPath(file)));
  const patch = isReady ? readFileSync(file, "utf8") : !file && input?.kind === "text" ? input.text : undefined;
  if (patch === undefined || others.length > 0) throw new Doubt("its patch is not known until it runs");
  if (/^((rename|copy) |(new (file )?mode|index \S+) 1[26]0000)/m.test(patch))
    throw new Doubt("its patch renames files or makes links");
  const options = [
    ...valuesOf(parsed, "-p").map((depth) => `-p${depth}`),
    ...(hasAny(parsed, "--recount") ? ["--recount"] : []),
  ];
  const root = repositoryRoot(realPath(folder));
  if (root !== realPath(folder)) throw new Doubt("it is not run at the top of a repository");
  // The old name and the new may differ.
  const rows = [[], ["-R"]].flatMap((way) =>
    probe.git(folder, ["apply", "-z", "--numstat", ...way, ...options], patch).split("\0"),
  );
  const paths = rows.filter(Boolean).map((row) => row.replace(/^\S+\t\S+\t/, ""));
  const reads = reading([...parsed.operands, ...paths.map((text) => ({ text }))]);
  return { reads, writes: hasAny(parsed, "--check", "--stat") ? [] : [ANY, ...paths] };
};

/** The subcommands that change files or the index, but no commit and no branch. */
export const GIT_CHANGES = new Map<string, Describe>(
  Object.entries({ add, apply, checkout, clean, mv: transfers("-f -k -v", true), reset, restore, rm, stash }),
);
