import { UsageError } from "../base/errors.js";
import { headBytes } from "../base/text.js";
import type { AgentNode } from "./agent-node.js";
import { AgentState } from "./agent-state.js";
import { readAgentRecords } from "./agent-transcript.js";
import { type Draft, LineWriter, readRecords, type Warn } from "./jsonl.js";
import type { Outcome } from "./outcome.js";
import { runPaths } from "./run-paths.js";
import { type RunRecord, runRecordSchema } from "./run-records.js";
import { RunState } from "./run-state.js";

const FINDINGS_BYTES = 6000;

/** `run.jsonl` and the state that it replays to. */
export class RunJournal {
  readonly dir: string;
  readonly state: RunState;
  readonly #writer: LineWriter;

  constructor(dir: string, state: RunState) {
    this.dir = dir;
    this.state = state;
    this.#writer = new LineWriter(runPaths.journal(dir));
  }

  /** The state takes the record even if the disk does not, so that a run can still wind down and say what it did. */
  append(draft: Draft<RunRecord>): void {
    this.copy({ n: this.state.lastRecord + 1, at: Date.now(), ...draft });
  }

  /** Appends a record that has its number and time already. */
  copy(record: RunRecord): void {
    this.state.apply(record);
    this.#writer.write(`${JSON.stringify(record)}\n`);
  }

  close(): void {
    this.#writer.close();
  }
}

export function readRunRecords(dir: string, warn: Warn, offset = 0): Generator<RunRecord> {
  return readRecords(runPaths.journal(dir), runRecordSchema, warn, { cursor: { offset, lines: 0 } });
}

export function replayRun(dir: string, warn: Warn): RunState {
  let state: RunState | undefined;
  for (const record of readRunRecords(dir, warn)) {
    if (state) state.apply(record);
    else if (record.type === "run") state = new RunState(record);
    else break;
  }
  if (state) return state;
  throw new UsageError(
    `${runPaths.journal(dir)}: line 1 is missing or damaged, and the run cannot be opened without it. Its transcripts are in ${runPaths.agents(dir)}.`,
  );
}

/**
 * What an agent's transcript knows and `run.jsonl` does not, because the agent's thread or process was cut off: the
 * replies that settle its open permits, and how far it got.
 */
export function catchUp(
  state: RunState,
  dir: string,
  node: AgentNode,
  warn: Warn,
): { settled: Draft<RunRecord>[]; progress: Outcome } {
  const agent = new AgentState();
  const settled: Draft<RunRecord>[] = [];
  for (const record of readAgentRecords(runPaths.transcript(dir, node.name), warn)) {
    agent.apply(record);
    if (!("permit" in record) || state.openPermits.get(record.permit)?.agentId !== node.id) continue;
    const { permit, model, usage, searches, costUsd: usd, savedUsd, durationMs } = record;
    settled.push({ type: "settle", permit, agentId: node.id, model, usage, searches, usd, savedUsd, durationMs });
  }
  const findings = headBytes(agent.end?.report ?? agent.findings, FINDINGS_BYTES);
  return { settled, progress: agent.outcome({ status: "paused", cause: "killed", error: null }, findings) };
}

/** The records that bring a replayed run up to date with its agents' transcripts. Whoever was at work is paused. */
export function* missingRecords(state: RunState, dir: string, warn: Warn): Generator<Draft<RunRecord>> {
  const unsettled = new Set([...state.openPermits.values()].map(({ agentId }) => agentId));
  for (const node of state.agents.values()) {
    const cutOff = node.status === "running" || node.status === "waiting";
    if (!cutOff && !unsettled.has(node.id)) continue;
    const { settled, progress } = catchUp(state, dir, node, warn);
    yield* settled;
    if (cutOff) yield { type: "agent_end", agentId: node.id, runningMs: node.runningMs, outcome: progress };
  }
}
