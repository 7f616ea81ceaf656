import { plural } from "../../base/text.js";
import type { AgentResult, RunResult } from "../../index.js";
import { agentLabel } from "../../runs/names.js";
import { kindOf, KINDS } from "../../transcript/kinds.js";
import { isFinal } from "../../transcript/outcome.js";
import { isManifest } from "../../workspace/manifests.js";
import type { Line } from "../terminal/text.js";
import { lineagesOf, someOf } from "./lists.js";

const COMMIT_LENGTH = 12;

const MAX_TESTS_SHOWN = 20;

function children(agents: readonly AgentResult[]): string {
  const { length } = agents.filter(({ parent_id }) => parent_id !== null);
  const hasParent = agents.some(({ parent_id, model }) => parent_id === null && model !== null);
  return (
    [hasParent && "the parent", length > 0 && plural(length, "child", "children")].filter(Boolean).join(" and ") ||
    "the run"
  );
}

function filesOf(agents: readonly AgentResult[]): string[] {
  return [...new Set(agents.flatMap((agent) => agent.files_changed))];
}

/** Leaves out agents that worked in an ancestor's copy, or handed their work to it: it answers for them. */
function outermost(result: RunResult): AgentResult[] {
  const lineages = lineagesOf(result);
  return result.agents.filter(
    ({ id }) =>
      !lineages
        .get(id)
        ?.slice(0, -1)
        .some(({ isolation }) => isolation),
  );
}

/** The agents whose merged work stands. Work that is checked at the end does so only once the root has landed it. */
function mergedChildren(result: RunResult): AgentResult[] {
  const landed = new Set(result.agents[0]?.files_changed);
  const stands = (file: string): boolean => result.verify_at !== "end" || landed.has(file);
  return outermost(result).filter((agent) => !agent.undone && mergedFilesOf(agent).some(stands));
}

/** Those whose landings went to the user, and were not only a step on the way there. */
function lastHands(result: RunResult, merged: readonly AgentResult[]): AgentResult[] {
  return merged.filter(({ parent_id }) => result.verify_at !== "end" || parent_id === null);
}

/** The root goes on listing the files of a child whose work it landed, even once that work is taken back. */
function standingFiles(result: RunResult, merged: readonly AgentResult[]): string[] {
  const takenBack = new Set(filesOf(result.agents.filter(({ undone }) => undone)));
  const ofChildren = new Set(filesOf(merged.filter(({ parent_id }) => parent_id !== null)));
  const stands = (file: string): boolean => result.verify_at !== "end" || !takenBack.has(file) || ofChildren.has(file);
  return [...new Set(lastHands(result, merged).flatMap(mergedFilesOf))].filter(stands);
}

function* removedTestLines(agents: readonly AgentResult[]): Iterable<Line> {
  const tests = agents.flatMap(({ removed_tests }) => removed_tests);
  if (tests.length === 0) return;
  yield [{ text: "Tests were removed:", tone: "warn" }];
  for (const test of tests.slice(0, MAX_TESTS_SHOWN)) yield `  ${test}`;
  if (tests.length > MAX_TESTS_SHOWN) yield `  and ${tests.length - MAX_TESTS_SHOWN} more`;
}

function mergedFilesOf({ isolation, files_changed, files_outside_copy }: AgentResult): string[] {
  return isolation ? files_changed.filter((file) => !files_outside_copy.includes(file)) : [];
}

/** Whether the run has work that `diff` shows and `undo` takes back. */
export function hasStandingWork(result: RunResult): boolean {
  const hasDirectWork = ({ isolation, undone, files_changed, files_outside_copy }: AgentResult): boolean =>
    !undone && (isolation ? files_outside_copy : files_changed).length > 0;
  return !kindOf(result).hasAttempts && (mergedChildren(result).length > 0 || outermost(result).some(hasDirectWork));
}

function* untrackedLines({ kind, agents }: RunResult, most: number): Iterable<Line> {
  const callers = agents.filter(({ untracked_calls }) => untracked_calls > 0);
  if (callers.length === 0 || KINDS[kind].hasAttempts) return;
  const calls = plural(
    callers.reduce((sum, { untracked_calls }) => sum + untracked_calls, 0),
    "call",
  );
  const tools = [...new Set(callers.flatMap(({ untracked_tools }) => untracked_tools))];
  const by = `${tools.length > 0 ? `${someOf(tools, most)}, ` : ""}by ${someOf(callers.map(agentLabel))}`;
  yield [{ text: `The effect of ${calls} was not checked: `, tone: "warn" }, by];
}

