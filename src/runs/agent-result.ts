// One agent's part of a run's result.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../base/errors.js";
import { displayPath } from "../tools/files/paths.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { Cause } from "../transcript/cause.js";
import type { AgentStatus, Outcome, Source } from "../transcript/outcome.js";
import { runPaths } from "../transcript/run-paths.js";
import type { RunState } from "../transcript/run-state.js";
import type { Usage } from "../transcript/usage.js";
import { isMerged, type Landing } from "../transcript/workspace-records.js";
import { keepsEarlierWork } from "./attempts.js";
import { agentStanding, isUndone } from "./standing.js";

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

export function agentResult(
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
