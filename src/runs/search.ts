import { setImmediate } from "node:timers/promises";
import { messageOf, UsageError } from "../base/errors.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { agentRecordSchema } from "../transcript/agent-records.js";
import { readRecords, typeOfLine, type Warn } from "../transcript/jsonl.js";
import { excerptOf, literalPattern, type Match, Matcher, type Place } from "../transcript/matches.js";
import { runPaths } from "../transcript/run-paths.js";
import { taskOf } from "./names.js";
import { outputPages, savedOutputPath } from "./saved-output.js";
import { findRun, headersOf, replayIntact, runDirs, type StoreOptions } from "./stored-runs.js";

const TREE_RECORDS = new Set<string | undefined>(["run", "spawn", "continue", "status"]);

export interface SearchOptions extends StoreOptions {
  /** The default is every run, newest first. */
  run?: string;
  /** The most hits to give. The default is all of them. */
  limit?: number;
  /** How many hits to pass over first. */
  skip?: number;
  /** Reads on past `limit`, so that `total` is the number of all matches. */
  count?: boolean;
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
  /** From 1. A redo starts a new attempt. */
  attempt: number;
  /** Whether a later attempt has replaced this one. */
  replaced: boolean;
  /** How many replies the agent had given, this one included; so 0 for its brief. */
  turn: number;
  record: number;
  where: Place;
  /** Which part of the record has the match, and its place among the matches there, from 1. */
  part: string;
  nth: number;
  /** For a match in a saved output: the file, and the line in it. */
  output: { path: string; line: number } | null;
  /** The match with the text around it, on one line. */
  excerpt: string;
  /** Where in `excerpt` the match starts and ends. */
  match: [number, number];
}

export interface Search extends AsyncIterable<SearchHit> {
  /** Once the hits have been read: whether `limit` left any out. */
  cut: boolean;
  /** Once the hits have been read with `count`: how many matches there are. */
  total: number;
}

interface Query {
  pattern: RegExp;
  /** Matches every line of JSON that has `pattern` in one of its strings, and few others. */
  inJson: RegExp | undefined;
}

function queryOf(text: string, regex: boolean | undefined): Query {
  if (text === "") throw new UsageError("The text to search for is empty.");
  if (!regex) {
    const asJson = (part: string): string => JSON.stringify(part).slice(1, -1);
    return { pattern: literalPattern(text), inJson: literalPattern(text, asJson) };
  }
  try {
    return { pattern: new RegExp(text, "gim"), inJson: undefined };
  } catch (error) {
    throw new UsageError(`${messageOf(error)}.`);
  }
}

/** Most matches of a common word are only counted, so a hit is made when it is asked for. */
type Finding = () => SearchHit;

function lineBreaksIn(text: string, end = text.length): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at !== -1 && at < end; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

function hitOf(
  place: Omit<SearchHit, keyof Match | "excerpt" | "match" | "output">,
  { found, ...match }: Match,
  output: SearchHit["output"] = null,
): SearchHit {
  const parts = excerptOf(found);
  const [{ length: start }, { length }] = parts;
  // A slice keeps the whole of a long result alive for as long as the hit is kept, and a copy does not.
  const excerpt = Buffer.from(parts.join("")).toString();
  return { ...place, ...match, output, excerpt, match: [start, start + length] };
}

function* findIn(
  run: { id: string; dir: string },
  node: AgentNode,
  attempt: number,
  { pattern, inJson }: Query,
  warn: Warn,
): Generator<Finding> {
  const name = node.nameOf(attempt);
  const agent = { session_id: run.id, agent_id: node.id, agent_number: node.number, label: taskOf(node) };
  const matcher = new Matcher(pattern);
  let [turn, reply] = [0, 0];
  const only = (line: string): boolean => {
    const type = typeOfLine(line);
    if (type === "reply") [turn, reply] = [turn + 1, Number(/"n": ?(\d+)/.exec(line)?.[1])];
    if (type === "fork" || (type === "tool_result" && line.includes(`${name}-${reply}-`))) return true;
    return type !== "agent" && (!inJson || line.search(inJson) !== -1);
  };
  for (const record of readRecords(runPaths.transcript(run.dir, name), agentRecordSchema, warn, { only })) {
    if (record.type === "fork" && record.newAgent) turn = 0;
    const place = { ...agent, attempt, replaced: attempt < node.attempt, turn, record: record.n };
    for (const match of matcher.inRecord(record)) yield () => hitOf(place, match);
    const path = record.type === "tool_result" && savedOutputPath(run.dir, name, reply, record);
    if (!path) continue;
    const inPage = matcher.inOutputOf(record);
    let line = 1;
    for (const page of outputPages(path)) {
      for (const match of inPage(page))
        yield () => hitOf(place, match, { path, line: line + lineBreaksIn(page.text, match.found.index) });
      line += lineBreaksIn(page.text);
    }
  }
}

/** Most of a journal is about money, which a search leaves unread. */
function isAboutTree(line: string): boolean {
  return TREE_RECORDS.has(typeOfLine(line));
}

/** Finds text, in any letter case, in what the agents of one run or of all were told, thought, said and called. */
export function search(text: string, options: SearchOptions = {}): Search {
  const { run, regex, count, skip = 0, limit = Number.POSITIVE_INFINITY } = options;
  const warn = options.onWarning ?? ((): void => undefined);
  const found: Search = {
    cut: false,
    total: 0,
    async *[Symbol.asyncIterator](): AsyncGenerator<SearchHit> {
      const query = queryOf(text, regex);
      const runs = run === undefined ? headersOf(runDirs(options.home), warn) : [{ dir: findRun(run, options) }];
      found.total = 0;
      for (const { dir } of runs) {
        const { header, agents } = replayIntact(dir, warn, { only: isAboutTree });
        for (const node of agents.values()) {
          for (let attempt = node.attempt; attempt > 0; attempt--) {
            for (const finding of findIn({ id: header.id, dir }, node, attempt, query, warn)) {
              found.cut = ++found.total > skip + limit;
              if (found.cut && !count) return;
              if (!found.cut && found.total > skip) yield finding();
            }
          }
          // Files are read synchronously, and the process may have a run or a server to attend to.
          await setImmediate();
        }
      }
    },
  };
  return found;
}
