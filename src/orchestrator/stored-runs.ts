import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { messageOf, UsageError } from "../base/errors.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { AgentRecord } from "../transcript/agent-records.js";
import { readAgentRecords } from "../transcript/agent-transcript.js";
import type { Warn } from "../transcript/jsonl.js";
import type { AgentStatus } from "../transcript/outcome.js";
import { missingRecords, readRunRecords, replayRun } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import type { RunRecordOf } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import { type AgentResult, buildResult, type RunResult } from "./result.js";
import { isRunLive } from "./run-lock.js";

const CANDIDATES_SHOWN = 8;
const TAIL_BYTES = 4096;
const ignore: Warn = () => undefined;

export interface StoreOptions {
  /** The folder that holds `runs/`. The default is `$BROOD_HOME`, or `~/.brood`. */
  home?: string;
  /** The folder whose newest run is `last`. The default is the current one. */
  cwd?: string;
}

export function resolveHome(home: string | undefined): string {
  return resolve(home ?? (process.env.BROOD_HOME || join(homedir(), ".brood")));
}

function runDirs(home: string | undefined): string[] {
  const runs = runPaths.runs(resolveHome(home));
  const dirs = existsSync(runs) ? readdirSync(runs).map((id) => join(realpathSync(runs), id)) : [];
  return dirs.filter((dir) => existsSync(runPaths.journal(dir)));
}

/** Runs whose first record can be read, newest first. The others are named through `warn`. */
function headersOf(dirs: readonly string[], warn: Warn): { dir: string; header: RunRecordOf<"run"> }[] {
  const found = dirs.flatMap((dir) => {
    try {
      const [header] = readRunRecords(dir, warn);
      return header?.type === "run" ? [{ dir, header }] : [];
    } catch (error) {
      warn(messageOf(error));
      return [];
    }
  });
  return found.sort((a, b) => b.header.at - a.header.at);
}

/** The folders of all runs, newest first. */
export function allRuns(home: string | undefined, warn: Warn): string[] {
  return headersOf(runDirs(home), warn).map(({ dir }) => dir);
}

