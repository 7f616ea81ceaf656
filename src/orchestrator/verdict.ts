import { plural } from "../base/text.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { Cause } from "../transcript/cause.js";
import { type EndStatus, isFinal } from "../transcript/outcome.js";
import type { RunState } from "../transcript/run-state.js";
import { countByStatus } from "../runs/result.js";
import type { Halt } from "./run-context.js";

/** How a run ends. */
export interface RunVerdict {
  status: EndStatus;
  cause: Cause | null;
  reason: string | null;
}

const COMPLETED: RunVerdict = { status: "completed", cause: null, reason: null };

/** A run ends as its parent did, and a map as the items that were not `deferred`. */
export function verdictOf(state: RunState, halt: Halt | undefined, deferred: ReadonlySet<AgentNode>): RunVerdict {
  const { root, header, agents } = state;
  const due = header.kind === "run" ? [...agents.values()] : state.items.filter((node) => !deferred.has(node));
  // A halt that came too late to keep anyone from ending changes nothing.
  if (halt && (due.some((node) => !isFinal(node.status)) || state.workspace.activeStay(root.name))) return halt;
  const { status = "failed", cause = null, error = null } = root.outcome ?? {};
  // The root of a map ends only if all the work was checked at once.
  if (header.kind === "run" || (root.outcome && status !== "completed")) return { status, cause, reason: error };
  const failed = due.filter((node) => node.status !== "completed");
  if (failed.length === 0) return COMPLETED;
  return {
    status: "failed",
    cause: "items_failed",
    reason: `${failed.length} of ${plural(due.length, "item")} did not complete: ${countByStatus(failed)}.`,
  };
}

/** How its attempts were scored is no part of it. */
export function verdictOfSuite(isDone: boolean, halt: Halt | undefined): RunVerdict {
  return halt && !isDone ? halt : COMPLETED;
}
