import { structuredPatch } from "diff";
import { sharedEnds } from "./lists.js";

/** The time that a diff takes grows with the square of this. */
const MAX_CHANGED_LINES = 1000;

export function linesIn(text: string): string[] {
  return text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/);
}

/** One hunk, from the first line that differs to the last. */
function roughHunk(
  old: string[],
  fresh: string[],
): { oldStart: number; oldLines: number; newStart: number; newLines: number; lines: string[] } {
  const [head, tail] = sharedEnds(old, fresh);
  const [removed, added] = [old.slice(head, old.length - tail), fresh.slice(head, fresh.length - tail)];
  const lines = [...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`)];
  return { oldStart: head + 1, oldLines: removed.length, newStart: head + 1, newLines: added.length, lines };
}

/** The lines of a unified diff. `isWhole` says that the texts are whole files, so that line numbers mean something. */
export function diffOf(before: string, after: string, isWhole: boolean, context = 3): string[] {
  const [old, fresh] = [linesIn(before), linesIn(after)];
  const joined = (lines: string[]): string => lines.map((line) => `${line}\n`).join("");
  const patch = structuredPatch("", "", joined(old), joined(fresh), "", "", {
    context,
    maxEditLength: MAX_CHANGED_LINES,
  });
  const hunks = patch?.hunks ?? [roughHunk(old, fresh)];
  const lines = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines: changes }, index) =>
    isWhole
      ? [`@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`, ...changes]
      : [...(index > 0 ? ["@@"] : []), ...changes],
  );
  return lines.length > 0 ? lines : ["@@ the same, but perhaps for line endings"];
}
