import type { SyntaxNode } from "unbash";
import { messageOf } from "../../base/errors.js";
import { Doubt } from "./doubt.js";
import type { Footprint } from "./ledger.js";
import { LineWalker } from "./line-walker.js";
import type { Part } from "./part.js";
import { Probe } from "./probe.js";
import { Scan } from "./scan.js";

/** What a command line would do. Its own reads, writes and doubts are those of the parts and the frame together. */
export interface ShellEffects extends Footprint {
  line: string;
  parts: Part[];
  /** The effects of redirections and of the syntax between the parts. */
  frame: Footprint;
  /** The folders that each command and redirection may be in, if the frame has no doubts. */
  foldersOf: ReadonlyMap<SyntaxNode, readonly string[]>;
  scan: Scan;
  probe: Probe;
  /** It is fully understood, and writes nothing. */
  readOnly: boolean;
}

export async function shellEffects(line: string, cwd: string, sandboxed = false): Promise<ShellEffects> {
  // Loaded on first use, as many runs never judge a command.
  const parser = await import("unbash");
  let script: SyntaxNode | undefined;
  const parse = (): SyntaxNode => (script ??= parser.parse(line));
  const scan = new Scan(line, parse, parser);
  const ripgrep = /\brg\b/.test(line) ? await import("@vscode/ripgrep").catch(() => undefined) : undefined;
  const probe = new Probe(cwd, sandboxed, ripgrep?.rgPath);
  const walker = new LineWalker(parser, probe);
  const { frame, foldersOf } = walker;
  if (scan.blindSpot) frame.doubts.push(scan.blindSpot);
  if (scan.evaluates) frame.doubts.push("it evaluates an expression, which can run commands");
  try {
    walker.walk(parse(), [{ folder: cwd, variables: new Map() }]);
  } catch (error) {
    frame.doubts.push(error instanceof Doubt ? error.message : `it could not be parsed (${messageOf(error)})`);
  }
  const { parts } = walker;
  for (const part of parts) part.end = endOf(part, line);
  const pieces = [frame, ...parts];
  const reads = pieces.flatMap((piece) => piece.reads);
  const writes = pieces.flatMap((piece) => piece.writes);
  const doubts = pieces.flatMap((piece) => piece.doubts);
  return {
    line,
    parts,
    frame,
    foldersOf,
    scan,
    probe,
    reads,
    writes,
    doubts,
    readOnly: doubts.length + writes.length === 0,
  };
}

/** Inside backticks, positions may count in a text of their own. */
function endOf({ node, invocation }: Part, line: string): number | undefined {
  const last = node.args.at(-1);
  const isDirect = !invocation.xargsWords && invocation.name !== "xargs";
  return last &&
    isDirect &&
    line.slice(last.pos, last.end) === last.text &&
    !/`/.test(line.slice(0, last.pos).replace(/'[^']*'|\\./g, ""))
    ? last.end
    : undefined;
}

/** Whether the line changes nothing, for callers that know no folder: it is read as if in an empty one. */
export async function isReadOnlyLine(line: string): Promise<boolean> {
  return (await shellEffects(line, "/nonexistent")).readOnly;
}
