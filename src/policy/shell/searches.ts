import { basename } from "node:path";
import { locate, realPath } from "../paths.js";
import { Doubt } from "./doubt.js";
import { listOf, namesReached } from "./lists.js";
import { hasAny, type ParsedArguments, parseArguments, valuesOf } from "./options.js";
import {
  type Argument,
  type Describe,
  type Read,
  reading,
  type Setting,
  simpleWildcards,
  textsOf,
  type Value,
} from "./usage.js";

/** With no other options than these, a search prints whole lines of its input and nothing else. */
const FILTER_OPTIONS = `-e= --regexp= -m= --max-count= -F -P -i -v -w -x --fixed-strings --ignore-case --invert-match
  --line-regexp --word-regexp`;
const SEARCH_OPTIONS = `${FILTER_OPTIONS} -A= -B= -C= --after-context= --before-context= --context= -H -a -b -c -l -n -o
  -q -s --byte-offset --count --files-with-matches --files-without-match --line-buffered --line-number --no-filename
  --no-messages --null --only-matching --quiet --text --with-filename`;
const GREP_OPTIONS = `${SEARCH_OPTIONS} -# -E -G -I -L -R -T -Z -h -r -z --binary-files= --color --colour
  --dereference-recursive --extended-regexp --no-group-separator --perl-regexp --recursive --include= --exclude=
  --exclude-dir=`;
/** These choose the files that ripgrep searches. */
const RIPGREP_CHOICES = `-. -u -T= -d= -g= -t= --glob= --hidden --iglob= --max-depth= --no-ignore --no-ignore-vcs --type=
  --type-not=`;
const RIPGREP_OPTIONS = `${SEARCH_OPTIONS} ${RIPGREP_CHOICES} -0 -I -N -S -U -p -M= -r= --case-sensitive --color= --column
  --count-matches --files --heading --json --max-columns= --max-columns-preview --multiline --multiline-dotall
  --no-heading --no-line-number --pcre2 --replace= --smart-case --sort= --stats --trim --type-list --vimgrep`;
const FILTERS = new Set([...FILTER_OPTIONS.replaceAll("=", "").split(/\s+/), "-E"]);

/** The operands after the pattern, if that was given as one. */
export function searched(parsed: ParsedArguments): Argument[] {
  if (hasAny(parsed, "-e", "--regexp", "--files")) return parsed.operands;
  if (parsed.operands[0]?.globbed) throw new Doubt("its pattern is an unquoted glob");
  return parsed.operands.slice(1);
}

function printedBy(parsed: ParsedArguments, reads: readonly Read[], setting: Setting): Value | undefined {
  if (hasAny(parsed, "--json", "--stats", "--color", "--colour", "-p", "--type-list")) return undefined;
  if (hasAny(parsed, "-c", "--count", "--count-matches")) return reads.length === 0 ? { kind: "number" } : undefined;
  if (reads.length === 0) {
    return setting.input?.kind === "names" && [...parsed.options].every((each) => FILTERS.has(each))
      ? setting.input
      : undefined;
  }
  const listsNames = hasAny(parsed, "-l", "-L", "--files", "--files-with-matches", "--files-without-match");
  return listsNames ? listOf(() => namesReached(reads, setting.folder), setting) : undefined;
}

export const grep: Describe = (args, setting) => {
  const parsed = parseArguments(args, GREP_OPTIONS);
  const paths = searched(parsed);
  const followsLinks = hasAny(parsed, "-R", "--dereference-recursive");
  // Beside --exclude, a file that matches no pattern may be searched too.
  const only = hasAny(parsed, "--exclude") ? undefined : simpleWildcards(parsed.values.get("--include"));
  const skipped = parsed.values.get("--exclude-dir");
  const reads =
    followsLinks || hasAny(parsed, "-r", "--recursive")
      ? reading(paths.length > 0 ? paths : [{ text: "." }], "tree").map((read) => ({
          ...read,
          only,
          skipped,
          followsLinks,
        }))
      : reading(paths);
  // `-5` is not among the parsed options, and prints lines of its own.
  const prints = args.some(({ text }) => /^-\d+$/.test(text)) ? undefined : printedBy(parsed, reads, setting);
  const leaveOut = (files: readonly string[]): string[] =>
    files.map((file) => (isInGitFolder(file, reads, setting) ? "--exclude-dir=.git" : `--exclude=${nameAsGlob(file)}`));
  return {
    reads: [...reads, ...reading(parsed.late)],
    prints,
    leaveOut: takesLateOptions(args) ? leaveOut : undefined,
  };
};

export const ripgrep: Describe = (args, setting) => {
  const { folder, input, written, probe } = setting;
  const parsed = parseArguments(args, RIPGREP_OPTIONS);
  const listsNames = hasAny(parsed, "--files");
  const given = textsOf(searched(parsed));
  const paths =
    given.length === 0 && (listsNames || !input || (input.kind === "unknown" && input.isFile)) ? ["."] : given;
  const choices = choicesIn(args, parsed);
  const isStale = written.some((path) => /(ignore|…)$/.test(path));
  const reads = paths.map((path): Read => {
    const picked = (): string[] =>
      probe.ripgrepNames(folder, [...choices, "--", path]).map((name) => name.slice(path.length).replace(/^\/+/, ""));
    return { path, reach: "tree", picked: isStale || locate(folder, path) === "/" ? undefined : picked };
  });
  return {
    reads: listsNames ? reading(paths.map((text) => ({ text }))) : reads,
    prints: printedBy(parsed, reads, setting),
    leaveOut: takesLateOptions(args)
      ? (files) => files.map((file) => `--iglob=!${isInGitFolder(file, reads, setting) ? ".git" : nameAsGlob(file)}`)
      : undefined,
  };
};

function takesLateOptions(args: readonly Argument[]): boolean {
  return !textsOf(args).includes("--");
}

/** Whether the search gets to the file only by entering a `.git`. */
function isInGitFolder(file: string, reads: readonly Read[], { folder }: Setting): boolean {
  return (
    file.includes("/.git/") &&
    !reads.some(({ path, followsLinks }) => followsLinks || `${realPath(locate(folder, path))}/`.includes("/.git/"))
  );
}

function nameAsGlob(path: string): string {
  return basename(path).replace(/[^\w.-]/gu, (character) => (character < "\x80" ? `\\${character}` : "*"));
}

/** The options that choose files, in their order, since a later glob overrides an earlier. */
function choicesIn(args: readonly Argument[], parsed: ParsedArguments): string[] {
  const names = RIPGREP_CHOICES.replaceAll("=", "").split(/\s+/);
  const flags = names.filter((name) => parsed.options.has(name) && valuesOf(parsed, name).length === 0);
  const place = (value: string): number => args.findLastIndex(({ text }) => text.endsWith(value));
  const valued = names
    .flatMap((name) => valuesOf(parsed, name).map((value) => [name, value] as const))
    .sort(([, a], [, b]) => place(a) - place(b));
  return [...flags.map((flag) => (flag === "-u" ? "-uu" : flag)), ...valued.flat()];
}
