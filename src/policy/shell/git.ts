import { relative, resolve } from "node:path";
import { entryAt, isInside, locate, realPath } from "../paths.js";
import { Doubt, quote } from "./doubt.js";
import { GIT_CHANGES, isIndexStale } from "./git-changes.js";
import { pathspecWithout } from "./history.js";
import { listOf } from "./lists.js";
import { hasAny, type ParsedArguments, parseArguments } from "./options.js";
import { repositoryRoot } from "./probe.js";
import { searched } from "./searches.js";
import {
  type Argument,
  type Describe,
  type GitView,
  type Read,
  type Setting,
  textsOf,
  type Usage,
  type Value,
} from "./usage.js";

const DIFF_OPTIONS = `-R -W -b -p -s -u -w -z -B? -C? -M? -U? -G= -S= --abbrev --cached --check --color --color-moved
  --color-words --compact-summary --diff-filter= --dirstat --exit-code --find-renames --function-context --histogram
  --ignore-all-space --ignore-blank-lines --ignore-space-at-eol --ignore-space-change --merge-base --minimal --name-only
  --name-status --no-color --no-ext-diff --no-patch --no-prefix --no-renames --numstat --patch --patience --quiet --raw
  --relative --shortstat --staged --stat --summary --unified --word-diff`;
const LOG_OPTIONS = `${DIFF_OPTIONS} -# -E -i -n= --abbrev-commit --after= --all --author= --before= --branches --count
  --date= --date-order --decorate --first-parent --follow --format --full-history --graph --grep= --left-right
  --max-count= --merges --no-decorate --no-merges --oneline --pretty --remotes --reverse --since= --skip= --tags
  --topo-order --until=`;
const GREP_OPTIONS = `-# -E -F -H -I -L -P -W -c -h -i -l -n -o -p -q -v -w -z -A= -B= -C= -e= --and --break --color
  --count --extended-regexp --files-with-matches --fixed-strings --heading --ignore-case --line-number --name-only --not
  --or --perl-regexp --word-regexp`;
const PATCH_OPTIONS = "-G -S -U -W -p -u --check --color-words --function-context --patch --unified --word-diff".split(
  " ",
);
const SUMMARY_OPTIONS = "-s --name-only --name-status --no-patch --numstat --quiet --raw --shortstat --stat".split(" ");
const REF_OPTIONS = "-l --contains --format= --list --merged --no-merged --points-at= --sort=";

/** The options of each subcommand that only reads. */
const SUBCOMMANDS = new Map([
  ["blame", "-e -l -s -w -L= --date= --line-porcelain --porcelain"],
  ["branch", `${REF_OPTIONS} -a -r -v --all --remotes --show-current`],
  ["cat-file", "-e -p -s -t"],
  ["check-ignore", "-q -v"],
  ["describe", "--abbrev --all --always --dirty --long --match= --tags"],
  ["diff", DIFF_OPTIONS],
  ["for-each-ref", `${REF_OPTIONS} --count=`],
  ["grep", GREP_OPTIONS],
  ["log", LOG_OPTIONS],
  [
    "ls-files",
    "-c -d -i -m -o -s -u -z --cached --deleted --eol --error-unmatch --exclude-standard --ignored --modified --others --stage",
  ],
  ["ls-tree", "-d -l -r -t --name-only"],
  ["merge-base", "--is-ancestor"],
  ["rev-list", LOG_OPTIONS],
  ["rev-parse", "-q --abbrev-ref --git-dir --is-inside-work-tree --short --show-prefix --show-toplevel --verify"],
  ["shortlog", "-e -n -s --all --no-merges --since="],
  ["show", LOG_OPTIONS],
  ["show-ref", "--heads --tags"],
  ["status", "-b -s -z -u? --branch --ignored --porcelain --short --untracked-files"],
  ["tag", `${REF_OPTIONS} -n?`],
]);

/** Whole commands that show no file. */
const LISTINGS =
  /^(stash list|worktree list|submodule status|reflog( show)?( -\d+| -n \d+| --oneline)*|remote( -v| --verbose| get-url [\w.-]+)?|config( --(local|global|show-origin))*( -l| --list| (--get(-all)? )?[a-z]+\.[\w.-]+| --get-regexp [^\s-]\S*)( --show-origin)?)$/;

/** Given a name, these create it unless told to list. */
const CREATE_BY_DEFAULT = new Set(["branch", "tag"]);

