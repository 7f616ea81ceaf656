import { formatUsd, oneLine, plural } from "../base/text.js";
import type { AgentResult, PermissionDenial, RunResult } from "../index.js";
import { countByStatus } from "../orchestrator/result.js";
import { totalTokens } from "../transcript/usage.js";
import { agentLabel, fellShort, formatDuration, formatTokens, toneOf } from "./terminal/format.js";
import type { Line } from "./terminal/text.js";

const GROUPS_SHOWN = 8;
const NAMES_SHOWN = 3;

/** Largest first. A thousand children tend to fail for a handful of reasons. */
function groupsOf<Member>(members: readonly Member[], keyOf: (member: Member) => string): [string, Member[]][] {
  const groups = new Map<string, Member[]>();
  for (const member of members) {
    const key = keyOf(member);
    if (!groups.get(key)?.push(member)) groups.set(key, [member]);
  }
  return [...groups].sort(([, a], [, b]) => b.length - a.length);
}

function someOf(names: readonly string[]): string {
  const more = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

function headline({ session_id, status, duration_ms, usage, total_cost_usd }: RunResult): Line {
  const facts = [formatDuration(duration_ms), `${formatTokens(totalTokens(usage))} tokens`, formatUsd(total_cost_usd)];
  return [`Run ${session_id} `, { text: status, tone: toneOf(status) }, `: ${facts.join(", ")}`];
}

function* failureLines(children: readonly AgentResult[]): Iterable<Line> {
  const failures = children.filter(({ status }) => fellShort(status));
  if (failures.length === 0) return;
  yield [{ text: `${plural(failures.length, "child", "children")} did not complete:`, tone: "bad" }];
  const groups = groupsOf(failures, ({ status, error }) => (error ? `${status}: ${oneLine(error, 300)}` : status));
  for (const [reason, agents] of groups.slice(0, GROUPS_SHOWN)) {
    yield `  ${someOf(agents.map(agentLabel))}`;
    yield `    ${reason}`;
  }
  const rest = groups.slice(GROUPS_SHOWN).flatMap(([, agents]) => agents);
  if (rest.length > 0) yield `  and ${rest.length} more, for other reasons`;
}

function* denialLines(denials: readonly PermissionDenial[]): Iterable<Line> {
  if (denials.length === 0) return;
  yield [{ text: `${plural(denials.length, "call was", "calls were")} denied:`, tone: "warn" }];
  const groups = groupsOf(denials, ({ flag }) => (flag ? `To allow: ${flag}` : "No flag allows this."));
  for (const [advice, calls] of groups.slice(0, GROUPS_SHOWN)) {
    const tools = groupsOf(calls, (call) => call.tool_name).map(([tool, { length }]) => `${length} × ${tool}`);
    yield `  ${tools.join(", ")}${calls.length > 1 ? ", such as" : ""}: ${oneLine(calls[0]?.reason ?? "", 200)}`;
    yield `    ${advice}`;
  }
  const rest = groups.slice(GROUPS_SHOWN).flatMap(([, calls]) => calls);
  if (rest.length > 0) yield `  and ${rest.length} more, which need other flags`;
}

/** How a run stands, what it cost, and what went wrong in it. */
export function* summaryLines(result: RunResult): Iterable<Line> {
  const children = result.agents.slice(1);
  yield headline(result);
  if (result.unconfirmed_usd)
    yield `Up to ${formatUsd(result.unconfirmed_usd)} more is unconfirmed, for requests with no whole reply.`;
  yield* result.errors ?? [];
  if (children.length > 0) yield `${plural(children.length, "child", "children")}: ${countByStatus(children)}`;
  const changed = [...new Set(result.agents.flatMap((agent) => agent.files_changed))];
  if (changed.length > 0) yield `${plural(changed.length, "file")} changed: ${someOf(changed)}`;
  yield* failureLines(children);
  yield* denialLines(result.permission_denials);
}
