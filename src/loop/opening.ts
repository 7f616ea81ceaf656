import { existsSync } from "node:fs";
import { threadId } from "node:worker_threads";
import { readAgentRecords } from "../transcript/agent-transcript.js";
import { textOf } from "../transcript/block-text.js";
import { text } from "../transcript/content.js";
import { copyTranscript } from "../transcript/copy-transcript.js";
import { FORMAT, type Warn } from "../transcript/jsonl.js";
import { runPaths } from "../transcript/run-paths.js";
import type { Agent, Assignment, Ending } from "./agent.js";
import type { Emit } from "./events.js";
import { fromHooks, runHooks } from "./hooks.js";
import { REFUSED, refusalOf } from "./user-prompts.js";
import { readContent } from "./item-content.js";

const FORK_ANSWER =
  "You are now a fork: a child that starts from this conversation. The original handles this call. Do only the task that follows, and end with your report.";

/** Starts a fork's transcript as a copy of its parent's. Whether it did: one that has started is left alone. */
export function copyForkedHistory(runDir: string, { id, name, parentId, fork }: Assignment, emit: Emit): boolean {
  const path = runPaths.transcript(runDir, name);
  if (!fork || existsSync(path)) return false;
  const warn: Warn = (message) => emit({ type: "warning", message });
  const source = readAgentRecords(runPaths.transcript(runDir, fork.agentName), warn);
  const identity = { id, parentId, thread: threadId };
  copyTranscript(source, path, ({ n }) => n <= fork.reply, { identity, from: fork.agentName, answer: FORK_ANSWER });
  return true;
}

/** Writes whatever the transcript lacks of its opening, which for a new agent is all of it. Ends an agent whose prompt is refused. */
export async function writeOpening(agent: Agent, emit: Emit): Promise<Ending | undefined> {
  const { setup, transcript, policy } = agent;
  const { id, parentId, type, prompt, contentFile, userPrompt } = agent.assignment;
  const identity = { id, parentId, thread: threadId };
  if (copyForkedHistory(setup.runDir, agent.assignment, emit)) transcript.replay(() => undefined);
  if (!transcript.state.header) {
    const { effort, system, tools } = setup;
    transcript.append({ type: "agent", format: FORMAT, ...identity, model: setup.model.id, effort, system, tools });
  }
  if (transcript.state.hasPrompt) return undefined;
  const refusal = userPrompt === undefined ? undefined : await refusalOf(agent, userPrompt);
  if (refusal) {
    // A conversation goes on without those words. Elsewhere a resume puts them to the hook again.
    if (setup.inConversation)
      transcript.append({
        type: "user",
        kind: "prompt",
        folder: policy.cwd,
        content: prompt.map((block) => (block.text === userPrompt ? text(REFUSED) : block)),
      });
    return refusal;
  }
  const { text: shown, ...known } =
    contentFile === undefined ? {} : await readContent(agent, contentFile, Buffer.byteLength(textOf(prompt)));
  const hooks =
    parentId === null
      ? undefined
      : await runHooks(agent, { hook_event_name: "SubagentStart", agent_id: id, agent_type: type });
  const content = [
    ...(shown ? prompt.toSpliced(-1, 0, text(shown)) : prompt),
    ...fromHooks(hooks?.context ?? []).map(text),
  ];
  transcript.append({ type: "user", kind: "prompt", folder: policy.cwd, ...known, content });
  return undefined;
}
