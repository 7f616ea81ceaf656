import { formatUsd, oneLine } from "../../base/text.js";
import type { AgentResult, OpenedRun } from "../../index.js";
import type { EffectiveSettings } from "../../orchestrator/inspect.js";
import { reportLines } from "../answer.js";
import { suggestion } from "../ending/suggestion.js";
import { summaryLines } from "../ending/summary.js";
import { branches } from "../terminal/branches.js";
import { formatDuration, toneOf } from "../terminal/format.js";
import type { Line } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";
import { type Column, localTime, tableLines } from "./table.js";

const COLUMNS: Column<{ node: AgentResult; guide: string }>[] = [
  { heading: "#", cell: ({ node }) => String(node.number), alignRight: true },
  { heading: "ID", cell: ({ node }) => node.id },
  { heading: "STATUS", cell: ({ node }) => ({ text: node.status, tone: toneOf(node.status) }) },
  { heading: "TURNS", cell: ({ node }) => String(node.turns), alignRight: true },
  { heading: "TIME", cell: ({ node }) => formatDuration(node.duration_ms), alignRight: true },
  { heading: "COST", cell: ({ node }) => formatUsd(node.cost_usd), alignRight: true },
  { heading: "TASK", cell: ({ node, guide }) => guide + cellText(node.item ?? node.description) },
];

/** A stored run: what was asked, its tree of agents, the parent's answer, and how it stands. */
export function* runLines({ prompt, cwd, startedAt, result }: OpenedRun, settings?: EffectiveSettings): Iterable<Line> {
  const [root, ...children] = result.agents as [AgentResult, ...AgentResult[]];
  const byId = new Map<string | null, AgentResult>(result.agents.map((agent) => [agent.id, agent]));
  yield [{ text: oneLine(prompt, 300), tone: "bold" }];
  yield [{ text: `Started ${localTime(startedAt)} in ${cwd}`, tone: "dim" }];
  yield "";
  const rows = branches(root, children, (agent) => byId.get(agent.parent_id));
  yield* tableLines(COLUMNS, [{ node: root, guide: "" }, ...rows]);
  if (result.kind === "run" && root.summary) yield* ["", ...reportLines(root)];
  yield "";
  yield* summaryLines(result, settings, Number.POSITIVE_INFINITY);
  if (result.questions.length > 0 && result.status !== "running")
    yield suggestion("Once you have answered, continue with", `resume ${result.session_id}`);
}
