import type { CompactionStage } from "../transcript/agent-records.js";

/** What one agent's loop reports as it goes. */
export type LoopEvent =
  | { type: "request_start"; turn: number; model: string /** An estimate. */; inputTokens: number }
  /** A piece of a reply as it streams. After a `retry`, the reply starts again. */
  | { type: "delta"; kind: "text" | "thinking"; text: string }
  | { type: "message"; turn: number; text: string; stopReason: string; contextTokens: number }
  /** `callKey` is unique in the run, which `toolUseId` is not with every server. */
  | { type: "tool_call"; callKey: string; toolUseId: string; name: string; input: unknown; summary: string }
  | {
      type: "tool_result";
      callKey: string;
      toolUseId: string;
      name: string;
      isError: boolean;
      denied: boolean;
      summary: string;
      durationMs: number;
    }
  /** `attempt` is 0 while a rate limit is waited out, which uses up no retries. */
  | { type: "retry"; attempt: number; fault: string; message: string }
  | { type: "compaction"; stage: CompactionStage; tokensBefore: number; tokensAfter: number }
  | { type: "warning"; message: string };

export type Emit = (event: LoopEvent) => void;
