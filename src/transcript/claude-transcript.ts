// Stop hooks that were written for Claude Code read the transcript, and give up on any format but its own.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { AgentRecord } from "./agent-records.js";
import { readAgentRecords } from "./agent-transcript.js";
import { isThinking, withoutProviderData } from "./content.js";
import { ignore, LineWriter, StorageError } from "./jsonl.js";
import { runPaths } from "./run-paths.js";

function messageIn(record: AgentRecord): ({ role: "user" | "assistant" } & Record<string, unknown>) | undefined {
  if (record.type === "user" || record.type === "tool_result") return { role: "user", content: record.content };
  if (record.type !== "reply" || record.discarded) return undefined;
  const { model, stopReason, usage } = record;
  const content = record.content.filter((block) => !isThinking(block)).map(withoutProviderData);
  return { role: "assistant", model, content, stop_reason: stopReason, usage };
}

/** Writes an agent's messages so far as Claude Code would have, and gives the file's path. */
export function writeClaudeTranscript(
  dir: string,
  agentName: string,
  about: { sessionId: string; cwd: string },
): string {
  const path = runPaths.transcriptForHooks(dir, agentName);
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, "", { mode: 0o600 });
  } catch (error) {
    throw new StorageError(path, error);
  }
  const writer = new LineWriter(path);
  try {
    for (const record of readAgentRecords(runPaths.transcript(dir, agentName), ignore)) {
      const message = messageIn(record);
      if (!message) continue;
      const timestamp = new Date(record.at).toISOString();
      writer.write(`${JSON.stringify({ type: message.role, ...about, timestamp, message })}\n`);
    }
  } finally {
    writer.close();
  }
  return path;
}
