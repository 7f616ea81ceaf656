import { formatDuration, formatTokens, formatUsd, oneLine } from "../../base/text.js";
import type { RunEvent } from "../../index.js";
import { isFinal } from "../../transcript/outcome.js";
import { stderr } from "../terminal/output.js";
import type { Board } from "./board.js";
import type { Display } from "./display.js";

function lineAbout(event: RunEvent, board: Board): string | undefined {
  if (!("agentId" in event)) return undefined;
  const row = board.row(event.agentId);
  if (row === board.root) return event.type === "tool_call" ? `root: ${oneLine(row.activity, 200)}` : undefined;
  if (event.type === "agent_start")
    return `${row.label}: started${row.phase ? ` in phase ${oneLine(row.phase, 200)}` : ""}`;
  if (event.type === "merge" && event.outcome === "merged") return `${row.label}: ${row.activity}`;
  if (event.type !== "agent_end" || !isFinal(event.status)) return undefined;
  const facts = `${formatDuration(event.durationMs)}, ${formatTokens(row.tokens)} tokens, ${formatUsd(row.costUsd)}`;
  const reason = event.error ? `: ${oneLine(event.error, 200)}` : "";
  return `${row.label}: ${event.status} (${facts}) [${board.ended}/${board.children.length}]${reason}`;
}

/** Only the lines that stay. */
export function quietDisplay(): Display {
  return { say: (line) => stderr.line(line) };
}

/** For logs and pipes: a line for each call of the parent, and for each child's start, merge and end. */
export function plainDisplay(board: Board): Display {
  return { ...quietDisplay(), lineAbout: (event) => lineAbout(event, board) };
}
