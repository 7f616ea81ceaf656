import { readdirSync } from "node:fs";
import { entryAt, locate } from "../paths.js";
import { matchesPieces } from "../wildcard.js";
import { Doubt } from "./doubt.js";

/** Stands for an unquoted `*` in a pattern. No file name can hold it. */
export const STAR = "\0";

const MAX_MATCHES = 2000;

/** What bash, with its default options, expands the pattern to. Empty if nothing matches. */
export function expandGlob(pattern: string, folder: string, maxMatches = MAX_MATCHES): string[] {
  let prefixes = [""];
  for (const segment of pattern.split("/")) {
    prefixes = prefixes.flatMap((prefix) => {
      const names = segment.includes(STAR) ? matchingNames(segment, locate(folder, prefix)) : [segment];
      return names.map((name) => `${prefix}${name}/`);
    });
    if (prefixes.length > maxMatches) throw new Doubt("a glob matches too many files to check");
  }
  return prefixes.map((prefix) => prefix.slice(0, -1)).filter((path) => entryAt(locate(folder, path)));
}

function matchingNames(segment: string, folder: string): string[] {
  if (!entryAt(`${folder}/`)) return [];
  const names = readdirSync(folder);
  // Before version 5.2, bash lets `.*` match these two.
  const candidates = segment.startsWith(".") ? [".", "..", ...names] : names.filter((name) => !name.startsWith("."));
  const pieces = segment.split(STAR);
  return candidates.filter((name) => matchesPieces(name, pieces));
}
