import { existsSync } from "node:fs";
import { threadId } from "node:worker_threads";
import { readAgentRecords } from "../transcript/agent-transcript.js";
import { text } from "../transcript/content.js";
import { copyTranscript } from "../transcript/copy-transcript.js";
import { FORMAT, type Warn } from "../transcript/jsonl.js";
import { runPaths } from "../transcript/run-paths.js";
import type { Agent } from "./agent.js";
import type { Emit } from "./events.js";
import { fromHooks, runHooks } from "./hooks.js";

const FORK_ANSWER =
  "You are now a fork: a child that starts from this conversation. The original handles this call. Do only the task that follows, and end with your report.";

/** Writes whatever the transcript lacks of its opening, which for a new agent is all of it. */
export async function writeOpening(agent: Agent, emit: Emit): Promise<void> {
  const { setup, transcript, policy } = agent;
  const { id, name, parentId, type, prompt, fork } = agent.assignment;
  const identity = { id, parentId, thread: threadId };
  const path = runPaths.transcript(setup.runDir, name);
  if (fork && !existsSync(path)) {
    const warn: Warn = (message) => emit({ type: "warning", message });
    const source = readAgentRecords(runPaths.transcript(setup.runDir, fork.agentName), warn);
    copyTranscript(source, path, ({ n }) => n <= fork.reply, { identity, from: fork.agentName, answer: FORK_ANSWER });
    for (const record of readAgentRecords(path, warn)) transcript.state.apply(record);
  }
  if (!transcript.state.header) {
    const { system, tools } = setup;
    transcript.append({ type: "agent", format: FORMAT, ...identity, model: setup.model.id, system, tools });
  }
  if (transcript.state.hasPrompt) return;
  const hooks =
    parentId === null
      ? undefined
      : await runHooks(agent, { hook_event_name: "SubagentStart", agent_id: id, agent_type: type });
  const content = [...prompt, ...fromHooks(hooks?.context ?? []).map(text)];
  transcript.append({ type: "user", kind: "prompt", folder: policy.cwd, content });
}
