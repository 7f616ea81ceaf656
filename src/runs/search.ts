import { setImmediate } from "node:timers/promises";
import { messageOf, UsageError } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { agentRecordSchema } from "../transcript/agent-records.js";
import { readRecords, typeOfLine, type Warn } from "../transcript/jsonl.js";
import { literalPattern, matcherOf, type Place } from "../transcript/matches.js";
import { runPaths } from "../transcript/run-paths.js";
import { findRun, headersOf, replayIntact, runDirs, type StoreOptions } from "./stored-runs.js";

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
  where: Place;
  /** The first match there with the text around it, on one line. */
  excerpt: string;
  /** Where in `excerpt` the match starts and ends. */
  match: [number, number];
}

export interface Search extends AsyncIterable<SearchHit> {
  /** Once the hits have been read: whether `limit` left any out. */
  cut: boolean;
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
    return { pattern: new RegExp(text, "im"), inJson: undefined };
  } catch (error) {
    throw new UsageError(`${messageOf(error)}.`);
  }
}

function* hitsOf(runId: string, dir: string, node: AgentNode, query: Query, warn: Warn): Generator<SearchHit> {
  const label = oneLine(node.item ?? node.spawn?.description ?? node.id, 200);
  const agent = { session_id: runId, agent_id: node.id, agent_number: node.number, label };
  let turn = 0;
  const matchesIn = matcherOf(query.pattern);
  const only = (line: string): boolean => {
    const type = typeOfLine(line);
    if (type === "reply") turn++;
    return type === "fork" || (type !== "agent" && (query.inJson?.test(line) ?? true));
  };
  for (const record of readRecords(runPaths.transcript(dir, node.name), agentRecordSchema, warn, { only })) {
    if (record.type === "fork" && record.newAgent) turn = 0;
    for (const { where, excerpt: parts } of matchesIn(record)) {
      const [before, match] = parts;
      // A slice keeps the whole of a long result alive for as long as the hit is kept, and a copy does not.
      const excerpt = Buffer.from(parts.join("")).toString();
      yield { ...agent, turn, record: record.n, where, excerpt, match: [before.length, before.length + match.length] };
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
