import { setImmediate } from "node:timers/promises";
import { messageOf, UsageError } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { type AgentRecord, agentRecordSchema } from "../transcript/agent-records.js";
import { type ReplyBlock, resultText, textOf } from "../transcript/content.js";
import { readRecords, typeOfLine, type Warn } from "../transcript/jsonl.js";
import { runPaths } from "../transcript/run-paths.js";
import { findRun, headersOf, replayIntact, runDirs, type StoreOptions } from "./stored-runs.js";

const CONTEXT_CHARS = 60;
const MOST_MATCH_CHARS = 200;
const USER_PLACES = { prompt: "brief", message: "message", reports: "reports", notice: "notice" } as const;
const TREE_RECORDS = new Set<string | undefined>(["run", "spawn", "continue", "status"]);

export interface SearchOptions extends StoreOptions {
  /** The default is every run, newest first. */
  run?: string;
  /** The most hits to give. The default is all of them. */
  limit?: number;
  /** Takes the text as a JavaScript regular expression. */
  regex?: boolean;
  onWarning?: Warn;
}

export interface SearchHit {
  session_id: string;
  agent_id: string;
  agent_number: number;
  /** The agent's item or task. */
  label: string;
  /** How many replies the agent had given, this one included; so 0 for its brief. */
  turn: number;
  record: number;
  where:
    | (typeof USER_PLACES)[keyof typeof USER_PLACES]
    | "thinking"
    | "reply"
    | "call"
    | "result"
    | "retry"
    | "small_model"
    | "compaction"
    | "report";
  /** The first match there with the text around it, on one line. */
  excerpt: string;
  /** Where in `excerpt` the match starts and ends. */
  match: [number, number];
}

export interface Search extends AsyncIterable<SearchHit> {
  /** Once the hits have been read: whether `limit` left any out. */
  cut: boolean;
}

type Passage = [where: SearchHit["where"], text: string];

interface Query {
  pattern: RegExp;
  /** Matches every line of JSON that has `pattern` in one of its strings, and few others. */
  inJson: RegExp | undefined;
}

function literalPattern(text: string, encode: (text: string) => string): RegExp {
  const literal = (part: string): string => encode(part).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const lineBreak = `(?:${literal("\r")})?${literal("\n")}`;
  // An accent may be part of its letter or follow it, and looks the same either way.
  const forms = [...new Set([text, text.normalize("NFC"), text.normalize("NFD")])];
  return new RegExp(forms.map((form) => form.split(/\r?\n/).map(literal).join(lineBreak)).join("|"), "iu");
}

function queryOf(text: string, regex: boolean | undefined): Query {
  if (text === "") throw new UsageError("The text to search for is empty.");
  if (!regex) {
    const asJson = (part: string): string => JSON.stringify(part).slice(1, -1);
    return { pattern: literalPattern(text, String), inJson: literalPattern(text, asJson) };
  }
  try {
    return { pattern: new RegExp(text, "im"), inJson: undefined };
  } catch (error) {
    throw new UsageError(`${messageOf(error)}.`);
  }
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

function excerptOf({ input, index, 0: found }: RegExpExecArray): Pick<SearchHit, "excerpt" | "match"> {
  const flat = (from: number, to: number): string => input.slice(from, to).replace(/\s+/g, " ").toWellFormed();
  const start = Math.max(0, index - CONTEXT_CHARS);
  const end = index + Math.min(found.length, MOST_MATCH_CHARS);
  const before = (start > 0 ? "…" : "") + flat(start, index).trimStart();
  const match = flat(index, end);
  const after = flat(end, end + CONTEXT_CHARS).trimEnd() + (end + CONTEXT_CHARS < input.length ? "…" : "");
  // A slice keeps the whole of a long result alive for as long as the hit is kept, and a copy does not.
  const excerpt = Buffer.from(before + match + after).toString();
  return { excerpt, match: [before.length, before.length + match.length] };
}

function* hitsOf(runId: string, dir: string, node: AgentNode, query: Query, warn: Warn): Generator<SearchHit> {
  const label = oneLine(node.item ?? node.spawn?.description ?? node.id, 200);
  const agent = { session_id: runId, agent_id: node.id, agent_number: node.number, label };
  let turn = 0;
  let lastHit = "";
  const only = (line: string): boolean => {
    const type = typeOfLine(line);
    if (type === "reply") turn++;
    return type === "fork" || (type !== "agent" && (query.inJson?.test(line) ?? true));
  };
  for (const record of readRecords(runPaths.transcript(dir, node.name), agentRecordSchema, warn, { only })) {
    if (record.type === "fork" && record.newAgent) turn = 0;
    for (const [where, text] of passagesOf(record)) {
      const found = query.pattern.exec(text);
      // A report is most often the last reply again.
      if (!found || (where === "report" && text.trim() === lastHit.trim())) continue;
      lastHit = text;
      yield { ...agent, turn, record: record.n, where, ...excerptOf(found) };
    }
  }
}

/** Most of a journal is about money, which a search leaves unread. */
function isAboutTree(line: string): boolean {
  return TREE_RECORDS.has(typeOfLine(line));
}

/** Finds text, in any letter case, in what the agents of one run or of all were told, thought, said and called. */
export function search(text: string, options: SearchOptions = {}): Search {
  const { run, regex, limit = Number.POSITIVE_INFINITY, onWarning: warn = (): void => undefined } = options;
  const found: Search = {
    cut: false,
    async *[Symbol.asyncIterator](): AsyncGenerator<SearchHit> {
      const query = queryOf(text, regex);
      let count = 0;
      for (const { dir } of run === undefined
        ? headersOf(runDirs(options.home), warn)
        : [{ dir: findRun(run, options) }]) {
        const { header, agents } = replayIntact(dir, warn, { only: isAboutTree });
        for (const node of agents.values()) {
          for (const hit of hitsOf(header.id, dir, node, query, warn)) {
            found.cut = ++count > limit;
            if (found.cut) return;
            yield hit;
          }
          // Files are read synchronously, and the process may have a run or a server to attend to.
          await setImmediate();
        }
      }
    },
  };
  return found;
}
