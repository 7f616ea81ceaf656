import { plural } from "../../base/text.js";
import type { AgentResult } from "../../index.js";
import { agentLabel } from "../../runs/names.js";
import type { Line } from "../terminal/text.js";
import { GROUPS_SHOWN, groupsOf, someOf } from "./lists.js";

/** Children that could not be reused, by the reason. */
export function* reasonLines(children: readonly { label: string; why: string }[], most: number): Iterable<Line> {
  const groups = groupsOf(children, ({ why }) => why);
  for (const [why, group] of groups.slice(0, most)) yield `  ${someOf(group.map(({ label }) => label))}: ${why}`;
  const rest = groups.slice(most).flatMap(([, group]) => group);
  if (rest.length > 0) yield `  and ${rest.length} more, for other reasons`;
}

export function* reuseLines(children: readonly AgentResult[], most = GROUPS_SHOWN): Iterable<Line> {
  const reused = children.filter(({ reused_from }) => reused_from !== null);
  const others = children.flatMap((child) =>
    child.why_not_reused === null ? [] : { label: agentLabel(child), why: child.why_not_reused },
  );
  for (const [run, { length }] of groupsOf(reused, ({ reused_from }) => reused_from))
    yield `${plural(length, "child was", "children were")} reused from run ${run}, at no cost.`;
  if (others.length === 0) return;
  yield `${plural(others.length, "child", "children")} could not be reused:`;
  yield* reasonLines(others, most);
}
