import { join } from "node:path";
import { Doubt, quote } from "./doubt.js";
import type { Probe } from "./probe.js";
import { type GitView } from "./usage.js";

/** Options that would keep git from printing each name plainly, from the repository's root. */
const HIDES_NAMES = /^(-s|--(name-only|name-status|check|no-patch|quiet|graph|relative|color|exit-code)(=.*)?)$/s;
const CHANGE = /^\n?([ADMTUX]+|[RC]\d+)$/;
const SURELY_A_COMMIT = /^(HEAD|@)([~^]\d*)*$/;

export function pathspecWithout(name: string): string {
  return `:(top,literal,exclude)${name}`;
}

/** The files whose changes the command would print, from the repository's root. */
export async function namesShown(
  { folder, words }: GitView,
  without: readonly string[],
  probe: Probe,
): Promise<string[]> {
  const [subcommand = "", ...rest] = words.filter((word) => !HIDES_NAMES.test(word));
  const [start, args] = subcommand === "stash" ? [["stash", "show", "-u"], rest.slice(1)] : [[subcommand], rest];
  const brief = subcommand === "log" || subcommand === "show" ? ["--format="] : [];
  const listing = [...start, ...brief, "--name-status", "-z", "--no-relative", ...args, ...without];
  const pieces = (await probe.gitLater(folder, listing)).split("\0");
  // A name follows the letters of its change, or a renamed file's old name. A message may come before those, in the same piece.
  const isName = (piece: string, at: number): boolean =>
    !CHANGE.test(piece) && (/[A-Z]\d*$/.test(pieces[at - 1] ?? "") || /[RC]\d+$/.test(pieces[at - 2] ?? ""));
  return [...new Set(pieces.filter((piece, at) => piece && isName(piece, at)))];
}

/** Throws `Doubt` if the command names a file's or a folder's content by its id, since that tells no path. */
export async function requireCommits({ folder, words, objects }: GitView, probe: Probe): Promise<void> {
  const revisions = objects
    .flatMap((object) => object.replace(/:.*/s, "").split(/\.\.\.?/))
    .map((name) => name.replace(/^\^|\^[!@]$/g, ""));
  const doubtful = revisions.filter((name) => name && !SURELY_A_COMMIT.test(name)).map((name) => `${name}^{}`);
  const compared = words[0] === "diff" ? objects.filter((object) => /^[^:]+:/.test(object)) : [];
  if (doubtful.length + compared.length === 0) return;
  const types = (
    await probe.gitLater(folder, ["cat-file", "--batch-check=%(objecttype)"], [...doubtful, ...compared, ""].join("\n"))
  ).split("\n");
  const index = types.findIndex(
    (type, at) => type === "tree" || type.endsWith(" ambiguous") || (type === "blob" && at < doubtful.length),
  );
  if (index >= 0 || objects.some((object) => object.includes("\n"))) {
    throw new Doubt(`${quote(objects.join(" "))} does not say which files it shows (write REVISION:path)`);
  }
}

/** Every version of one file that the command could reach, as patches. */
export async function versionsOf(name: string, { folder, objects }: GitView, probe: Probe): Promise<string> {
  const only = ["--text", "--no-ext-diff", "--no-textconv", "-U100000", "--", `:(top,literal)${name}`];
  const starts = objects
    .flatMap((object) => object.replace(/:.*/s, "").split(/\.\.\.?/))
    .filter((start) => /^\w/.test(start));
  const log = ["log", "--ignore-missing", "--all", "--reflog", "--full-history", "-m", "-p", "--format=", ...starts];
  return (
    (await probe.gitLater(folder, [...log, ...only])) + (await probe.gitLater(folder, ["diff", "--cached", ...only]))
  );
}

/** The files of the index and beside it, and with `ever` those of all commits too, by their full paths. */
export async function namesKnown(root: string, probe: Probe, ever = false): Promise<string[]> {
  const now = await probe.gitLater(root, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  return pathsIn(root, now, ever ? await namesCommitted(root, probe) : "");
}

/** The files of which git's objects hold some version, by their full paths. */
export async function namesStored(root: string, probe: Probe): Promise<string[]> {
  return pathsIn(root, await probe.gitLater(root, ["ls-files", "-z"]), await namesCommitted(root, probe));
}

function pathsIn(root: string, ...lists: string[]): string[] {
  return [...new Set(lists.join("\0").split("\0"))].filter(Boolean).map((name) => join(root, name));
}

/** A long history takes seconds to read, and copies of a repository share theirs. */
let lastListed: { tips: string; names: Promise<string> } | undefined;

async function namesCommitted(root: string, probe: Probe): Promise<string> {
  const tips = await probe.gitLater(root, ["rev-list", "--no-walk", "--all", "--reflog"]);
  if (lastListed?.tips !== tips) {
    const listing = probe.gitLater(root, [
      "log",
      "--all",
      "--reflog",
      "-m",
      "--no-renames",
      "--name-only",
      "-z",
      "--format=",
    ]);
    lastListed = { tips, names: listing.then((names) => [...new Set(names.split("\0"))].join("\0")) };
  }
  return lastListed.names;
}
