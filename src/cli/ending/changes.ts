import { plural } from "../../base/text.js";
import type { AgentResult, RunResult } from "../../index.js";
import { agentLabel } from "../terminal/format.js";
import type { Line } from "../terminal/text.js";
import { lineagesOf, someOf } from "./lists.js";

const COMMIT_LENGTH = 12;

const children = ({ length }: readonly AgentResult[]): string => plural(length, "child", "children");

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

/** The children whose merged work stands. */
export function mergedChildren(result: RunResult): AgentResult[] {
  return outermost(result).filter(({ isolation, undone, files_changed }) => isolation && !undone && files_changed[0]);
}

function* unmergedLines({ agents }: RunResult, most: number): Iterable<Line> {
  const kept = agents.flatMap((agent) => (agent.isolation?.unmerged ? [{ agent, ...agent.isolation.unmerged }] : []));
  if (kept.length === 0) return;
  yield [{ text: `The work of ${plural(kept.length, "child", "children")} was not merged:`, tone: "warn" }];
  for (const { agent, branch, path, files } of kept.slice(0, most)) {
    const places = [branch && `on branch ${branch}`, path && `in ${path}`].filter(Boolean).join(" and ");
    yield `  ${agentLabel(agent)}: ${files.length > 0 ? `${plural(files.length, "file")} ` : ""}${places}`;
  }
  if (kept.length > most) yield `  and ${kept.length - most} more`;
}

/** What a run did to the files: directly, and through copies. `most` caps each list of children. */
export function* changeLines(result: RunResult, most: number): Iterable<Line> {
  const agents = outermost(result);
  const direct = filesOf(agents.filter(({ isolation }) => !isolation));
  if (direct.length > 0) yield `${plural(direct.length, "file")} changed: ${someOf(direct)}`;

  const isolated = agents.filter(({ isolation }) => isolation);
  const bases = [...new Set(isolated.map(({ isolation }) => isolation?.base.slice(0, COMMIT_LENGTH)))];
  if (bases.length === 0) return;
  yield `Base commit: ${bases[0]}${bases.length > 1 ? ", and for later children the files as they were by then" : ""}`;
  const merged = mergedChildren(result);
  const files = filesOf(merged);
  const target = result.branch === null ? "into your files" : `onto branch ${result.branch}`;
  const undone = isolated.filter((agent) => agent.undone);
  if (merged.length > 0)
    yield `Merged ${target}, from ${children(merged)}, ${plural(files.length, "file")}: ${someOf(files)}`;
  else if (undone.length === 0) yield "Nothing was merged.";
  if (undone.length > 0)
    yield `The work of ${children(undone)} was taken back: ${someOf(undone.map(agentLabel), most)}`;

  const idle = isolated.filter(
    ({ status, isolation, undone: isUndone, files_changed }) =>
      status === "completed" && !isUndone && !isolation?.unmerged && files_changed.length === 0,
  );
  if (idle.length > 0)
    yield [{ text: `${children(idle)} changed nothing: `, tone: "warn" }, someOf(idle.map(agentLabel), most)];
  yield* unmergedLines(result, most);
}
