import { UsageError } from "../base/errors.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { readAgentRecords } from "../transcript/agent-transcript.js";
import { type Draft, StorageError, type Warn } from "../transcript/jsonl.js";
import { isFinal } from "../transcript/outcome.js";
import { missingRecords, RunJournal, replayRun } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import type { RunRecord } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import type { PreparedRun } from "./hosted-run.js";
import { type Job, startJob } from "./job.js";
import { checkFits, checkModels, checkPrompt, deferBeyond, sessionOf } from "./new-run.js";
import { lockRun } from "./run-lock.js";
import { type CommonOptions, type Plan, planRun } from "./run-options.js";
import { findAgent, findRun } from "./stored-runs.js";
import { hearsReports } from "./tree.js";

const GO_ON = "You ended before your task was done. Go on from where you stood, and finish it.";

export interface ResumeOptions extends CommonOptions {
  /** A follow-up for the parent. */
  prompt?: string;
  /** For a map: run only so many of the items that are left. */
  limit?: number;
}

export interface RedoOptions extends CommonOptions {
  /** Replaces the children's brief. */
  prompt?: string;
}

/** The saved options under those given now. Refuses a run that lacks a tool which its agents were given in code. */
export function planAgain({ header, session }: RunState, options: CommonOptions): Plan {
  const missing = session.tools.filter((name) => !options.tools?.some((tool) => tool.name === name));
  if (missing.length > 0) {
    throw new UsageError(
      `Run ${header.id} was given tools in code: ${missing.join(", ")}. Continue it from the library, with the same \`tools\`.`,
    );
  }
  return planRun(header.kind, options, session.options);
}

/** The record that gives the parent a follow-up, whether or not it had ended. */
export function followUp(state: RunState, text: string): Draft<RunRecord> {
  const about = { key: `user-${state.lastRecord}`, agentId: state.root.id };
  return isFinal(state.root.status)
    ? { type: "continue", ...about, background: false, message: text }
    : { type: "message", ...about, text };
}

/** Reads the first record of each transcript that may be taken up, which throws if it is of a newer format. */
function checkFormats(state: RunState, dir: string): void {
  for (const node of state.agents.values()) {
    if (node.started && (node.status !== "completed" || node === state.root)) {
      const [_header] = readAgentRecords(runPaths.transcript(dir, node.name), () => undefined);
    }
  }
}

/** Takes up a stored run. `decide` may refuse, and otherwise gives the records that set it going; until then nothing is written. */
async function reopen(
  reference: string,
  options: CommonOptions,
  prompt: string | undefined,
  signal: AbortSignal,
  decide: (state: RunState) => Draft<RunRecord>[],
): Promise<PreparedRun> {
  const dir = findRun(reference, options);
  const unlock = await lockRun(dir);
  let journal: RunJournal | undefined;
  try {
    const warnings: string[] = [];
    const warn: Warn = (message) => warnings.push(message);
    const state = replayRun(dir, warn);
    checkFormats(state, dir);
    // Damaged lines in these are named when each agent takes up its own transcript.
    const caughtUp = [...missingRecords(state, dir, () => undefined)];
    const drafts = decide(state);
    const plan = planAgain(state, options);
    const models = await checkModels(plan, state.header.kind, signal, warnings);
    if (prompt !== undefined) checkFits(plan, models, state.header.kind, checkPrompt(prompt));

    journal = new RunJournal(dir, state);
    for (const draft of [{ type: "resume", ...sessionOf(plan, models) } as const, ...caughtUp, ...drafts])
      journal.append(draft);
    return { plan, models, journal, unlock, warnings, resumed: true };
  } catch (error) {
    journal?.close();
    unlock();
    throw error instanceof StorageError
      ? new UsageError(`${error.message}. Free some space, and resume again.`)
      : error;
  }
}

function retriesOf(state: RunState, nodes: readonly AgentNode[]): Draft<RunRecord>[] {
  return nodes.map(({ id }) => ({
    type: "continue",
    key: `retry-${id}-${state.lastRecord}`,
    agentId: id,
    background: false,
    message: GO_ON,
  }));
}

/** Continues a run with its saved options, under those given here. Nothing that has completed is asked for again. */
export function resume(reference = "last", options: ResumeOptions = {}): Job {
  const { prompt, limit, ...common } = options;
  return startJob(common.signal, async (signal) => {
    const defer = deferBeyond(limit);
    const prepared = await reopen(reference, common, prompt, signal, (state) => {
      const { root, header } = state;
      const fellShort = ({ status }: AgentNode): boolean => isFinal(status) && status !== "completed";
      if (header.kind === "map") {
        if (prompt !== undefined)
          throw new UsageError(
            "A map has no parent to read a follow-up. Use `brood redo` with --prompt to run items again.",
          );
        if (root.children.length === 0)
          throw new UsageError(`Run ${header.id} has lost its list of items, so it cannot be resumed.`);
        return retriesOf(state, root.children.filter(fellShort));
      }
      if (limit !== undefined) throw new UsageError("--limit works only when the run is a map.");
      return prompt === undefined ? retriesOf(state, [root].filter(fellShort)) : [followUp(state, prompt)];
    });
    return { ...prepared, defer };
  });
}

/** Runs children afresh, keeping their old transcripts. Their parent hears the new reports, and goes on from them. */
export function redo(reference: string, agents: readonly string[], options: RedoOptions = {}): Job {
  const { prompt, ...common } = options;
  return startJob(common.signal, async (signal) => {
    const prepared = await reopen(reference, common, prompt, signal, (state) => {
      const chosen = new Set(agents.map((agent) => findAgent(state, agent)));
      if (chosen.size === 0 || chosen.has(state.root))
        throw new UsageError("Name the children to redo. To start the parent again, use `brood fork`.");
      return [...chosen].map((node) => {
        const label = `Child ${node.number} (${node.id})`;
        if (!isFinal(node.status)) throw new UsageError(`${label} has not ended yet. Resume the run first.`);
        if (
          node
            .lineage()
            .slice(1)
            .some((above) => chosen.has(above))
        )
          throw new UsageError(`${label} works for another child that is to be redone. Name that one alone.`);
        const key = `redo-${node.id}-${state.lastRecord}`;
        return {
          type: "continue",
          key,
          agentId: node.id,
          background: hearsReports({ state }, node.parent),
          redo: { prompt },
        };
      });
    });
    // Items of a map that have yet to be started wait for a resume.
    return { ...prepared, defer: (items) => items.filter(({ started, attempt }) => !started && attempt === 1) };
  });
}
