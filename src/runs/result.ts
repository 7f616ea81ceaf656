import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../base/errors.js";
import { plural } from "../base/text.js";
import { displayPath } from "../tools/files/paths.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { Cause } from "../transcript/cause.js";
import { type KindName, kindOf } from "../transcript/kinds.js";
import type { AgentStatus, Outcome, Source } from "../transcript/outcome.js";
import { runPaths } from "../transcript/run-paths.js";
import { ROOT_ID } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import { addUsage, cacheShareOf, emptyUsage, type Usage } from "../transcript/usage.js";
import { isMerged, type Landing } from "../transcript/workspace-records.js";
import { keepsEarlierWork } from "./attempts.js";
import { countByStatus } from "./names.js";
import { type Question, questionOf } from "./questions.js";
import { citationChecker } from "./sources.js";
import { agentStanding, isUndone, landingsByAgent, runStanding } from "./standing.js";

export interface AgentResult {
  id: string;
  number: number;
  parent_id: string | null;
  type: string;
  description: string;
  item: string | null;
  /** In a workflow, the phase that it was started in. */
  phase: string | null;
  status: AgentStatus;
  /** Why the status is not `completed`, as a word and as a sentence. */
  cause: Cause | null;
  error: string | null;
  /** Null for the root of a map, which has no model. */
  model: string | null;
  turns: number;
  /** Running time, without time in the queue or waiting for children. */
  duration_ms: number;
  usage: Usage;
  cost_usd: number | null;
  /** Relative to the working folder, when inside it. */
  files_changed: string[];
  /** Shell commands and the like that may have changed other files too. */
  untracked_calls: number;
  /** The tools of those calls. */
  untracked_tools: string[];
  /** What it retrieved from the web, and the URLs in its report that no agent did. */
  sources: Source[];
  unverified_urls: string[];
  /** For a child that worked on a copy: the commit that it started from, and where any work is that was not merged. */
  isolation: { base: string; unmerged: { branch: string | null; path: string | null; files: string[] } | null } | null;
  /** Test files, and tests as `file: name`, that its merged work took away. */
  removed_tests: string[];
  /** Those of `files_changed` that a child with a copy changed outside it, so that no check has seen them. */
  files_outside_copy: string[];
  /** Its work was taken back. */
  undone: boolean;
  /** It was redone and brought no work, so that of its earlier attempt stands. */
  kept_earlier_work: boolean;
  /** With `reuse`: the id of the run that its report was taken from, or else why it had to run. */
  reused_from: string | null;
  why_not_reused: string | null;
  /** What was not done of its last todo list. */
  open_todos: string[];
  /** Its scratch folder, if it left anything there. */
  scratch_path: string | null;
  structured_output: unknown;
  summary: string;
  /** The whole report, when `summary` was cut. */
  report_path: string | null;
  /** Null until the agent has started. */
  transcript_path: string | null;
}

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

export interface CacheFigures {
  /** The share of all input tokens that was read from the cache, from 0 to 1. Null before any input. */
  cache_read_share: number | null;
  /** What the run cost less than with no cache, net of the premium on writes and of renewals. Null if a price is unknown. */
  cache_saved_usd: number | null;
}

