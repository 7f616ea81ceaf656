import { formatDuration, formatUsd, oneLine, plural } from "../../base/text.js";
import type { AttemptResult, SuiteEvent } from "../../index.js";
import { type Counts, countsText } from "../../suite/formats/figures.js";
import { batchesLine } from "../progress/batches.js";
import type { Board } from "../progress/board.js";
import { capTexts } from "../progress/limits.js";
import type { Line, Span, Tone } from "../terminal/text.js";
import { cellText, clip } from "../terminal/width.js";

const BAR_WIDTH = 30;
const TONES: Record<AttemptResult["outcome"], Tone> = {
  passed: "good",
  failed: "bad",
  errored: "warn",
  steered: "warn",
  unscored: "dim",
  pending: "dim",
};

/** How far a suite has got, as far as its events tell. */
export class SuiteProgress {
  readonly #board: Board;
  readonly #counts: Counts = { passed: 0, failed: 0, errored: 0, unscored: 0, pending: 0, steered: 0 };
  #total = 0;
  /** Before a resume. */
  #earlier = 0;
  #ended = 0;
  #lastEndAt = 0;

  constructor(board: Board) {
    this.#board = board;
  }

  /** Returns the lines that open the run. */
  begin({ name, attempts, done, plain }: Extract<SuiteEvent, { type: "suite_start" }>): Line[] {
    [this.#total, this.#earlier] = [attempts, done];
    if (!this.#board.start) return [];
    const { runId, resumed, concurrency } = this.#board.start;
    const facts = [
      plural(attempts, "attempt") + (resumed ? `, ${done} done before` : ""),
      plain ? "as plain questions" : "as agents with tools",
      `${concurrency} at once`,
      ...capTexts(this.#board.start).map((cap) => `cap ${cap}`),
    ];
    const title = `${resumed ? "Resuming suite" : "Suite"} ${cellText(name)}, run ${runId}`;
    return [[{ text: title, tone: "bold" }, `: ${facts.filter(Boolean).join(", ")}`]];
  }

  /** Returns the line for a log. */
  end({ id, variant, repeat, outcome, reason, duration_ms, cost_usd }: AttemptResult, now: number): Line {
    this.#counts[outcome]++;
    this.#ended++;
    this.#lastEndAt = now;
    return [
      `[${this.#earlier + this.#ended}/${this.#total}] ${cellText(`${id} (${variant}, ${repeat})`)}: `,
      { text: outcome, tone: TONES[outcome] },
      ` (${formatDuration(duration_ms)}, ${formatUsd(cost_usd)})${reason ? `: ${oneLine(reason, 200)}` : ""}`,
    ];
  }

  /** The bar and the counts, in at most `columns`. */
  frame(columns: number, now: number): Line[] {
    if (this.#total === 0) return [];
    const { costUsd, startedAt } = this.#board;
    const done = this.#earlier + this.#ended;
    const facts = [`${done}/${this.#total}`, formatUsd(costUsd), formatDuration(now - startedAt), this.#timeLeft(now)];
    const text = facts.filter(Boolean).join(" · ");
    // Sized for the longest text, or the bar would jump as the figures grow.
    const width = Math.min(BAR_WIDTH, columns - Math.max(46, text.length + 1));
    const filled = Math.min(width, Math.floor((done / this.#total) * width));
    const bar: Span[] =
      width < 5
        ? []
        : [{ text: "█".repeat(filled), tone: "busy" }, { text: "░".repeat(width - filled), tone: "dim" }, " "];
    const counts = countsText(this.#counts) + (this.#earlier > 0 ? `, ${this.#earlier} done before` : "");
    return [[...bar, clip(text, columns)], clip(counts, columns), ...batchesLine(this.#board, columns)];
  }

  /** At the pace of the attempts that this process has seen end. It counts down between them. */
  #timeLeft(now: number): string | undefined {
    if (this.#ended === 0 || this.#board.batches.size > 0) return undefined;
    const pace = (this.#lastEndAt - this.#board.startedAt) / this.#ended;
    const left = pace * (this.#total - this.#earlier - this.#ended) - (now - this.#lastEndAt);
    return left > 0 ? `about ${formatDuration(left)} left` : undefined;
  }
}
