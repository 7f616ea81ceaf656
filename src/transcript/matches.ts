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
  | "retry"
  | "small_model"
  | "compaction"
  | "report";
type Passage = [where: Place, text: string];

interface Match {
  where: Place;
  /** On one line. */
  excerpt: [before: string, match: string, after: string];
}

export function literalPattern(text: string, encode: (text: string) => string = String): RegExp {
  const literal = (part: string): string => escapePattern(encode(part));
  const lineBreak = `(?:${literal("\r")})?${literal("\n")}`;
  // An accent may be part of its letter or follow it, and looks the same either way.
  const forms = [...new Set([text, text.normalize("NFC"), text.normalize("NFD")])];
  return new RegExp(forms.map((form) => form.split(/\r?\n/).map(literal).join(lineBreak)).join("|"), "iu");
}

function valuesIn(input: unknown): unknown[] {
  return typeof input === "object" && input !== null ? Object.values(input).flatMap(valuesIn) : [input];
}

function passagesOfBlock(block: ReplyBlock): Passage[] {
  if (block.type === "text") return [["reply", block.text]];
  if (block.type === "thinking") return [["thinking", block.thinking]];
  return block.type === "tool_use" ? [["call", [block.name, ...valuesIn(block.input)].join("\n")]] : [];
}

/** What was said in a record, without its bookkeeping. */
function passagesOf(record: AgentRecord): Passage[] {
  switch (record.type) {
    case "user":
      return [[USER_PLACES[record.kind], textOf(record.content)]];
    case "reply":
      return record.content.flatMap(passagesOfBlock);
    case "tool_result":
      return [["result", resultText(record.content[0])]];
    case "retry":
      return [["retry", record.message]];
    case "side_reply":
      return [["small_model", record.text]];
    case "compaction":
      return [["compaction", textOf(record.content)]];
    case "compaction_blocked":
      return [["compaction", record.reason]];
    case "end":
      return [["report", [record.error, record.report].filter(Boolean).join("\n")]];
    default:
      return [];
  }
}

function excerptOf({ input, index, 0: found }: RegExpExecArray): Match["excerpt"] {
  const flat = (from: number, to: number): string => input.slice(from, to).replace(/\s+/g, " ").toWellFormed();
  const start = Math.max(0, index - CONTEXT_CHARS);
  const end = index + Math.min(found.length, MAX_MATCH_CHARS);
  const before = (start > 0 ? "…" : "") + flat(start, index).trimStart();
  const after = flat(end, end + CONTEXT_CHARS).trimEnd() + (end + CONTEXT_CHARS < input.length ? "…" : "");
  return [before, flat(index, end), after];
}

/** Takes one agent's records in order, and gives the first match in each of their passages. */
export function matcherOf(pattern: RegExp): (record: AgentRecord) => Match[] {
  let lastHit = "";
  return (record) =>
    passagesOf(record).flatMap(([where, text]) => {
      const found = pattern.exec(text);
      // A report is most often the last reply again.
      if (!found || (where === "report" && text.trim() === lastHit.trim())) return [];
      lastHit = text;
      return { where, excerpt: excerptOf(found) };
    });
}
