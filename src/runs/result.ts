import { createHash } from "node:crypto";
import { plural } from "../base/text.js";
import type { Cause } from "../transcript/cause.js";
import { type KindName, kindOf } from "../transcript/kinds.js";
import type { AgentStatus } from "../transcript/outcome.js";
import { ROOT_ID } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import type { Usage } from "../transcript/usage.js";
import { type AgentResult, agentResult } from "./agent-result.js";
import { type BatchFigures, batchFiguresOf, type CacheFigures, cacheFiguresOf, usageOf } from "./figures.js";
import { countByStatus } from "./names.js";
import { type Question, questionOf } from "./questions.js";
import { citationChecker } from "./sources.js";
import { landingsByAgent, runStanding } from "./standing.js";

export interface ModelUsage {
  inputTokens: number;
  outputTokens: number;
  cacheReadInputTokens: number;
  cacheCreationInputTokens: number;
  webSearchRequests: number;
  costUSD: number | null;
  contextWindow: number | null;
  maxOutputTokens: number | null;
}

export interface PermissionDenial {
  tool_name: string;
  tool_use_id: string;
  tool_input: unknown;
  agent_id: string;
  reason: string;
  /** The flag that would have allowed the call, if any would. */
  flag: string | null;
  /** A person was asked, and said no. */
  by_user: boolean;
  /** The agent made the call again, as after a resume with more rights, and was allowed to. */
  allowed_later: boolean;
}

export interface RunResult extends BatchFigures, CacheFigures {
  type: "result";
  subtype:
    | "success"
    | "error_during_execution"
    | "error_max_turns"
    | "error_max_budget_usd"
    | "error_max_structured_output_retries";
  is_error: boolean;
  status: AgentStatus;
  /** Why the run did not complete, as a word. */
  cause: Cause | null;
  kind: KindName;
  /** The parent's answer, or a map's: its reducer's, or the count of its items. Present when the status is `completed`. */
  result?: string;
  /** The answer as data, when it had to fit a schema, or what a workflow's script returned. */
  structured_output?: unknown;
  /** Why the run did not complete. */
  errors?: string[];
  session_id: string;
  /** What `--name` gave it. */
  name: string | null;
  /** The working folder. */
  cwd: string;
  uuid: string;
  duration_ms: number;
  duration_api_ms: number;
  /** The parent's turns. */
  num_turns: number;
  stop_reason: string | null;
  total_cost_usd: number | null;
  /** The most that requests can have cost whose reply never arrived whole. It counts against the budget. */
  unconfirmed_usd: number | null;
  usage: Usage;
  modelUsage: Record<string, ModelUsage>;
  permission_denials: PermissionDenial[];
  /** Calls that wait for approval. */
  questions: Question[];
  /** The branch that merged work landed on, if not in the working folder. */
  branch: string | null;
  /** With `end`, children's work is merged into the root's, and has reached the user only if the root lists it as changed. */
  verify_at: "each" | "end" | null;
  /** In a map that was reduced, the agent that gave the answer. The root has that answer too. */
  reduced_by: string | null;
  agents: AgentResult[];
}

/** The agents that a map was started for. */
export function itemsOf(result: RunResult): AgentResult[] {
  return kindOf(result).hasItems
    ? result.agents.filter(({ parent_id, item }) => parent_id === ROOT_ID && item !== null)
    : [];
}

function subtypeOf(status: AgentStatus, cause: Cause | null): RunResult["subtype"] {
  if (status === "completed") return "success";
  if (status === "max_turns") return "error_max_turns";
  if (cause === "schema_mismatch") return "error_max_structured_output_retries";
  return cause === "budget_usd" ? "error_max_budget_usd" : "error_during_execution";
}

export function buildResult(state: RunState, dir: string, live: boolean): RunResult {
  const { header, kind, root } = state;
  const { status, cause, reason } = runStanding(state, live);
  const { verify, verifyAt } = state.session.options;
  const nodes = [...state.agents.values()];
  const unverified = citationChecker(state);
  const landings = landingsByAgent(state);
  // Nothing is recorded while a request or a command is under way, yet time passes.
  const now = status === "running" ? Date.now() : undefined;
  const agents = nodes.map((node) => agentResult(state, dir, node, unverified(node), landings.get(node.id) ?? [], now));
  const parent = agents[0] as AgentResult;
  if (kind.hasItems)
    parent.summary = `${plural(state.items.length, "item")}: ${countByStatus(state.items) || "nothing to do"}.`;
  const reducer = state.agents.get(state.end?.reducedBy ?? "");
  const { structuredOutput } = (reducer ?? root).outcome ?? {};
  if (reducer)
    Object.assign(parent, { summary: reducer.outcome?.summary, structured_output: structuredOutput ?? null });
  if (kind.hasAttempts) parent.summary = `${plural(state.suite.record?.attempts.length ?? 0, "attempt")}.`;

  const usage = usageOf(state);
  const modelUsage: Record<string, ModelUsage> = {};
  for (const [model, account] of state.byModel) {
    modelUsage[model] = {
      inputTokens: account.usage.input_tokens,
      outputTokens: account.usage.output_tokens,
      cacheReadInputTokens: account.usage.cache_read_input_tokens,
      cacheCreationInputTokens: account.usage.cache_creation_input_tokens,
      webSearchRequests: account.searches,
      costUSD: account.costUsd,
      contextWindow: state.session.models[model]?.window ?? null,
      maxOutputTokens: state.session.models[model]?.maxOutputTokens ?? null,
    };
  }

  return {
    type: "result",
    subtype: subtypeOf(status, cause),
    is_error: status !== "completed",
    status,
    cause,
    kind: header.kind,
    ...(status === "completed" ? { result: parent.summary } : { errors: reason ? [reason] : [] }),
    ...((status === "completed" || (kind.hasScript && state.end)) &&
      structuredOutput !== undefined && { structured_output: structuredOutput }),
    session_id: header.id,
    name: header.name ?? null,
    cwd: header.cwd,
    uuid: uuidOf(`${header.id}/${state.lastRecord}`),
    duration_ms: now === undefined ? state.clock.ms : state.clock.msAt(now),
    duration_api_ms: state.apiMs,
    num_turns: parent.turns,
    stop_reason: root.outcome?.stopReason ?? null,
    total_cost_usd: state.costUsd,
    unconfirmed_usd: state.unconfirmedUsd,
    usage,
    ...cacheFiguresOf(state),
    ...batchFiguresOf(state),
    modelUsage,
    permission_denials: nodes.flatMap(({ id, outcome }) =>
      (outcome?.denials ?? []).map(({ tool, toolUseId, input, reason: why, flag, byUser, allowedLater = false }) => ({
        tool_name: tool,
        tool_use_id: toolUseId,
        tool_input: input,
        agent_id: id,
        reason: why,
        flag,
        by_user: byUser,
        allowed_later: allowedLater,
      })),
    ),
    questions: [...state.questions.open.values()].map((record) => questionOf(state, record)),
    branch: state.workspace.branch?.name ?? null,
    verify_at: verify === undefined ? null : verifyAt === "end" ? "end" : "each",
    reduced_by: reducer?.id ?? null,
    agents,
  };
}

/** A UUID that follows from `name`, so that the same state of a run always gives the same result. */
function uuidOf(name: string): string {
  const hex = createHash("sha256").update(name).digest("hex");
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(12, 15)}-a${hex.slice(15, 18)}-${hex.slice(18, 30)}`;
}
