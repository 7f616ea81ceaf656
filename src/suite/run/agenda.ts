import { existsSync } from "node:fs";
import { needsWorkspace } from "../../checks/run-checks.js";
import { DEFAULT_TYPE } from "../../config/agent-types.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { blankOutcome, hasAnswer, isFinal } from "../../transcript/outcome.js";
import type { RunJournal } from "../../transcript/run-journal.js";
import { runPaths } from "../../transcript/run-paths.js";
import { ROOT_ID } from "../../transcript/run-records.js";
import type { AttemptEntry } from "../../transcript/suite-records.js";
import { agentOf, wasSteered, wereAnswersHidden } from "../result.js";
import { type Attempt, canRemakeWorkspace, type SuitePlan, usesWorkspace } from "./attempts.js";
import { isFaultOfRuntime, lastingChecks, patchPath } from "./scoring.js";
import type { Task } from "./task.js";
import type { Workspaces } from "./workspace.js";

/** An attempt with its agent. */
export interface Assigned {
  task: Task;
  entry: AttemptEntry;
  node: AgentNode;
  /** `run` also stands for going on. */
  needs: "run" | "score" | "nothing";
}

export interface Agenda {
  assigned: Assigned[];
  /** The ids of the agents whose attempts are now run afresh. */
  replaced: Set<string>;
}

/** What an earlier agent of the same task still needs; `afresh` if it is of no more use. */
function needsOf(
  task: Task,
  node: AgentNode,
  { state, dir }: RunJournal,
  workspaces: Workspaces,
): Assigned["needs"] | "afresh" {
  const { outcome } = node;
  if (!outcome || !isFinal(node.status))
    return !existsSync(runPaths.transcript(dir, node.name)) || workspaces.has(node.id) || !usesWorkspace(task)
      ? "run"
      : "afresh";
  if (isFaultOfRuntime(outcome) || wasSteered(node)) return "afresh";
  const score = state.suite.scores.get(node.id);
  if (score?.checksHash === task.checksHash && score.outcome !== "errored") return "nothing";
  if (workspaces.has(node.id) || canRemakeWorkspace(task)) return "score";
  if (task.case.isSweBench && !existsSync(patchPath(dir, node))) return "afresh";
  const isEnough = !hasAnswer(outcome) || !task.case.checks.some(needsWorkspace) || lastingChecks(task, score);
  return isEnough ? "score" : "afresh";
}

/** Ends the agents that have no part in the suite as it now is. Their transcripts and costs stay. */
function retire(journal: RunJournal, { assigned, replaced }: Agenda): void {
  const current = new Set(assigned.map(({ node }) => node));
  // One that the selection merely leaves out has been paid for, and a wider resume goes on with it.
  const isSetAside = (head: AgentNode): boolean =>
    head.spawn?.scope === "attempt" && head.started && !replaced.has(head.id);
  for (const node of journal.state.agents.values()) {
    if (!node.head || current.has(node.head) || isSetAside(node.head) || isFinal(node.status)) continue;
    const ended = {
      status: "cancelled",
      cause: "superseded",
      error: "The suite was resumed, and had no more use for it.",
    } as const;
    const outcome = { ...(node.outcome ?? blankOutcome("cancelled")), ...ended };
    journal.append({ type: "agent_end", agentId: node.id, runningMs: node.runningMs, outcome });
  }
}

/** Records what the suite now consists of. An attempt keeps its agent for as long as that one's work is of use. */
export function writeAgenda(
  journal: RunJournal,
  { suite, attempts, plain, secrecy }: SuitePlan,
  given: Record<string, unknown>,
  workspaces: Workspaces,
): Agenda {
  const { state } = journal;
  const replaced = new Set<string>();
  const findEarlier = state.suite.finder();

  function decide({ task, repeat }: Attempt, position: number): Omit<Assigned, "node"> {
    const { variant, caseHash, taskHash, checksHash } = task;
    const { id } = task.case;
    const old = findEarlier({ id, variant, repeat });
    const node = old && agentOf(state, old);
    const needs = node && old.taskHash === taskHash ? needsOf(task, node, journal, workspaces) : "afresh";
    if (node && needs === "afresh") replaced.add(node.id);
    const key = old && needs !== "afresh" ? old.key : `attempt-${state.lastRecord}-${position}`;
    return {
      task,
      entry: { key, id, variant, repeat, caseHash, taskHash, checksHash },
      needs: needs === "afresh" ? "run" : needs,
    };
  }

  const decided = attempts.map(decide);
  const keepsExposedWork = !wereAnswersHidden(state) && decided.some(({ entry }) => agentOf(state, entry)?.started);
  // This goes first, so that a kill among the spawns leaves a run that can be resumed.
  journal.append({
    type: "suite",
    name: suite.name,
    file: suite.file,
    given,
    attempts: decided.map(({ entry }) => entry),
    plain,
    answersHidden: !secrecy.exposure && !keepsExposedWork,
  });
  const assigned = decided.map(({ task, entry, needs }) => {
    const { models, settings } = task.session.plan;
    if (!agentOf(state, entry))
      journal.append({
        type: "spawn",
        key: entry.key,
        parentId: ROOT_ID,
        description: `${entry.id} (${entry.variant}, ${entry.repeat})`,
        prompt: task.prompt,
        agentType: DEFAULT_TYPE,
        model: models.parent,
        background: false,
        outputSchema: settings.jsonSchema,
        scope: "attempt",
      });
    return { task, entry, needs, node: agentOf(state, entry) as AgentNode };
  });
  retire(journal, { assigned, replaced });
  return { assigned, replaced };
}
