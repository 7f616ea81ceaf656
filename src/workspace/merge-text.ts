import { diffArrays } from "diff";

/** Past this many changed lines, finding them takes too long, and the two sides count as a conflict. */
const MAX_EDITS = 20_000;

/** Lines `start` to `end` of the base become `lines`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

function linesOf(content: Buffer): string[] {
  return content.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function hunksOf(base: string[], changed: string[]): Hunk[] | undefined {
  const parts = diffArrays(base, changed, { maxEditLength: MAX_EDITS });
  if (!parts) return undefined;
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of parts) {
    const start = at;
    if (!added) at += value.length;
    if (!added && !removed) continue;
    if (hunks.at(-1)?.end !== start) hunks.push({ start, end: start, lines: [] });
    const hunk = hunks.at(-1) as Hunk;
    hunk.end = at;
    if (added) hunk.lines = value;
  }
  return hunks;
}

/** `base` with the changes of both sides. Undefined if they change the same lines in different ways, or it is no text. */
export function mergeText(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | undefined {
  if ([base, ours, theirs].some((content) => content.includes(0))) return undefined;
  const lines = linesOf(base);
  const [first, second] = [hunksOf(lines, linesOf(ours)), hunksOf(lines, linesOf(theirs))];
  if (!first || !second) return undefined;
  const pieces: string[] = [];
  let last: Hunk | undefined;
  for (const hunk of [...first, ...second].sort((a, b) => a.start - b.start || a.end - b.end)) {
    const text = hunk.lines.join("");
    if (hunk.start === last?.start && hunk.end === last.end) {
      if (text === pieces.at(-1)) continue;
      return undefined;
    }
    // Nothing may follow a last line that has no line break.
    if (last && (hunk.start < last.end || last.lines.at(-1)?.endsWith("\n") === false)) return undefined;
    pieces.push(lines.slice(last?.end ?? 0, hunk.start).join(""), text);
    last = hunk;
  }
  return Buffer.from(pieces.join("") + lines.slice(last?.end ?? 0).join(""), "latin1");
}
