import type { AgentStatus } from "../../index.js";
import { KILLED } from "../../orchestrator/result.js";
import { toneOf } from "./format.js";
import type { Span } from "./text.js";

/** To scripts a killed run is `paused`, as it resumes like one. A person should learn that nobody paused it. */
export function statusSpan({ status, error }: { status: AgentStatus; error: string | null | undefined }): Span {
  return { text: error === KILLED ? "killed" : status, tone: toneOf(status) };
}
