import { formatUsd, oneLine, plural } from "../../base/text.js";
import type { RunEvent } from "../../index.js";
import { formatTokens } from "../terminal/format.js";
import { warningLine } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";
import type { Board, RunStart } from "./board.js";

/** Of each kind of notice, so many are shown as they come, and then one in each interval. */
const FREE_NOTICES = 3;
const INTERVAL_MS = 10_000;

function openingLines(start: RunStart): Line[] {
  const { runId, resumed, models, concurrency, maxBudgetUsd, maxBudgetTokens, denies } = start;
  const roles = [models.parent && `parent ${models.parent}`, `children ${models.child}`];
  const caps = [
    maxBudgetUsd === null ? "no dollar cap" : formatUsd(maxBudgetUsd),
    maxBudgetTokens !== null && `${formatTokens(maxBudgetTokens)} tokens`,
    `${plural(concurrency, "child", "children")} at once`,
  ];
  const fact = (name: string, text: string): Line => [{ text: `  ${name.padEnd(8)}`, tone: "dim" }, text];
  return [
    [{ text: `${resumed ? "Resuming run" : "Run"} ${runId}`, tone: "bold" }],
    fact("Models", roles.filter(Boolean).join(", ")),
    fact("", `compaction ${models.small}`),
    fact("Cap", caps.filter(Boolean).join(", ")),
    ...(denies.length > 0 ? denies : ["nothing"]).map((denial, index) => fact(index === 0 ? "Denies" : "", denial)),
  ];
}

function projectionLine(event: Extract<RunEvent, { type: "projection" }>): Line {
  const { ended, total, projectedUsd, maxBudgetUsd, overBudget } = event;
  const text = `Projected cost of all ${total} items, from the ${ended} completed: ${formatUsd(projectedUsd)}`;
  if (!overBudget) return text;
  return warningLine(`${text}. The run will pause at its cap of ${formatUsd(maxBudgetUsd)} (--max-budget-usd).`);
}

/** Picks the events that deserve a lasting line, and keeps hundreds of children from saying the same thing. */
export class Notices {
  readonly #board: Board;
  readonly #warnings = new Set<string>();
  readonly #kinds = new Map<string, { shown: number; shownAt: number; held: number }>();

  constructor(board: Board) {
    this.#board = board;
  }

  about(event: RunEvent, now: number): Line[] {
    switch (event.type) {
      case "run_start":
        return openingLines(event);
      case "projection":
        return [projectionLine(event)];
      case "notice":
        return [event.message];
      case "warning": {
        if (this.#warnings.has(event.message)) return [];
        this.#warnings.add(event.message);
        const { parent, label } = this.#board.row(event.agentId);
        return [warningLine(parent ? `${label}: ${event.message}` : event.message)];
      }
      case "retry": {
        const action = event.attempt === 0 ? "waiting out a rate limit" : `retry ${event.attempt}`;
        const text = `${action}: ${oneLine(event.message, 200)}`;
        return this.#rationed(`retries (${event.fault})`, event.agentId, text, now);
      }
      case "compaction": {
        const sizes = `${formatTokens(event.tokensBefore)} to ${formatTokens(event.tokensAfter)} tokens`;
        return this.#rationed("compactions", event.agentId, `compacted from ${sizes} (${event.stage})`, now);
      }
      default:
        return [];
    }
  }

  /** The totals of the kinds of which some went unsaid. */
  heldBack(): Line[] {
    return [...this.#kinds]
      .filter(([, { held }]) => held > 0)
      .map(([kind, { shown, held }]) => [{ text: `${shown + held} ${kind} in all`, tone: "dim" }]);
  }

  #rationed(kind: string, agentId: string, text: string, now: number): Line[] {
    const count = this.#kinds.get(kind) ?? { shown: 0, shownAt: now, held: 0 };
    this.#kinds.set(kind, count);
    if (count.shown >= FREE_NOTICES && now - count.shownAt < INTERVAL_MS) {
      count.held++;
      return [];
    }
    count.shown++;
    count.shownAt = now;
    const total = count.held > 0 ? ` [${count.shown + count.held} ${kind} so far]` : "";
    return [[{ text: `${this.#board.row(agentId).label}: ${text}${total}`, tone: "warn" }]];
  }
}