export const git: Describe = (args, setting) => {
  const { folder } = setting;
  const [subcommand, ...rest] = args;
  if (subcommand?.text === "--no-pager") return git(rest, setting);
  if (subcommand?.text === "-C" && rest[0]?.text && !rest[0].globbed)
    return gitIn(locate(folder, rest[0].text), rest.slice(1), setting);
  const root = repositoryRoot(realPath(folder));
  const isPlain = args.every(({ text, globbed }) => !globbed && !/\s/.test(text));
  if (isPlain && LISTINGS.test(textsOf(args).join(" "))) {
    return { showsSettings: /^(config|reflog|remote)$/.test(subcommand?.text ?? "") ? folder : undefined };
  }
  if (subcommand?.text === "stash" && rest[0]?.text === "show") {
    const parsed = parseArguments(rest.slice(1), `${DIFF_OPTIONS} --include-untracked`);
    const view = {
      folder,
      words: textsOf(args),
      objects: [],
      named: [],
      showsChanges: parsed.options.size === 0 || showsChanges("diff", parsed),
    };
    return { views: root ? [{ ...view, root }] : [] };
  }
  const name = subcommand && !subcommand.globbed ? subcommand.text : "";
  const change = GIT_CHANGES.get(name);
  if (change) return change(rest, setting);
  const options = SUBCOMMANDS.get(name);
  if (options === undefined) throw new Doubt(`${quote(`git ${name}`)} is not known to be harmless`);
  const parsed = parseArguments(rest, options);
  if (
    CREATE_BY_DEFAULT.has(name) &&
    parsed.operands.length > 0 &&
    !hasAny(parsed, "-l", "--list", "--contains", "--merged")
  ) {
    throw new Doubt(`${quote(`git ${name}`)} with a name creates one`);
  }

  const reads =
    name === "grep"
      ? grepped(searched(parsed), setting)
      : parsed.operands.map(({ text }): Read => {
          const path = pathNamedBy(text, root ?? folder);
          // Outside the repository, `git diff` compares whole folders, tracked or not.
          return { path, reach: root && isInside(root, realPath(locate(folder, path))) ? "path" : "tree" };
        });
  if (root === undefined) return { reads };
  const leaveOut = (paths: readonly string[]): string[] => paths.map((path) => pathspecWithout(relative(root, path)));
  const usage = { reads, prints: printedBy(name, rest, parsed, root, setting) };
  if (name === "grep") return { ...usage, leaveOut };
  if (!/^(blame|cat-file|diff|log|show)$/.test(name)) return usage;

  const words = textsOf(args);
  const operands = textsOf(parsed.operands);
  const pathCount = words.includes("--") ? words.length - words.indexOf("--") - 1 : 0;
  const objects = operands.slice(0, operands.length - pathCount).filter((operand) => !operand.startsWith(":"));
  const files = objects.filter((object) => object.includes(":"));
  const showsOnlyFiles = files.length > 0 && (name === "diff" || files.length === objects.length);
  const view: GitView = {
    folder,
    root,
    words,
    objects,
    named: reads.map(({ path }) => resolve(realPath(folder), path)),
    showsChanges: !showsOnlyFiles && showsChanges(name, parsed),
  };
  // With `--follow`, git takes only one path.
  const takesExclusions =
    view.showsChanges && !hasAny(parsed, "--follow") && reads.every(({ reach }) => reach === "path");
  return { ...usage, views: [view], leaveOut: takesExclusions ? leaveOut : undefined };
};

/** A search for text tells what files hold too, guess by guess. */
function showsChanges(name: string, parsed: ParsedArguments): boolean {
  if (name === "blame" || name === "cat-file") return false;
  const asksForPatch = hasAny(parsed, ...PATCH_OPTIONS);
  if (asksForPatch && hasAny(parsed, "-s")) throw new Doubt("it asks both for changes and for none");
  return asksForPatch || (name !== "log" && !hasAny(parsed, ...SUMMARY_OPTIONS));
}

function gitIn(folder: string, args: readonly Argument[], setting: Setting): Usage {
  const { reads = [], writes = [], ...rest } = git(args, { ...setting, folder });
  return {
    ...rest,
    reads: [{ path: folder, reach: "path" }, ...reads.map((read) => ({ ...read, path: locate(folder, read.path) }))],
    writes: writes.map((path) => locate(folder, path)),
  };
}

function printedBy(
  name: string,
  args: readonly Argument[],
  parsed: ParsedArguments,
  root: string,
  setting: Setting,
): Value | undefined {
  const words = textsOf(args);
  if (name === "rev-parse") return words.join(" ") === "--show-toplevel" ? { kind: "text", text: root } : undefined;
  const listsNames =
    (name === "ls-files" && !hasAny(parsed, "-s", "-u", "--stage", "--eol")) ||
    (name === "diff" && hasAny(parsed, "--name-only")) ||
    (name === "grep" &&
      hasAny(parsed, "-l", "-L", "--files-with-matches", "--name-only") &&
      !hasAny(parsed, "--color"));
  if (!listsNames) return undefined;
  const list = (command: string[]): string[] => setting.probe.gitNames(setting.folder, command);
  const all = [
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
    ...(name === "diff" ? ["--full-name", ":/"] : []),
  ];
  const earlier = { ...setting, written: [...setting.written] };
  return listOf(() => [...list([name, "-z", ...words]), ...(isIndexStale(earlier) ? list(all) : [])], setting);
}

function grepped(operands: readonly Argument[], { folder, probe }: Setting): Read[] {
  const paths = operands.map(({ text }) => {
    if (/^(:[!^]|[^:/].*\*|\*)/.test(text) && !text.includes("..")) return ".";
    if (/^:|[*?[]/.test(text) || !entryAt(locate(folder, text))) throw new Doubt(`${quote(text)} is not a plain path`);
    return text;
  });
  return (paths.length > 0 ? paths : ["."]).map((path) => ({
    path,
    reach: "tree",
    picked: () => probe.gitNames(locate(folder, path), ["ls-files", "-z"]),
  }));
}

/** A revision passes for a file that does not exist, which is harmless. `REVISION:path` starts at the root. */
function pathNamedBy(operand: string, root: string): string {
  if (/^:([!^]|\(exclude\))/.test(operand)) return ".";
  const [revision, path, ...more] = operand.split(":");
  if (path === undefined) return operand;
  if (!revision || more.length > 0 || /^\.?\.?\//.test(revision))
    throw new Doubt(`${quote(operand)} is not a plain path`);
  return /^\.\.?\//.test(path) ? path : locate(root, path);
}