function listSome(names: readonly string[]): string {
  const more = names.length - CANDIDATES_SHOWN;
  return names.slice(0, CANDIDATES_SHOWN).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** The folder of the run that `reference` names: an id, the start of one, or `last`. */
export function findRun(reference: string, { home, cwd }: StoreOptions): string {
  const dirs = runDirs(home);
  if (reference === "last") {
    const folder = existsSync(cwd ?? ".") ? realpathSync(cwd ?? ".") : cwd;
    const newest = headersOf(dirs, ignore).find(({ header }) => header.startedIn === folder || header.cwd === folder);
    if (newest) return newest.dir;
    throw new UsageError(`No run was started in ${folder}. \`brood runs\` lists the runs of every folder.`);
  }
  const matches = reference === "" ? [] : dirs.filter((dir) => basename(dir).startsWith(reference));
  if (matches.length === 1) return matches[0] as string;
  if (matches.length > 1)
    throw new UsageError(
      `"${reference}" could be any of these runs: ${listSome(matches.map((dir) => basename(dir)))}.`,
    );
  const newest = headersOf(dirs, ignore).map(({ header }) => header.id);
  throw new UsageError(
    `No run starts with "${reference}". ${newest.length ? `The newest are ${listSome(newest)}.` : `There are none in ${resolveHome(home)}.`}`,
  );
}

/** The agent that `reference` names: an id, a child's number, an item, or the start of an id. */
export function findAgent(state: RunState, name: string | number): AgentNode {
  const reference = String(name);
  const nodes = [...state.agents.values()];
  const tests: ((node: AgentNode) => boolean)[] = [
    ({ id }) => id === reference,
    ({ number }) => String(number) === reference.replace(/^#/, ""),
    ({ item }) => item === reference,
    ({ id }) => reference !== "" && id.startsWith(reference),
  ];
  const matches = tests.map((test) => nodes.filter(test)).find((found) => found.length > 0) ?? [];
  if (matches.length === 1) return matches[0] as AgentNode;
  const label = ({ number, id, item, spawn }: AgentNode): string =>
    spawn ? `${number} (${id}, ${item ?? spawn.description})` : id;
  if (matches.length > 1)
    throw new UsageError(`"${reference}" could be any of these agents: ${listSome(matches.map(label))}.`);
  throw new UsageError(`Run ${state.header.id} has no agent "${reference}". It has ${listSome(nodes.map(label))}.`);
}

async function readRun(dir: string, warn: Warn): Promise<{ state: RunState; result: RunResult }> {
  const live = await isRunLive(dir);
  const state = replayRun(dir, warn);
  for (const draft of missingRecords(state, dir, warn)) {
    const node = draft.type === "agent_end" ? state.agents.get(draft.agentId) : undefined;
    // In a live run nobody was cut off: the transcript only tells how far the agent has got.
    if (live && node && draft.type === "agent_end") node.outcome = draft.outcome;
    else state.apply({ n: 0, at: 0, ...draft });
  }
  return { state, result: buildResult(state, dir, live) };
}

/** A run as it stands on disk. Opening one changes nothing, and works while it is live. */
export interface OpenedRun {
  id: string;
  dir: string;
  prompt: string;
  cwd: string;
  startedAt: Date;
  result: RunResult;
  /** Damaged lines met so far. Reading a transcript may add more. */
  warnings: string[];
  /** By id, the start of one, number or item. */
  agent(reference: string | number): AgentResult;
  /** That agent's records, read as they are asked for. */
  transcript(reference: string | number): Iterable<AgentRecord>;
}

export async function openRun(reference: string, options: StoreOptions = {}): Promise<OpenedRun> {
  const dir = findRun(reference, options);
  const warnings: string[] = [];
  const warn: Warn = (message) => {
    if (!warnings.includes(message)) warnings.push(message);
  };
  const { state, result } = await readRun(dir, warn);
  const { id, prompt, cwd, at } = state.header;
  return {
    id,
    dir,
    prompt,
    cwd,
    startedAt: new Date(at),
    result,
    warnings,
    agent: (agent) => result.agents[findAgent(state, agent).number] as AgentResult,
    transcript: (agent) => readAgentRecords(runPaths.transcript(dir, findAgent(state, agent).name), warn),
  };
}

export interface RunListing {
  session_id: string;
  kind: RunResult["kind"];
  status: AgentStatus;
  /** ISO 8601. */
  started_at: string;
  cwd: string;
  prompt: string;
  children: number;
  total_cost_usd: number | null;
}

async function standingOf(dir: string): Promise<Pick<RunListing, "status" | "children" | "total_cost_usd">> {
  // The last record of a run that ended has all that a list needs.
  const last = [...readRunRecords(dir, ignore, Math.max(0, statSync(runPaths.journal(dir)).size - TAIL_BYTES))].at(-1);
  if (last?.type === "run_end") return { status: last.status, children: last.children, total_cost_usd: last.costUsd };
  const { result } = await readRun(dir, ignore);
  return { status: result.status, children: result.agents.length - 1, total_cost_usd: result.total_cost_usd };
}

/** Every run in the home folder, newest first. One that cannot be opened is left out, and named through `onWarning`. */
export async function listRuns({
  home,
  onWarning = ignore,
}: {
  home?: string;
  onWarning?: Warn;
} = {}): Promise<RunListing[]> {
  const listings: RunListing[] = [];
  for (const { dir, header } of headersOf(runDirs(home), onWarning)) {
    const { id, kind, at, cwd, prompt } = header;
    const standing = await standingOf(dir).catch((error: unknown) => onWarning(messageOf(error)));
    if (standing)
      listings.push({ session_id: id, kind, started_at: new Date(at).toISOString(), cwd, prompt, ...standing });
  }
  return listings;
}
