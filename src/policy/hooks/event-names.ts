import { HOOK_EVENTS, type HookEvent } from "./protocol.js";

const MAX_SLIPS = 2;

/** The event that `name` is, or is a misspelling of. */
export function nearestEvent(name: string): HookEvent | undefined {
  const letters = name.toLowerCase().replace(/[^a-z]/g, "");
  let nearest: HookEvent | undefined;
  let least = MAX_SLIPS + 1;
  for (const event of HOOK_EVENTS) {
    const target = event.toLowerCase();
    // A name that was left unfinished, like PreTool, counts as the furthest slip.
    const unfinished = letters.length * 2 > target.length && target.startsWith(letters);
    const slips = Math.min(editDistance(letters, target), unfinished ? MAX_SLIPS : Infinity);
    // Two slips would turn Setup, which is an event of Claude Code's, into Stop.
    if (slips < least && slips * 2 < target.length) [nearest, least] = [event, slips];
  }
  return nearest;
}

function editDistance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let line = 0; line < from.length; line++) {
    const row = [line + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = above[column]! + (from[line] === to[column] ? 0 : 1);
      row.push(Math.min(replace, above[column + 1]! + 1, row[column]! + 1));
    }
    above = row;
  }
  return above[to.length]!;
}
