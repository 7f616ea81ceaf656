import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import type { CheckResult } from "../../checks/check.js";
import { failingPart } from "../../checks/failing-part.js";
import { type CheckContext, needsWorkspace, runChecks } from "../../checks/run-checks.js";
import type { WorkingEnvironment } from "../../loop/agent.js";
import { entryAt } from "../../policy/paths.js";
import { confinedCommand, withSecrets } from "../../policy/sandbox.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { hasAnswer, type Outcome } from "../../transcript/outcome.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { ScoreRecord } from "../../transcript/suite-records.js";
import { makeFolder, placeFiles } from "./files.js";
import { patchOf } from "./git.js";
import { hiddenFromCheck } from "./secrecy.js";
import type { Task } from "./task.js";

const REASON_CHARS = 500;
const NO_RIGHTS = "It was denied the calls that it needed, and the suite allows none. Set permissionMode or allow.";

export type Score = Pick<ScoreRecord, "outcome" | "reason" | "checks">;

export interface Scoring extends Pick<CheckContext, "signal" | "grade" | "elsewhere"> {
  task: Task;
  outcome: Outcome;
  environment: WorkingEnvironment;
  patchPath: string;
  /** Results that stand in for the checks that need a workspace, which is gone. */
  lasting?: CheckResult[];
  /** Makes the workspace anew. */
  prepare?: (() => Promise<void>) | undefined;
}

export function patchPath(runDir: string, node: AgentNode): string {
  return join(runPaths.agents(runDir), `${node.name}.patch`);
}

/** Whether an agent ended for a reason that says nothing about its ability. */
export function isFaultOfRuntime({ status, cause }: Outcome): boolean {
  if (status === "cancelled") return cause !== "stopped_by_hook";
  return cause === "workspace" || cause === "request_failed" || cause === "internal_error";
}

/** The earlier results of the checks that need a workspace, if each is unchanged and passed. */
export function lastingChecks(
  { case: { checks }, fingerprints }: Task,
  score: ScoreRecord | undefined,
): CheckResult[] | undefined {
  const wanted = fingerprints.filter((_, index) => checks[index] && needsWorkspace(checks[index]));
  const results = wanted.map((fingerprint) => score?.checks[score.fingerprints.indexOf(fingerprint)]);
  return results.every((result): result is CheckResult => result?.outcome === "passed") ? results : undefined;
}

/** The fingerprints of a verdict's results, in their order: any that lasted come first, and rubrics last. */
export function fingerprintsOf({ case: { checks }, fingerprints }: Task, hasLasting: boolean): string[] {
  const rankAt = (index: number): number => {
    const check = checks[index];
    return check?.kind === "rubric" ? 2 : hasLasting && check && needsWorkspace(check) ? 0 : 1;
  };
  return [0, 1, 2].flatMap((rank) => fingerprints.filter((_, index) => rankAt(index) === rank));
}

function without(outcome: Score["outcome"], reason: string | null): Score {
  return { outcome, reason: reason && oneLine(reason, REASON_CHARS), checks: [] };
}

/** A command's output begins with how it ended, and may go on for pages about what passed. */
function reasonOf({ check, output }: CheckResult): string {
  const [, ending, printed] = /^(It (?:exited|timed out|was killed).*)\n([^]*)/.exec(output) ?? [];
  if (!printed) return `${check}: ${output}`;
  const start = `${oneLine(check, REASON_CHARS / 4)}: ${ending} `;
  return start + failingPart(printed, REASON_CHARS - start.length - 1);
}

async function savePatch({ environment: { policy, env }, patchPath: path }: Scoring): Promise<void> {
  // Once hidden files are in place it is too late to take it again.
  if (entryAt(path)) return;
  await writeFile(`${path}.part`, await patchOf(policy.cwd, env), { mode: 0o600 });
  await rename(`${path}.part`, path);
}

/** Whether the agent could not do its work because the suite says nothing of what it may do. */
function lackedRights({ outcome, task }: Scoring): boolean {
  const { mode, allow, ask, sandbox } = task.session.policy;
  const grantsNone = mode === "default" && allow.length + ask.length === 0 && !sandbox;
  return grantsNone && outcome.cause === "blocked" && outcome.denials.some(({ flag, byUser }) => flag && !byUser);
}

async function judge(scoring: Scoring): Promise<Score> {
  const { task, outcome, environment, lasting, signal, grade, elsewhere } = scoring;
  const { id: caseId, checks, hidden, vars, isSweBench } = task.case;
  const { policy, env } = environment;
  const workspace = policy.cwd;
  if (isFaultOfRuntime(outcome)) return without("errored", outcome.error);
  if (isSweBench) await savePatch(scoring);
  if (checks.length === 0) return without("unscored", null);
  if (!hasAnswer(outcome)) return without("failed", `${outcome.status}: ${outcome.error}`);

  const due = lasting ? checks.filter((check) => !needsWorkspace(check)) : checks;
  if (due.some(needsWorkspace)) {
    await scoring.prepare?.();
    await makeFolder(workspace, workspace);
    await placeFiles(workspace, hidden, []);
  }
  const wrap = (command: string): string =>
    confinedCommand(command, {
      ...withSecrets(policy),
      ask: [],
      deny: [],
      hiddenPaths: hiddenFromCheck(command, policy.hiddenPaths ?? []),
    });
  const about = { answer: outcome.summary, caseId, variant: task.variant, vars, hiddenPaths: Object.keys(hidden) };
  const { outcome: found, results } = await runChecks(due, {
    ...about,
    workspace,
    env,
    signal,
    wrap: policy.sandbox || policy.masksPaths ? wrap : undefined,
    grade,
    elsewhere,
  });
  if (found === "failed" && lackedRights(scoring)) return { ...without("errored", NO_RIGHTS), checks: results };
  const cause = found === "passed" ? undefined : results.find((result) => result.outcome === found);
  return {
    ...without(found, cause ? reasonOf(cause) : null),
    checks: [...(lasting ?? []), ...results],
  };
}

/** Scores an agent that has ended. Never rejects. */
export function verdictOn(scoring: Scoring): Promise<Score> {
  return judge(scoring).catch((error: unknown) =>
    without(
      "errored",
      scoring.signal.aborted ? "It was stopped during its checks." : `It could not be scored: ${messageOf(error)}`,
    ),
  );
}
