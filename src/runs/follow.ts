import { setTimeout } from "node:timers/promises";
import { type AgentRecord, agentRecordSchema } from "../transcript/agent-records.js";
import { ignore, readRecords, type Warn } from "../transcript/jsonl.js";
import { type AgentStatus, isFinal } from "../transcript/outcome.js";
import { runPaths } from "../transcript/run-paths.js";
import { runRecordSchema } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import type { AgentResult } from "./agent-result.js";
import { buildResult, type RunResult } from "./result.js";
import { isRunLive } from "./run-lock.js";
import { findAgent, findRun, readRun, type StoreOptions } from "./stored-runs.js";

// No file changes when a process is killed, so watching the files would not spare the polling.
const POLL_MS = 100;

export interface FollowOptions extends StoreOptions {
  /** Ends the following, with no error. */
  signal?: AbortSignal;
  onWarning?: Warn;
}

export interface RunUpdate {
  result: RunResult;
  /** The agents that are new, or whose status has changed. In the first update that is all of them. */
  changed: AgentResult[];
}

/** The run as it stands, again and again until it is over. Each look reads only the bytes that are new. */
async function* looksAt(
  dir: string,
  { signal, onWarning: warn = ignore }: FollowOptions,
): AsyncGenerator<{ state: RunState; live: boolean }> {
  const cursor = { offset: 0, lines: 0 };
  let { state, live } = await readRun(dir, warn, cursor);
  yield { state, live };
  while (live && !state.end) {
    await setTimeout(POLL_MS);
    if (signal?.aborted) return;
    live = await isRunLive(dir);
    for (const record of readRecords(runPaths.journal(dir), runRecordSchema, warn, { cursor, isGrowing: true }))
      state.apply(record);
    // After a kill, only the transcripts tell how far each agent got.
    if (!live && !state.end) ({ state } = await readRun(dir, ignore));
    yield { state, live };
  }
}

/** A run's tree now and after each change of status, until the run ends or its process dies. */
export async function* followRun(run: string, options: FollowOptions = {}): AsyncGenerator<RunUpdate> {
  const dir = findRun(run, options);
  const statuses = new Map<string, AgentStatus>();
  let lastRecord: number | undefined;
  for await (const { state, live } of looksAt(dir, options)) {
    if (live && state.lastRecord === lastRecord) continue;
    lastRecord = state.lastRecord;
    const result = buildResult(state, dir, live);
    const changed = result.agents.filter(({ id, status }) => statuses.get(id) !== status);
    for (const { id, status } of changed) statuses.set(id, status);
    if (changed.length > 0 || result.status !== "running") yield { result, changed };
  }
}

/** An agent's records from the first, and then as they are written, until it or the run ends or the process dies. */
export async function* followTranscript(
  run: string,
  agent: string | number,
  options: FollowOptions = {},
): AsyncGenerator<AgentRecord> {
  const dir = findRun(run, options);
  const cursor = { offset: 0, lines: 0 };
  let id: string | undefined;
  for await (const { state, live } of looksAt(dir, options)) {
    // The start of an id, or an item, may come to fit more agents than one.
    const node = findAgent(state, id ?? agent);
    id = node.id;
    const path = runPaths.transcript(dir, node.name);
    yield* readRecords(path, agentRecordSchema, options.onWarning ?? ignore, { cursor, isGrowing: live });
    if (isFinal(node.status)) return;
  }
}
