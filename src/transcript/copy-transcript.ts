import { renameSync, rmSync } from "node:fs";
import type { AgentRecord, AgentRecordOf } from "./agent-records.js";
import { AgentTranscript } from "./agent-transcript.js";

interface ForkPoint {
  /** Replaces the original's in the first record, when the copy is another agent. */
  identity?: Pick<AgentRecordOf<"agent">, "id" | "parentId" | "thread">;
  from: string;
  /** What calls that are open at that point are told. */
  answer: string;
}

/** Copies records for as long as `wanted` holds, and marks the fork. The copy appears whole or not at all. */
export function copyTranscript(
  records: Iterable<AgentRecord>,
  path: string,
  wanted: (record: AgentRecord) => boolean,
  fork: ForkPoint,
): void {
  const draftPath = `${path}.partial`;
  rmSync(draftPath, { force: true });
  const copy = new AgentTranscript(draftPath);
  try {
    for (const record of records) {
      if (!wanted(record)) break;
      copy.copy(record.type === "agent" ? { ...record, ...fork.identity } : record);
    }
    copy.append({ type: "fork", from: fork.from, answer: fork.answer, newAgent: fork.identity !== undefined });
  } finally {
    copy.close();
  }
  renameSync(draftPath, path);
}
