import type { LoopEvent } from "../../loop/events.js";
import type { PermissionMode } from "../../policy/access.js";
import type { Limits } from "../../runs/limits.js";
import type { Question } from "../../runs/questions.js";
import type { RunResult } from "../../runs/result.js";
import type { Cause } from "../../transcript/cause.js";
import type { AgentStatus, EndStatus } from "../../transcript/outcome.js";
import type { Decision } from "../../transcript/run-records.js";
import type { Usage } from "../../transcript/usage.js";

export type RunEvent =
  | {
      type: "run_start";
      runId: string;
      /** The run's folder. */
      dir: string;
      kind: RunResult["kind"];
      resumed: boolean;
      /** For a workflow. `file` is null for a function given in code. */
      workflow?: { name: string; file: string | null };
      /** `parent` is null for a map, which has no parent model. */
      models: { parent: string | null; child: string; small: string };
      concurrency: number;
      /** Null when no model has a known price. */
      maxBudgetUsd: number | null;
      maxBudgetTokens: number | null;
      /** For the default cap in tokens, the models that it covers. One that was set covers all. */
      maxBudgetTokensFor: string[] | null;
      permissionMode: PermissionMode;
      /** Without its password. Null when children run here. */
      queue: string | null;
      /** What the run will deny, a few words each. */
      denies: string[];
    }
  /** A child joined the tree. A resumed run first sends this for each child that it has. */
  | {
      type: "agent_added";
      agentId: string;
      number: number;
      parentId: string;
      agentType: string;
      description: string;
      item: string | null;
      phase: string | null;
      model: string;
      status: AgentStatus;
      usage: Usage;
      costUsd: number | null;
    }
  | { type: "agent_start"; agentId: string }
  | { type: "agent_status"; agentId: string; status: "queued" | "running" | "waiting" }
  | {
      type: "agent_end";
      agentId: string;
      status: EndStatus;
      cause: Cause | null;
      error: string | null;
      summary: string;
      turns: number;
      /** Its running time, as in the result. */
      durationMs: number;
      costUsd: number | null;
    }
  /** A request was paid for. */
  | { type: "usage"; agentId: string; model: string; usage: Usage; costUsd: number | null; runCostUsd: number | null }
  /** What a map will cost at the rate of the items so far. */
  | {
      type: "projection";
      ended: number;
      total: number;
      projectedUsd: number;
      /** No part of the projection, but it counts against the cap too. */
      unconfirmedUsd: number;
      maxBudgetUsd: number;
      overBudget: boolean;
    }
  /** A call waits for approval. */
  | ({ type: "question" } & Question)
  | { type: "answer"; agentId: string; id: string; decision: Decision }
  /** A child's work was merged, or sent back. `files` counts those changed, or those in conflict. */
  | {
      type: "merge";
      agentId: string;
      outcome: "merged" | "conflict" | "failed" | "unapproved";
      files: number;
      /** It has only joined the work that waits for the check at the end. */
      gathered?: true;
    }
  /** A workflow's script called `log` or `phase`. */
  | { type: "workflow_log"; agentId: string; kind: "log" | "phase"; text: string }
  /** A batch was sent or taken up, is being cancelled, or has ended. `id` is null until the provider has told it. */
  | {
      type: "batch";
      number: number;
      id: string | null;
      status: "out" | "cancelling" | "ended";
      requests: number;
      /** In milliseconds since 1970. */
      sentAt: number;
    }
  /** An attempt of a suite has its outcome. */
  | { type: "score"; agentId: string }
  | { type: "limits"; limits: Limits }
  /** What the run is doing, when no agent's event shows it. */
  | { type: "notice"; message: string }
  | (LoopEvent & { agentId: string })
  /** The last event. */
  | RunResult;
