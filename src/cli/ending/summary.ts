import { formatDuration, formatShare, formatTokens, formatUsd, oneLine, plural } from "../../base/text.js";
import type { CacheFigures, AgentResult, RunResult } from "../../index.js";
import type { EffectiveSettings } from "../../orchestrator/setup/inspect.js";
import { agentLabel, countByStatus } from "../../runs/names.js";
import { itemsOf } from "../../runs/result.js";
import { kindOf } from "../../transcript/kinds.js";
import { isFinal } from "../../transcript/outcome.js";
import { totalTokens } from "../../transcript/usage.js";
import { questionLines } from "../questions/listing.js";
import { fellShort } from "../terminal/format.js";
import { statusSpan } from "../terminal/status.js";
import type { Line, Span } from "../terminal/text.js";
import { batchLines } from "./batches.js";
import { changeLines } from "./changes.js";
import { denialLines } from "./denials.js";
import { GROUPS_SHOWN, groupsOf, someOf } from "./lists.js";
import { reuseLines } from "./reuse.js";
import { suggestion } from "./suggestion.js";

export function isHalted({ status }: RunResult): boolean {
  return status === "paused" || status === "cancelled";
}

/** A map that was told to run only some of its items has `completed` those, and is far from done. */
function standingOf(result: RunResult): Span {
  const { status, cause } = result;
  const items = itemsOf(result);
  const ended = items.filter((item) => isFinal(item.status)).length;
  if (status !== "completed" || ended === items.length) return statusSpan({ status, cause, parent_id: null });
  return { text: `ran ${ended} of its ${items.length} items`, tone: "warn" };
}

function headline(result: RunResult): Line {
  const { session_id, duration_ms, usage, total_cost_usd } = result;
  const facts = [formatDuration(duration_ms), `${formatTokens(totalTokens(usage))} tokens`, formatUsd(total_cost_usd)];
  return [`Run ${session_id} `, standingOf(result), `: ${facts.join(", ")}`];
}

function* moneyLines(result: RunResult, cap: number | undefined): Iterable<Line> {
  const { total_cost_usd: spent, unconfirmed_usd: unconfirmed } = result;
  // In a live run, that is mostly the requests in flight.
  if (unconfirmed && result.status !== "running")
    yield `Up to ${formatUsd(unconfirmed)} more is unconfirmed, for requests with no whole reply. It counts against the cap.`;
  if (isHalted(result) && cap !== undefined && spent !== null && unconfirmed !== null)
    yield `${formatUsd(Math.max(0, cap - spent - unconfirmed))} of the ${formatUsd(cap)} cap is left.`;
}

export function* cacheLines({ cache_read_share: share, cache_saved_usd: saved }: CacheFigures): Iterable<Line> {
  if (share === null || (share === 0 && !saved)) return;
  const read = `${formatShare(share)} of input was read from the cache`;
  if (saved === null) yield `${read}.`;
  else
    yield saved >= 0
      ? `${read}, which saved ${formatUsd(saved)}.`
      : `${read}, which cost ${formatUsd(-saved)} more than it saved.`;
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

function* citationLines(agents: readonly AgentResult[], most: number): Iterable<Line> {
  const citations = agents.flatMap((agent) => agent.unverified_urls.map((url) => ({ url, agent })));
  const urls = groupsOf(citations, ({ url }) => url);
  if (urls.length === 0) return;
  yield [{ text: `${plural(urls.length, "URL is", "URLs are")} cited that no agent retrieved:`, tone: "warn" }];
  for (const [url, citing] of urls.slice(0, most))
    yield [`  ${url}`, { text: `  (${someOf(citing.map(({ agent }) => agentLabel(agent)))})`, tone: "dim" }];
  if (urls.length > most) yield `  and ${urls.length - most} more`;
}

/** How a run stands, what it cost, and what went wrong in it. `most` caps the lists that a user must act on. */
export function* summaryLines(result: RunResult, settings?: EffectiveSettings, most = GROUPS_SHOWN): Iterable<Line> {
  const children = result.agents.slice(1);
  yield headline(result);
  yield* result.errors ?? [];
  if (kindOf(result).hasItems && children.length === 0) yield "The list of items is empty, so there was nothing to do.";
  yield* moneyLines(result, settings?.maxBudgetUsd);
  // An attempt that completed may well have answered wrongly, so a suite counts its own.
  const counted = kindOf(result).hasAttempts ? [] : children;
  if (counted.length > 0) yield `${plural(counted.length, "child", "children")}: ${countByStatus(counted)}`;
  yield* reuseLines(children, most);
  yield* cacheLines(result);
  yield* batchLines(result);
  yield* changeLines(result, most);
  yield* failureLines(counted);
  yield* citationLines(result.agents, most);
  yield* denialLines(result.permission_denials, settings);
  yield* questionLines(result, most);
  if (kindOf(result).hasAttempts) yield suggestion("See what passed with", `suite report ${result.session_id}`);
}
