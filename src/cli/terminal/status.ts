import type { AgentResult } from "../../index.js";
import { toneOf } from "./format.js";
import type { Span } from "./text.js";

/** To scripts a killed run is `paused`, as it resumes like one. A person should learn that nobody paused it. */
export function statusSpan({ status, cause, parent_id }: Pick<AgentResult, "status" | "cause" | "parent_id">): Span {
  return { text: cause === "killed" && parent_id === null ? "killed" : status, tone: toneOf(status) };
}
