import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import { threadId } from "node:worker_threads";
import { messageOf } from "../base/errors.js";
import { headBytes } from "../base/text.js";
import { providerFor } from "../model/anthropic.js";
import { ProcessScope } from "../process/scope.js";
import { saveOutput } from "../tools/fit-output.js";
import { AgentTranscript, readAgentRecords, replay } from "../transcript/agent-transcript.js";
import { copyTranscript } from "../transcript/copy-transcript.js";
import { FORMAT, StorageError, type Warn } from "../transcript/jsonl.js";
import type { Outcome } from "../transcript/outcome.js";
import { runPaths } from "../transcript/run-paths.js";
import type { Agent, AgentSetup, Assignment, Ending } from "./agent.js";
import type { Emit } from "./events.js";
import { type Host, Paused, type Stop } from "./host.js";
import { agentLoop } from "./loop.js";
import { endingOf } from "./next-step.js";
import { declineCalls } from "./tool-calls.js";

const FORK_ANSWER =
  "You are now a fork: a child that starts from this conversation. The original handles this call. Do only the task that follows, and end with your report.";

/** Writes whatever the transcript lacks of its opening, which for a new agent is all of it. */
function writeOpening(
  { setup, transcript }: Agent,
  { id, parentId, prompt, fork }: Assignment,
  path: string,
  warn: Warn,
): void {
  const identity = { id, parentId, thread: threadId };
  if (fork && !existsSync(path)) {
    const source = readAgentRecords(runPaths.transcript(setup.runDir, fork.agentName), warn);
    copyTranscript(source, path, ({ n }) => n <= fork.reply, { identity, from: fork.agentName, answer: FORK_ANSWER });
    for (const record of readAgentRecords(path, warn)) transcript.state.apply(record);
  }
  if (!transcript.state.header) {
    transcript.append({
      type: "agent",
      format: FORMAT,
      ...identity,
      model: setup.model.id,
      system: setup.system,
      tools: setup.tools,
    });
  }
  if (!transcript.state.hasPrompt) transcript.append({ type: "user", kind: "prompt", content: prompt });
}

async function drive(agent: Agent, emit: Emit): Promise<Ending> {
  try {
    const loop = agentLoop(agent);
    for (;;) {
      const next = await loop.next();
      if (next.done) return next.value;
      emit(next.value);
    }
  } catch (error) {
    const stop = agent.signal.reason as Stop | undefined;
    if (stop?.status === "paused") throw new Paused(stop.error);
    if (stop) return endingOf(agent, stop.status, stop.error);
    if (error instanceof Paused || error instanceof StorageError) throw error;
    return endingOf(agent, "failed", `brood itself failed: ${messageOf(error)}`);
  }
}

function conclude(agent: Agent, ending: Ending, emit: Emit): Outcome {
  const { setup, transcript } = agent;
  const { status, error, report } = ending;
  if (ending !== transcript.state.end) {
    declineCalls(agent, error ?? "", emit);
    transcript.append({ type: "end", status, error, report });
  }
  const outcome = transcript.state.outcome(status, error, headBytes(report, setup.reportBytes));
  if (outcome.summary.length === report.length) return outcome;
  const reportPath = runPaths.report(setup.runDir, agent.name, outcome.turns);
  saveOutput(reportPath, report);
  return { ...outcome, reportPath };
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
): Promise<Outcome> {
  const { name, parentId } = assignment;
  const path = runPaths.transcript(setup.runDir, name);
  const warn: Warn = (message) => emit({ type: "warning", message });
  // Each call of a reply may listen for the stop.
  setMaxListeners(0, signal);
  const provider = await providerFor(setup.connection);
  const transcript = new AgentTranscript(path, replay(existsSync(path) ? readAgentRecords(path, warn) : []));
  const agent: Agent = {
    name,
    isRoot: parentId === null,
    setup,
    transcript,
    provider,
    host,
    signal,
    processes: new ProcessScope(),
  };
  try {
    writeOpening(agent, assignment, path, warn);
    return conclude(agent, await drive(agent, emit), emit);
  } catch (error) {
    if (!(error instanceof Paused || error instanceof StorageError)) throw error;
    return transcript.state.outcome("paused", error.message, headBytes(transcript.state.findings, setup.reportBytes));
  } finally {
    transcript.close();
    await agent.processes.close();
  }
}
