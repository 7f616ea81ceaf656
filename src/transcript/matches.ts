import { escapePattern } from "../base/text.js";
import type { AgentRecord } from "./agent-records.js";
import { resultText, textOf } from "./block-text.js";
import type { ReplyBlock } from "./content.js";

const CONTEXT_CHARS = 60;
const MAX_MATCH_CHARS = 200;
const USER_PLACES = { prompt: "brief", message: "message", reports: "reports", notice: "notice" } as const;

export type Place =
  | (typeof USER_PLACES)[keyof typeof USER_PLACES]
  | "thinking"
  | "reply"
  | "call"
  | "result"
  | "output"
  | "retry"
  | "small_model"
  | "compaction"
  | "report";

export interface Passage {
  where: Place;
  /** Tells it from the other passages of its record. */
  part: string;
  text: string;
}

export interface Match extends Omit<Passage, "text"> {
  /** Its place among the matches in its passage, from 1. */
  nth: number;
  found: RegExpExecArray;
}

/** A piece of a result that was saved because it was too long for the agent. */
export interface OutputPage {
  page: number;
  pages: number;
  text: string;
  /** How the next page begins, so that a match can run over the break. */
  next: string;
}

export type Excerpt = [before: string, match: string, after: string];

export function literalPattern(text: string, encode: (text: string) => string = String): RegExp {
  const literal = (part: string): string => escapePattern(encode(part));
  const lineBreak = `(?:${literal("\r")})?${literal("\n")}`;
  // An accent may be part of its letter or follow it, and looks the same either way.
  const forms = [...new Set([text, text.normalize("NFC"), text.normalize("NFD")])];
  return new RegExp(forms.map((form) => form.split(/\r?\n/).map(literal).join(lineBreak)).join("|"), "giu");
}

function valuesIn(input: unknown): unknown[] {
  return typeof input === "object" && input !== null ? Object.values(input).flatMap(valuesIn) : [input];
}

/** The names of the parts of a record. The viewer finds a match again by them. */
export const parts = {
  text: "text",
  error: "error",
  block: (index: number): string => String(index),
  field: (index: number, name: string): string => `${index}.${name}`,
  output: (page: number): string => `output.${page}`,
  outputPage: (part: string): number | undefined => Number(/^output\.(\d+)$/.exec(part)?.[1]) || undefined,
};

/** A call's input by name, whatever the model sent. */
export function fieldsOf(input: unknown): Record<string, unknown> {
  return typeof input === "object" && input !== null ? { ...input } : { input: input ?? null };
}

function passagesOfBlock(block: ReplyBlock, index: number): Passage[] {
  const part = parts.block(index);
  if (block.type === "text") return [{ where: "reply", part, text: block.text }];
  if (block.type === "thinking") return [{ where: "thinking", part, text: block.thinking }];
  if (block.type !== "tool_use") return [];
  const fields = Object.entries(fieldsOf(block.input)).map(
    ([name, value]): Passage => ({ where: "call", part: parts.field(index, name), text: valuesIn(value).join("\n") }),
  );
  return [{ where: "call", part, text: block.name }, ...fields];
}

/** What was said in a record, without its bookkeeping. */
export function passagesOf(record: AgentRecord): Passage[] {
  const only = (where: Place, text: string): Passage[] => [{ where, part: parts.text, text }];
  switch (record.type) {
    case "user":
      return only(USER_PLACES[record.kind], textOf(record.content));
    case "reply":
      return record.content.flatMap(passagesOfBlock);
    case "tool_result":
      return only("result", resultText(record.content[0]));
    case "retry":
      return only("retry", record.message);
    case "side_reply":
      return only("small_model", record.text);
    case "compaction":
      return only("compaction", textOf(record.content));
    case "compaction_blocked":
      return only("compaction", record.reason);
    case "end":
      return [{ where: "report", part: parts.error, text: record.error ?? "" }, ...only("report", record.report)];
    default:
      return [];
  }
}

/** On one line. */
export function excerptOf({ input, index, 0: found }: RegExpExecArray): Excerpt {
  const flat = (from: number, to: number): string => input.slice(from, to).replace(/\s+/g, " ").toWellFormed();
  const start = Math.max(0, index - CONTEXT_CHARS);
  const end = index + Math.min(found.length, MAX_MATCH_CHARS);
  const before = (start > 0 ? "…" : "") + flat(start, index).trimStart();
  const after = flat(end, end + CONTEXT_CHARS).trimEnd() + (end + CONTEXT_CHARS < input.length ? "…" : "");
  return [before, flat(index, end), after];
}

/** A match with as much of its line as is near. */
function surroundings({ input, index, 0: found }: RegExpExecArray): string {
  const before = input.slice(Math.max(0, index - CONTEXT_CHARS), index);
  const after = input.slice(index + found.length, index + found.length + CONTEXT_CHARS);
  return before.slice(before.lastIndexOf("\n") + 1) + found + after.split("\n", 1)[0];
}

/** `pattern` has the flag `g`. One that can match nothing at all, such as `x*`, does that only once. */
function* matchesIn({ where, part, text }: Passage, pattern: RegExp): Generator<Match> {
  let nth = 0;
  for (const found of text.matchAll(pattern)) if (found[0] || nth === 0) yield { where, part, nth: ++nth, found };
}

/** The match that a `Match` with this `nth` stands for. */
export function nthMatch(text: string, pattern: RegExp, nth: number): RegExpExecArray | undefined {
  let count = 0;
  for (const found of text.matchAll(pattern)) if (++count === nth) return found;
  return undefined;
}

/** Finds every match in one transcript, and none twice. It takes the records in order. */
export class Matcher {
  readonly #pattern: RegExp;
  #lastHit = "";

  constructor(pattern: RegExp) {
    this.#pattern = pattern;
  }

  *inRecord(record: AgentRecord): Generator<Match> {
    for (const passage of passagesOf(record)) {
      // A report is most often the last reply again.
      if (!passage.text || (passage.where === "report" && passage.text.trim() === this.#lastHit.trim())) continue;
      for (const match of matchesIn(passage, this.#pattern)) {
        if (passage.part !== parts.error) this.#lastHit = passage.text;
        yield match;
      }
    }
  }

  /** Takes the pages of the output that was saved for `result`, and gives the matches that the result leaves out. */
  inOutputOf(result: AgentRecord): (page: OutputPage) => Generator<Match> {
    const pattern = this.#pattern;
    const shown = new Map<string, number>();
    for (const passage of passagesOf(result)) {
      for (const { found } of matchesIn(passage, pattern))
        shown.set(surroundings(found), (shown.get(surroundings(found)) ?? 0) + 1);
    }
    return function* ({ page, text, next }) {
      for (const match of matchesIn({ where: "output", part: parts.output(page), text: text + next }, pattern)) {
        if (match.found.index >= text.length) return;
        const key = shown.size > 0 ? surroundings(match.found) : "";
        const left = shown.get(key);
        if (left === undefined) yield match;
        else if (left > 1) shown.set(key, left - 1);
        else shown.delete(key);
      }
    };
  }
}