export interface BatchFigures {
  /** The requests that batches have answered. */
  batched_requests: number;
  /** Batches that are at the provider, for a resume to collect. `id` is null if it never arrived. */
  batches_out: { id: string | null; requests: number; sent_at: string }[];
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

/** An agent's report, uncut if its file is still there. */
export function wholeReport({ summary, report_path }: Pick<AgentResult, "summary" | "report_path">): string {
  return report_path ? (attempt(() => readFileSync(report_path, "utf8")) ?? `${summary}[cut]`) : summary;
}

/** An agent that is at work in its copy, or was killed there, lists files that only the copy has. What it has landed counts. */
function outcomeSoFar({ workspace, header }: RunState, { outcome, name }: AgentNode): Outcome | undefined {
  const stay = workspace.stays.get(name);
  if (!stay || !outcome || outcome.isolation) return outcome;
  const filesChanged = workspace.mergedFiles(name).map((file) => join(stay.mainRoot ?? header.cwd, file));
  return { ...outcome, filesChanged, isolation: { base: stay.head } };
}

function agentResult(
  state: RunState,
  dir: string,
  node: AgentNode,
  unverified: string[],
  landings: readonly Landing[],
  now: number | undefined,
): AgentResult {
  const { spawn } = node;
  const outcome = outcomeSoFar(state, node);
  const { kind, cwd } = state.header;
  const { base, unmerged } = outcome?.isolation ?? {};
  const standing = landings.filter(isMerged).filter(({ undone }) => !undone);
  // A redo that replaced the earlier work removed only the tests that its own landings did.
  const latest = standing.filter(({ agent }) => agent === standing.at(-1)?.agent);
  const show = (path: string): string => displayPath(path, cwd);
  return {
    id: node.id,
    number: node.number,
    parent_id: node.parent?.id ?? null,
    type: spawn?.agentType ?? "root",
    description: spawn?.description ?? state.workflows.get(node.id)?.pass.meta.name ?? kind,
    item: node.item ?? null,
    phase: spawn?.call?.phase ?? null,
    ...agentStanding(state, node, now !== undefined),
    model: state.hasModel(node) ? (node.model ?? state.modelFor(node)) : null,
    turns: outcome?.turns ?? 0,
    duration_ms: now === undefined ? node.runningMs : node.runningMsAt(now),
    usage: { ...node.usage },
    cost_usd: node.costUsd,
    files_changed: outcome?.filesChanged.map(show) ?? [],
    untracked_calls: outcome?.untrackedCalls ?? 0,
    untracked_tools: outcome?.untrackedTools ?? [],
    sources: outcome?.sources ?? [],
    unverified_urls: unverified,
    isolation:
      base === undefined
        ? null
        : {
            base,
            unmerged: unmerged
              ? { branch: unmerged.branch ?? null, path: unmerged.path ?? null, files: unmerged.files.map(show) }
              : null,
          },
    files_outside_copy: outcome?.isolation?.outsideCopy?.map(show) ?? [],
    kept_earlier_work: keepsEarlierWork(state, node),
    reused_from: node.reuse?.from?.run ?? null,
    why_not_reused: node.reuse?.why ?? null,
    open_todos: outcome?.openTodos ?? [],
    scratch_path: outcome?.scratchPath ?? null,
    removed_tests: latest.flatMap(({ removedTests = [] }) => removedTests),
    undone: isUndone(outcome, landings),
    structured_output: outcome?.structuredOutput ?? null,
    summary: outcome?.summary ?? "",
    report_path: outcome?.reportPath ?? null,
    transcript_path: node.started && state.hasModel(node) ? runPaths.transcript(dir, node.name) : null,
  };
}

function subtypeOf(status: AgentStatus, cause: Cause | null): RunResult["subtype"] {
  if (status === "completed") return "success";
  if (status === "max_turns") return "error_max_turns";
  if (cause === "schema_mismatch") return "error_max_structured_output_retries";
  return cause === "budget_usd" ? "error_max_budget_usd" : "error_during_execution";
}

export function usageOf({ byModel }: RunState): Usage {
  const usage = emptyUsage();
  for (const account of byModel.values()) addUsage(usage, account.usage);
  return usage;
}

export function cacheFiguresOf(state: RunState): CacheFigures {
  return {
    cache_read_share: cacheShareOf(usageOf(state)),
    cache_saved_usd: state.savedUsd,
  };
}

export function batchFiguresOf({ providerBatches: { answered, open } }: RunState): BatchFigures {
  return {
    batched_requests: answered,
    batches_out: [...open.values()].map(({ id = null, permits, at }) => ({
      id,
      requests: permits.length,
      sent_at: new Date(at).toISOString(),
    })),
  };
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
