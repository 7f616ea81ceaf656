import { UsageError } from "../base/errors.js";
import { findRun } from "../runs/stored-runs.js";
import type { AgentRecord } from "../transcript/agent-records.js";
import { readAgentRecords } from "../transcript/agent-transcript.js";
import { copyTranscript } from "../transcript/copy-transcript.js";
import type { Warn } from "../transcript/jsonl.js";
import { blankOutcome, isFinal } from "../transcript/outcome.js";
import { catchUp, type RunJournal, readRunRecords, replayRun } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import { ROOT_ID, type RunRecord } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import type { PreparedRun } from "./hosted-run.js";
import { type Job, startJob } from "./job.js";
import { followUp } from "./kinds/agent.js";
import { resumerOf } from "./kinds/resumers.js";
import { type Naming, underName } from "./named-run.js";
import { createRun, type RunOptions } from "./new-run.js";
import { prepareResume } from "./resume.js";
import { checkPrompt } from "./setup/check-prompt.js";
import { openSession } from "./setup/session.js";

const ANSWER =
  "The run was forked before this call returned, so it has no result here. The original run may have carried it out. TaskList gives your children.";
/** What makes the tree. Money is left out: the original paid for all that is copied. */
const COPIED: ReadonlySet<RunRecord["type"]> = new Set([
  "spawn",
  "continue",
  "status",
  "message",
  "reports",
  "agent_end",
  "workflow_pass",
  "workflow_result",
  "workflow_command",
  "workflow_log",
]);

export interface ForkOptions extends RunOptions {
  /** The last record of the parent's transcript to keep. The default is its end. */
  at?: number;
}

function forkPoint(dir: string, at: number | undefined, warn: Warn): AgentRecord {
  let point: AgentRecord | undefined;
  let hasPrompt = false;
  let last = 0;
  for (const record of readAgentRecords(runPaths.transcript(dir, ROOT_ID), warn)) {
    hasPrompt ||= record.type === "user";
    last = record.n;
    if (hasPrompt && record.n === (at ?? record.n)) point = record;
  }
  if (point) return point;
  throw new UsageError(
    hasPrompt
      ? `--at must be a record of the parent's transcript, from 2 to ${last}. \`brood show RUN root\` numbers them.`
      : "That run's parent never started, so there is nothing to fork.",
  );
}

/** Copies the tree as it stood at `point`. Children that were at work then are cancelled, and can be continued. */
function copyTree(original: RunState, from: string, point: AgentRecord, journal: RunJournal, warn: Warn): void {
  const { state, dir } = journal;
  for (const record of readRunRecords(from, warn)) {
    const isAboutRoot = "agentId" in record && record.agentId === ROOT_ID;
    if (!COPIED.has(record.type) || record.at > point.at || isAboutRoot) continue;
    // What was merged stays the original's to show and to take back.
    journal.copy(
      record.type === "agent_end" ? { ...record, outcome: { ...record.outcome, isolation: undefined } } : record,
    );
  }
  // Copied replies name permits by number, and no new permit may take one of those.
  state.lastRecord = Math.max(state.lastRecord, original.lastRecord);
  for (const node of state.agents.values()) {
    const isRoot = node === state.root;
    if ((node.started && state.hasModel(node)) || isRoot) {
      const records = readAgentRecords(runPaths.transcript(from, node.name), warn);
      const wanted = (record: AgentRecord): boolean => (isRoot ? record.n <= point.n : record.at <= point.at);
      copyTranscript(records, runPaths.transcript(dir, node.name), wanted, {
        from: original.header.id,
        answer: ANSWER,
      });
    }
    if (isRoot || isFinal(node.status)) continue;
    const progress = node.started ? catchUp(state, dir, node, warn).progress : blankOutcome("cancelled");
    const outcome = {
      ...progress,
      status: "cancelled",
      cause: "forked",
      error: "It had not ended at the point where the run was forked.",
    } as const;
    journal.append({ type: "agent_end", agentId: node.id, runningMs: node.runningMs, outcome });
  }
}

/** Starts a new run from a point in an old one, which stays as it is. The working folder is not taken back in time. */
export function fork(reference: string, options: ForkOptions): Job {
  const { prompt, at, name, ...common } = { ...options };
  return startJob(common.signal, (lifetime) => {
    const job = { "the prompt": checkPrompt(prompt), "what it forks": [reference, at] };
    const create = async (naming: Naming): Promise<PreparedRun> => {
      const from = findRun(reference, common);
      const original = replayRun(from, lifetime.warn);
      const resumer = resumerOf(original);
      const { kind, id, forkedFrom } = original.header;
      if (!original.kind.hasParent)
        throw new UsageError(
          `A ${kind} has no parent whose conversation could be forked. Use \`brood redo\` to run items again.`,
        );
      if (
        original.workspace.branch &&
        (common.branch ?? original.workspace.branch.name) === original.workspace.branch.name
      ) {
        throw new UsageError(
          `That run lands on the branch ${original.workspace.branch.name}. Give the fork another with --branch.`,
        );
      }
      const point = forkPoint(from, at, lifetime.warn);
      const session = await openSession(kind, common, lifetime, original);
      const created = await createRun(
        session,
        { prompt, forkedFrom: [...forkedFrom, id], ...naming },
        lifetime,
        (journal, text) => {
          copyTree(original, from, point, journal, lifetime.warn);
          journal.append(followUp(journal.state, text));
        },
      );
      return { ...created, driver: resumer.driver({}) };
    };
    const takeUp = (id: string): Promise<PreparedRun> => prepareResume(id, common, lifetime);
    return underName({ name, kind: "run", options: common, job, create, takeUp }, lifetime);
  });
}
