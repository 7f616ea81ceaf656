import type { AgentNode } from "../transcript/agent-node.js";
import type { Cause } from "../transcript/cause.js";
import type { Draft } from "../transcript/jsonl.js";
import type { RunRecord } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import type { RunEvent } from "./events/events.js";
import type { Tracing } from "./events/tracing.js";
import type { Models } from "./setup/models.js";
import type { Plan } from "./setup/plan.js";
import type { Scope } from "./setup/scope.js";
import type { Session } from "./setup/session.js";

/** Why a run stops short of its end: a fault of the whole run, or the user. */
export interface Halt {
  status: "paused" | "cancelled";
  cause: Cause;
  reason: string;
}

/** What the parts of a run have in common. */
export interface RunContext {
  readonly dir: string;
  readonly session: Session;
  readonly plan: Plan;
  readonly models: Models;
  readonly state: RunState;
  readonly tracing: Tracing | undefined;
  readonly halt: Halt | undefined;
  /** Aborted when `halt` is set. */
  readonly halting: AbortController;
  /** The run's own session, but for an agent in a scope. */
  sessionOf(node: AgentNode): Session;
  scopeOf(node: AgentNode): Scope | undefined;
  /** Whether the record reached the disk. If it did not, the run is pausing. */
  record(draft: Draft<RunRecord>): boolean;
  emit(event: RunEvent): void;
  /** A warning about the whole run. */
  warn(message: string): void;
  /** Starts nothing more, and lets requests and tools in flight finish, since they are paid for. */
  pause(cause: Cause, reason: string): void;
}
