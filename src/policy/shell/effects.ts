import { messageOf } from "../../base/errors.js";
import { LineWalker } from "./line-walker.js";
import type { Read } from "./usage.js";

/** What a command line would do. Paths are absolute, with links not yet followed. */
export interface ShellEffects {
  /** Every simple command, however deeply nested, as its words were written. */
  runs: string[][];
  reads: Read[];
  writes: string[];
  /** Why the line may do more than is listed here, a clause each. Empty if it is fully understood. */
  doubts: string[];
  /** It is fully understood, and writes nothing. */
  readOnly: boolean;
}

/** Parsers disagree on what these characters mean. */
const CONTROL_CHARACTER = /[^\P{Cc}\t\n]/u;

export async function shellEffects(line: string, cwd: string): Promise<ShellEffects> {
  // Loaded on first use, as many runs never judge a command.
  const { parse, forEachChild } = await import("unbash");
  const walker = new LineWalker(cwd, forEachChild);
  const { runs, reads, writes, doubts } = walker;
  if (CONTROL_CHARACTER.test(line)) doubts.push("it holds a control character");
  try {
    walker.walk(parse(line), [cwd], false);
  } catch (error) {
    doubts.push(`it could not be parsed (${messageOf(error)})`);
  }
  return { runs, reads, writes, doubts, readOnly: doubts.length + writes.length === 0 };
}

/** Whether the line changes nothing, for callers that know no folder: it is read as if in an empty one. */
export async function isReadOnlyLine(line: string): Promise<boolean> {
  return (await shellEffects(line, "/nonexistent")).readOnly;
}
