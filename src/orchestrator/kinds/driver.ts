import type { AgentNode } from "../../transcript/agent-node.js";
import type { Cause } from "../../transcript/cause.js";
import type { Draft } from "../../transcript/jsonl.js";
import type { EndStatus, Outcome } from "../../transcript/outcome.js";
import type { RunRecord } from "../../transcript/run-records.js";
import type { RunState } from "../../transcript/run-state.js";
import type { PassRecord } from "../../transcript/workflow-records.js";
import type { Fleet } from "../fleet/fleet.js";
import type { Placement } from "../fleet/placement.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import type { Scope } from "../setup/scope.js";
import type { Session } from "../setup/session.js";
import type { Tree } from "../tree.js";

/** How a run ends. */
export interface RunEnding {
  status: EndStatus;
  cause: Cause | null;
  reason: string | null;
  /** The agent whose answer is a map's result. */
  reducedBy?: string;
}

export const COMPLETED: RunEnding = { status: "completed", cause: null, reason: null };

/** A run, as its driver may use it. */
export interface RunHandle extends RunContext {
  /** Aborted when the job is stopped. */
  readonly signal: AbortSignal;
  readonly tree: Pick<Tree, "spawn" | "send" | "stop" | "takeUp" | "onEnd">;
  readonly fleet: Fleet | undefined;
  /** The most that requests can have cost whose reply will never come. */
  readonly unconfirmedUsd: number;
}

/** For a kind whose children lead jobs of their own. A `head` is a child of the root whose `spawn` opens a scope. */
export interface Scopes {
  readonly sessions: readonly Session[];
  /** Nothing for a head that has no more part in the run. */
  sessionOf(head: AgentNode): Session | undefined;
  /** Nothing unless the head is at work. `placement` is where its agents work, if that is on a worker. */
  scopeOf(head: AgentNode): (Scope & { placement?: Placement }) | undefined;
}

/** What one kind of run does while it is at work. */
export interface Driver {
  readonly scopes?: Scopes;
  /** Before any agent starts. If it takes long, it first calls `openToSteering`. */
  begin(run: RunHandle, openToSteering: () => void): Promise<void>;
  /** Whether an unfinished agent, and all below it, are left for a later resume. */
  defers?(node: AgentNode): boolean;
  /** Wraps an agent's loop, while the agent holds its slot. */
  around?(agent: LiveAgent, loop: () => Promise<Outcome>): Promise<Outcome>;
  /** The agent's end is on record. */
  onAgentEnd?(node: AgentNode): void;
  /** Nothing runs. Whether the run ends now. */
  isDone(): boolean;
  finish(): Promise<RunEnding>;
}

/** What `resume` or `redo` was asked for. */
export interface Resumption {
  prompt?: string;
  limit?: number;
  isRedo?: boolean;
  /** For a workflow, what replaces its script or its args. */
  workflow?: Partial<Pick<PassRecord, "meta" | "script" | "args">>;
}

/** How a stored run of one kind is taken up. */
export interface Resumer {
  /** The records that set it going again. It may refuse. */
  records(state: RunState, asked: Resumption): Draft<RunRecord>[];
  driver(asked: Resumption): Driver;
}
