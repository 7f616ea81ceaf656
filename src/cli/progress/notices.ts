import { formatDuration, formatTokens, formatUsd, oneLine } from "../../base/text.js";
import type { Question, RunEvent } from "../../index.js";
import type { EffectiveSettings } from "../../orchestrator/setup/inspect.js";
import { briefly, decisionLine } from "../questions/listing.js";
import { warningLine } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";
import { batchNotice } from "./batches.js";
import { type Board, willRetry } from "./board.js";
import { limitsText } from "./limits.js";
import { openingLines } from "./opening.js";

/** Of each kind of notice, so many are shown as they come, and then one in each interval. */
const FREE_NOTICES = 3;
const INTERVAL_MS = 10_000;
const MERGE_KINDS = { conflict: "conflicts", failed: "failed checks", unapproved: "changes that need a yes" } as const;

function projectionLine(event: Extract<RunEvent, { type: "projection" }>): Line {
  const { ended, total, projectedUsd, unconfirmedUsd, maxBudgetUsd, overBudget } = event;
  const text = `Projected cost of all ${total} items, from the ${ended} completed: ${formatUsd(projectedUsd)}`;
  if (!overBudget) return text;
  const subject = unconfirmedUsd > 0 ? `With ${formatUsd(unconfirmedUsd)} more unconfirmed, the run` : "The run";
  return warningLine(`${text}. ${subject} will pause at its cap of ${formatUsd(maxBudgetUsd)} (--max-budget-usd).`);
}

/** Picks the events that deserve a lasting line, and keeps hundreds of children from saying the same thing. */
export class Notices {
  readonly #board: Board;
  readonly #settings: EffectiveSettings | undefined;
  readonly #questions = new Map<string, Question>();
  readonly #warnings = new Set<string>();
  readonly #kinds = new Map<string, { shown: number; shownAt: number; held: number }>();

  constructor(board: Board, settings?: EffectiveSettings) {
    this.#settings = settings;
    this.#board = board;
  }

  about(event: RunEvent, now: number): Line[] {
    switch (event.type) {
      case "run_start":
        return openingLines(event, this.#settings);
      case "projection":
        return [projectionLine(event)];
      case "batch":
        return [batchNotice(event)];
      case "limits":
        return [`Limits are now: ${limitsText(event.limits, this.#board.start?.maxBudgetUsd !== null)}`];
      case "workflow_log":
        return [event.kind === "phase" ? [{ text: `Phase: ${event.text}`, tone: "bold" }] : event.text];
      case "notice":
        return [event.message];
      case "warning": {
        if (this.#warnings.has(event.message)) return [];
        this.#warnings.add(event.message);
        const { parent, label } = this.#board.row(event.agentId);
        return [warningLine(parent ? `${label}: ${event.message}` : event.message)];
      }
      case "retry":
        return willRetry(event) ? this.#aboutRetry(event, now) : [];
      case "merge":
        if (event.outcome === "merged") return [];
        return this.#rationed(MERGE_KINDS[event.outcome], event.agentId, this.#board.row(event.agentId).activity, now);
      case "question": {
        this.#questions.set(event.id, event);
        if (this.#settings?.onAsk === "prompt") return [];
        const text = `waits for \`brood approve ${this.#board.start?.runId} ${event.id}\`: ${briefly(event)}`;
        return this.#rationed("questions", event.agentId, text, now);
      }
      case "answer": {
        const question = this.#questions.get(event.id);
        this.#questions.delete(event.id);
        return question ? [decisionLine(question, event.decision)] : [];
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

  #aboutRetry({ agentId, attempt, fault, message }: Extract<RunEvent, { type: "retry" }>, now: number): Line[] {
    const kind = `retries (${fault})`;
    const isFirst = !this.#kinds.has(kind);
    const action = attempt === 0 ? "waiting out a rate limit" : `retry ${attempt}`;
    const lines = this.#rationed(kind, agentId, `${action}: ${oneLine(message, 200)}`, now);
    if (fault !== "connection" || !isFirst || !this.#settings) return lines;
    const patience = formatDuration(this.#settings.waitOutage * 1000);
    return [...lines, `If this lasts, the run waits ${patience} (--wait-outage) and then pauses. Ctrl-C stops it now.`];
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
