import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import { messageOf } from "../base/errors.js";
import { headBytes } from "../base/text.js";
import { withScratch } from "../policy/scratch.js";
import { ProcessScope } from "../process/scope.js";
import { saveOutput } from "../tools/fit-output.js";
import { AgentTranscript } from "../transcript/agent-transcript.js";
import { StorageError, type Warn } from "../transcript/jsonl.js";
import type { Outcome } from "../transcript/outcome.js";
import { runPaths } from "../transcript/run-paths.js";
import type { Agent, AgentSetup, Assignment, Ending } from "./agent.js";
import { EarlyCalls } from "./early-calls.js";
import type { Emit } from "./events.js";
import { type Host, Paused, type Stop } from "./host.js";
import { NoContent } from "./item-content.js";
import { agentLoop } from "./loop.js";
import { carryOverReads } from "./moved.js";
import { endingOf } from "./next-step.js";
import { internalError } from "./notices.js";
import { writeOpening } from "./opening.js";
import { tidyScratch } from "./scratch.js";
import { todoLines } from "./shortfall.js";
import { declineCalls } from "./tool-calls.js";

async function drive(agent: Agent, emit: Emit): Promise<Ending> {
  const early = new EarlyCalls(agent);
  try {
    const refusal = await writeOpening(agent, emit);
    if (refusal) return refusal;
    const loop = agentLoop(agent, early);
    for (;;) {
      const next = await loop.next();
      if (next.done) return next.value;
      emit(next.value);
    }
  } catch (error) {
    const stop = agent.signal.reason as Stop | undefined;
    if (stop?.status === "paused") throw new Paused(stop.error);
    if (stop) return endingOf(agent, { ...stop, status: stop.status });
    if (error instanceof Paused || error instanceof StorageError) throw error;
    if (error instanceof NoContent)
      return endingOf(agent, { status: "failed", cause: "blocked", error: error.message });
    return endingOf(agent, internalError(messageOf(error)));
  } finally {
    await early.drop();
  }
}

function conclude(agent: Agent, ending: Ending, emit: Emit): Outcome {
  const { setup, assignment, transcript } = agent;
  const { status, cause, error, report, structuredOutput } = ending;
  if (ending !== transcript.state.end) {
    declineCalls(agent, error ?? "", emit);
    transcript.append({ type: "end", status, cause, error, report, structuredOutput });
  }
  const { openTodos } = transcript.state.activity;
  // The answer of a run or of an attempt stays the model's own, since it is printed or scored as it is.
  const listsTodos = openTodos.length > 0 && assignment.parentId !== null;
  const whole = listsTodos ? `${report}\n\nOpen todos:\n${todoLines(openTodos)}`.trimStart() : report;
  const outcome = {
    ...transcript.state.outcome(ending, headBytes(whole, setup.reportBytes)),
    structuredOutput,
  };
  if (outcome.summary.length === whole.length) return outcome;
  const reportPath = runPaths.report(setup.runDir, assignment.name, outcome.turns, assignment.headId);
  saveOutput(reportPath, whole);
  return { ...outcome, reportPath };
}

export type AgentStart = Pick<Agent, "setup" | "assignment" | "host" | "signal" | "onTaskSeen"> &
  Partial<Pick<Agent, "emit">>;

/** The agent as the transcript at `path` leaves it. The caller closes that, and its processes. */
export function openAgent(start: AgentStart, path: string, warn: Warn): Agent {
  const { setup, assignment, signal } = start;
  // Each call of a reply may listen for the stop.
  setMaxListeners(0, signal);
  const transcript = new AgentTranscript(path);
  if (existsSync(path)) transcript.replay(warn);
  const { policy: rights, env } = assignment.environment ?? setup;
  const policy = withScratch(rights, runPaths.scratch(setup.runDir, assignment.name, assignment.headId));
  const agent: Agent = { emit: () => undefined, ...start, policy, env, transcript, processes: new ProcessScope() };
  carryOverReads(agent);
  return agent;
}

/**
 * Takes an agent from wherever its transcript stands to its end, or to a pause. When this resolves, every process that
 * the agent started is gone. An outcome of `paused` that the run did not ask for means that the disk is full.
 */
export async function runAgent(
  setup: AgentSetup,
  assignment: Assignment,
  host: Host,
  signal: AbortSignal,
  emit: Emit,
  onTaskSeen?: Agent["onTaskSeen"],
): Promise<Outcome> {
  const path = runPaths.transcript(setup.runDir, assignment.name);
  const warn: Warn = (message) => emit({ type: "warning", message });
  const agent = openAgent({ setup, assignment, host, signal, emit, onTaskSeen }, path, warn);
  const { transcript } = agent;
  let outcome: Outcome;
  try {
    outcome = conclude(agent, await drive(agent, emit), emit);
  } catch (error) {
    if (!(error instanceof Paused || error instanceof StorageError)) throw error;
    // The run knows why it pauses, and fills that in.
    const cause = error instanceof StorageError ? "storage" : null;
    outcome = transcript.state.outcome(
      { status: "paused", cause, error: error.message },
      headBytes(transcript.state.findings, setup.reportBytes),
    );
  } finally {
    transcript.close();
    await agent.processes.close();
  }
  return { ...outcome, scratchPath: tidyScratch(agent.policy.scratchDir as string) };
}
