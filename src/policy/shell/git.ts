import { dirname, join } from "node:path";
import { entryAt, isInside, locate, realPath } from "../paths.js";
import { hasAny, parseArguments } from "./options.js";
import { searched } from "./readers.js";
import { type Argument, type Describe, Doubt, quote, type Read } from "./usage.js";

const DIFF_OPTIONS = `-b -p -s -u -w -z -M? -U? --cached --check --color --diff-filter= --exit-code --find-renames
  --ignore-all-space --merge-base --name-only --name-status --no-color --no-ext-diff --no-patch --no-renames --numstat
  --patch --quiet --raw --shortstat --staged --stat --summary --unified --word-diff`;
const LOG_OPTIONS = `${DIFF_OPTIONS} -# -i -n= -G= -S= --abbrev-commit --after= --all --author= --before= --count --date=
  --decorate --first-parent --follow --format --graph --grep= --left-right --max-count= --merges --no-merges --oneline
  --pretty --reverse --since= --skip= --until=`;
const GREP_OPTIONS = `-# -E -F -H -I -L -P -W -c -h -i -l -n -o -p -q -v -w -A= -B= -C= -e= --break --color --count
  --extended-regexp --files-with-matches --fixed-strings --heading --ignore-case --line-number --name-only --word-regexp`;

/** The options of each subcommand that only reads. */
const SUBCOMMANDS = new Map([
  ["blame", "-e -l -s -w -L= --date= --line-porcelain --porcelain"],
  ["branch", "-a -r -v --all --list --remotes --show-current --sort="],
  ["describe", "--abbrev --always --long --tags"],
  ["diff", DIFF_OPTIONS],
  ["grep", GREP_OPTIONS],
  ["log", LOG_OPTIONS],
  ["ls-files", "-c -d -m -o -s -z --cached --deleted --exclude-standard --modified --others --stage"],
  ["ls-tree", "-d -l -r -t --name-only"],
  ["merge-base", "--is-ancestor"],
  ["rev-list", LOG_OPTIONS],
  ["rev-parse", "-q --abbrev-ref --git-dir --is-inside-work-tree --short --show-prefix --show-toplevel --verify"],
  ["shortlog", "-e -n -s --all --no-merges --since="],
  ["show", LOG_OPTIONS],
  ["status", "-b -s -z -u? --branch --ignored --porcelain --short --untracked-files"],
  ["tag", "-l --list --sort="],
]);

/** Given a name, these create it unless told to list. */
const CREATE_BY_DEFAULT = new Set(["branch", "tag"]);

export const git: Describe = (args, setting) => {
  const { folder } = setting;
  const [subcommand, ...rest] = args;
  if (subcommand?.text === "--no-pager") return git(rest, setting);
  if (subcommand?.text === "-C" && rest[0]?.text && !rest[0].globbed) {
    const inner = locate(folder, rest[0].text);
    const { reads = [] } = git(rest.slice(1), { ...setting, folder: inner });
    return {
      reads: [{ path: inner, reach: "path" }, ...reads.map((read) => ({ ...read, path: locate(inner, read.path) }))],
    };
  }
  const name = subcommand && !subcommand.globbed ? subcommand.text : "";
  const options = SUBCOMMANDS.get(name);
  if (options === undefined) throw new Doubt(`${quote(`git ${name}`)} is not known to be harmless`);
  const parsed = parseArguments(rest, options);
  if (CREATE_BY_DEFAULT.has(name) && parsed.operands.length > 0 && !hasAny(parsed, "-l", "--list")) {
    throw new Doubt(`${quote(`git ${name}`)} with a name creates one`);
  }

  const root = repositoryRoot(realPath(folder));
  if (name === "grep") return { reads: grepped(searched(parsed), folder) };
  const reads = parsed.operands.map(({ text }): Read => {
    const path = pathNamedBy(text, root ?? folder);
    // Outside the repository, `git diff` compares whole folders, tracked or not.
    return { path, reach: root && isInside(root, realPath(locate(folder, path))) ? "path" : "tree" };
  });
  return { reads };
};

function grepped(operands: readonly Argument[], folder: string): Read[] {
  const paths = operands.map(({ text }) => {
    if (/^[^:/]/.test(text) && text.includes("*") && !text.includes("..")) return ".";
    if (/^:|[*?[]/.test(text) || !entryAt(locate(folder, text))) throw new Doubt(`${quote(text)} is not a plain path`);
    return text;
  });
  return (paths.length > 0 ? paths : ["."]).map((path) => ({ path, reach: "tracked" }));
}

/** A revision passes for a file that does not exist, which is harmless. `REVISION:path` starts at the root. */
function pathNamedBy(operand: string, root: string): string {
  const [revision, path, ...more] = operand.split(":");
  if (path === undefined) return operand;
  if (!revision || more.length > 0 || /^\.?\.?\//.test(revision))
    throw new Doubt(`${quote(operand)} is not a plain path`);
  return /^\.\.?\//.test(path) ? path : locate(root, path);
}

function repositoryRoot(folder: string): string | undefined {
  if (entryAt(join(folder, ".git"))) return folder;
  // Git would take the folder for a bare repository, whose settings can run programs and are not protected.
  if (entryAt(join(folder, "HEAD"))?.isDirectory() === false) throw new Doubt(`${folder} looks like a bare repository`);
  return folder === "/" ? undefined : repositoryRoot(dirname(folder));
}
