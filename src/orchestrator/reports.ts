import { labelOf } from "../base/item.js";
import { firstNames, formatUsd, headBytes, oneLine, plural } from "../base/text.js";
import { countByStatus } from "../runs/names.js";
import { displayPath } from "../tools/files/paths.js";
import { fitOutput, saveOutput } from "../tools/fit-output.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { blankOutcome, type Outcome } from "../transcript/outcome.js";
import { runPaths } from "../transcript/run-paths.js";
import { totalUsd } from "../transcript/usage.js";

const NAMES_SHOWN = 20;
/** With less than this for each, reports say too little to be worth their framing. */
const MIN_REPORT_BYTES = 320;

export interface ReportPlace {
  runDir: string;
  headId?: string;
  cwd: string;
  /** The URLs that an agent cites and none retrieved. */
  unverified: (node: AgentNode) => string[];
}

function outcomeOf(node: AgentNode): Outcome {
  return node.outcome ?? blankOutcome("cancelled");
}

/** The agent and those below it, not looking below one that `descend` rules out: its merge holds what they changed. */
function teamOf(node: AgentNode, descend: (node: AgentNode) => boolean): AgentNode[] {
  return [node, ...(descend(node) ? node.children.flatMap((child) => teamOf(child, descend)) : [])];
}

/** The runtime's part of a report, as the opening of its tag. */
function facts(node: AgentNode, { cwd, unverified }: ReportPlace): string {
  const { status, cause, turns, error, isolation, scratchPath } = outcomeOf(node);
  // A child answers for its own children.
  const team = teamOf(node, () => true);
  const editors = teamOf(node, ({ spawn }) => !spawn?.isolated).map(outcomeOf);
  const filesChanged = [...new Set(editors.flatMap((outcome) => outcome.filesChanged))];
  const untrackedCalls = editors.reduce((sum, outcome) => sum + outcome.untrackedCalls, 0);
  const denials = team.flatMap((member) => outcomeOf(member).denials);
  const sources = team.flatMap((member) => outcomeOf(member).sources);
  const unread = node.mail.filter((mail) => "text" in mail).length;
  const attributes = {
    id: node.id,
    item: node.item && oneLine(labelOf(node.item), 200),
    status,
    turns: String(turns),
    cost: formatUsd(totalUsd(team.map(({ costUsd }) => costUsd))),
    its_children: node.children.length > 0 && countByStatus(node.children),
    messages_never_read: unread > 0 && String(unread),
    cause,
    error: error && oneLine(error, 400),
    files_changed: firstNames(
      filesChanged.map((path) => displayPath(path, cwd)),
      NAMES_SHOWN,
    ),
    other_changes: untrackedCalls > 0 && `possible, by ${plural(untrackedCalls, "call")} whose effect is not tracked`,
    merged: isolation && status === "completed" && (filesChanged.length > 0 ? "yes" : "it changed nothing"),
    unmerged_work:
      isolation?.unmerged &&
      (isolation.unmerged.branch ? `on branch ${isolation.unmerged.branch}` : `in ${isolation.unmerged.path}`),
    scratch_files_in: scratchPath,
    sources: sources.length > 0 && String(sources.length),
    cited_but_never_retrieved: firstNames(
      unverified(node).map((url) => oneLine(url, 200)),
      NAMES_SHOWN,
    ),
    denied: firstNames(
      denials.map(({ tool }) => tool),
      NAMES_SHOWN,
    ),
  };
  const given = Object.entries(attributes).filter(([, value]) => value);
  return `<report ${given.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(" ")}`;
}

/** A child must not be able to pass off its words as the runtime's. */
export function asQuoted(words: string): string {
  return words.replace(/<(\/?(?:report|runtime-notice))/gi, "&lt;$1");
}

function report(node: AgentNode, maxBytes: number, place: ReportPlace): string {
  const { summary, reportPath, turns } = outcomeOf(node);
  const body = asQuoted(summary) || "(It gave no report.)";
  const opening = facts(node, place);
  const whole = `${opening}>\n${body}\n</report>`;
  if (!reportPath && Buffer.byteLength(whole) <= maxBytes) return whole;

  const path = reportPath ?? runPaths.report(place.runDir, node.name, turns, place.headId);
  if (!reportPath) saveOutput(path, summary);
  const frame = (text: string): string => `${opening} full_text=${JSON.stringify(path)}>\n${text}[cut]\n</report>`;
  return frame(headBytes(body, maxBytes - Buffer.byteLength(frame(""))));
}

/** The largest size that each may have, when those that need less leave the rest to the others. */
function fairShare(sizes: readonly number[], total: number): number {
  let left = total;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return share;
    left -= size;
  }
  return Number.POSITIVE_INFINITY;
}

/** What a parent is told of children that have ended, in at most `maxBytes`. `key` names the file of all the reports. */
export function reportsOf(nodes: readonly AgentNode[], maxBytes: number, key: string, place: ReportPlace): string {
  const heading = nodes.length > 1 ? `${plural(nodes.length, "child", "children")}: ${countByStatus(nodes)}.\n` : "";
  const whole = nodes.map((node) => report(node, Number.POSITIVE_INFINITY, place));
  const share = fairShare(
    whole.map((text) => Buffer.byteLength(text) + 1),
    maxBytes - heading.length,
  );
  if (share === Number.POSITIVE_INFINITY) return heading + whole.join("\n");
  if (share >= MIN_REPORT_BYTES) {
    const fitted = heading + nodes.map((node) => report(node, share - 1, place)).join("\n");
    if (Buffer.byteLength(fitted) <= maxBytes) return fitted;
  }

  const path = runPaths.output(place.runDir, `${key}-reports.md`, place.headId);
  saveOutput(path, whole.join("\n"));
  const failures = nodes
    .filter((node) => outcomeOf(node).status !== "completed")
    .map((node) => `${facts(node, place)}/>`);
  const overview = [
    `${heading || `${facts(nodes[0] as AgentNode, place)}/>\n`}The reports do not fit your context. Read or Grep them in ${path}`,
    ...(heading ? failures : []),
  ];
  return fitOutput(overview.join("\n"), maxBytes, runPaths.output(place.runDir, `${key}-failures.md`, place.headId));
}

export function rosterOf(children: readonly AgentNode[]): string {
  const lines = children.map(
    ({ id, status, item, spawn }) =>
      `${id} ${status}: ${oneLine([spawn?.description, item && labelOf(item)].filter(Boolean).join(": "), 120)}`,
  );
  return children.length === 0 ? "" : [`${countByStatus(children)}.`, ...lines].join("\n");
}