function* unmergedLines({ agents }: RunResult, most: number): Iterable<Line> {
  const kept = agents.flatMap((agent) => (agent.isolation?.unmerged ? [{ agent, ...agent.isolation.unmerged }] : []));
  if (kept.length === 0) return;
  yield [{ text: `The work of ${children(kept.map(({ agent }) => agent))} was not merged:`, tone: "warn" }];
  for (const { agent, branch, path, files } of kept.slice(0, most)) {
    const places = [branch && `on branch ${branch}`, path && `in ${path}`].filter(Boolean).join(" and ");
    yield `  ${agentLabel(agent)}: ${files.length > 0 ? `${plural(files.length, "file")} ` : ""}${places}`;
  }
  if (kept.length > most) yield `  and ${kept.length - most} more`;
}

function* mergedLines(result: RunResult, isolated: readonly AgentResult[], most: number): Iterable<Line> {
  const bases = [...new Set(isolated.map(({ isolation }) => isolation?.base.slice(0, COMMIT_LENGTH)))];
  if (bases.length === 0) return;
  yield `Base commit: ${bases[0]}${bases.length > 1 ? ", and for later children the files as they were by then" : ""}`;
  const merged = mergedChildren(result);
  const files = standingFiles(result, merged);
  const target = result.branch === null ? "into your files" : `onto branch ${result.branch}`;
  if (merged.length > 0)
    yield `Merged ${target}, from ${children(merged)}, ${plural(files.length, "file")}: ${someOf(files)}`;
  else if (!isolated.some(({ undone }) => undone)) yield "Nothing was merged.";
  const manifests = result.branch === null ? files.filter(isManifest) : [];
  if (manifests.length > 0)
    yield [
      {
        text: `${someOf(manifests)} changed, and nothing was installed in your folder. Install your dependencies again.`,
        tone: "warn",
      },
    ];

  const idle = isolated.filter(
    ({ parent_id, status, isolation, undone, files_changed, untracked_calls }) =>
      parent_id !== null &&
      status === "completed" &&
      !undone &&
      !isolation?.unmerged &&
      files_changed.length + untracked_calls === 0,
  );
  if (idle.length > 0)
    yield [{ text: `${children(idle)} changed nothing: `, tone: "warn" }, someOf(idle.map(agentLabel), most)];
  const standing = new Set(merged);
  const gathered = isolated.filter((agent) => !agent.undone && mergedFilesOf(agent).length > 0 && !standing.has(agent));
  if (gathered.length > 0 && result.agents.some(({ status }) => !isFinal(status)))
    yield `The work of ${children(gathered)} waits for the last check.`;
  yield* removedTestLines(lastHands(result, merged));
}

/** What a run did to the files: directly, and through copies. `most` caps each list of children. */
export function* changeLines(result: RunResult, most: number): Iterable<Line> {
  const agents = outermost(result);
  const standing = agents.filter(({ undone }) => !undone);
  const direct = filesOf(standing.filter(({ isolation }) => !isolation));
  if (direct.length > 0) yield `${plural(direct.length, "file")} changed: ${someOf(direct)}`;
  yield* mergedLines(
    result,
    agents.filter(({ isolation }) => isolation),
    most,
  );
  const outside = [...new Set(standing.flatMap(({ files_outside_copy }) => files_outside_copy))];
  if (outside.length > 0)
    yield [
      { text: `${plural(outside.length, "file")} changed outside the copies, unchecked: `, tone: "warn" },
      someOf(outside),
    ];

  const undone = agents.filter((agent) => agent.undone);
  if (undone.length > 0)
    yield `The work of ${children(undone)} was taken back: ${someOf(undone.map(agentLabel), most)}`;
  const kept = agents.filter(({ kept_earlier_work }) => kept_earlier_work);
  if (kept.length > 0)
    yield [
      { text: `The earlier work of ${children(kept)} stays, since no new work has landed: `, tone: "warn" },
      someOf(kept.map(agentLabel), most),
    ];
  yield* unmergedLines(result, most);
  yield* untrackedLines(result, most);
}
