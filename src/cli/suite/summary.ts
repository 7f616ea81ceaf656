import { formatDuration, formatUsd, plural } from "../../base/text.js";
import {
  attemptNamer,
  costText,
  type Figure,
  figureTables,
  provisos,
  totalsText,
} from "../../suite/formats/figures.js";
import type { SuiteResult } from "../../suite/result.js";
import type { VariantSummary } from "../../suite/statistics/summary.js";
import { someOf } from "../ending/lists.js";
import { suggestion } from "../ending/suggestion.js";
import { batchLines } from "../ending/batches.js";
import { cacheLines } from "../ending/summary.js";
import { type Column, tableLines } from "../show/table.js";
import { toneOf } from "../terminal/format.js";
import type { Line } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";

function variantTable(figures: readonly Figure[], variants: readonly VariantSummary[]): Line[] {
  const columns = figures.map((figure): Column<VariantSummary> => {
    // A table never aligns its last column, so these come aligned.
    const width = Math.max(figure.heading.length, ...variants.map((variant) => figure.of(variant).length));
    return { heading: figure.heading.padStart(width), cell: (variant) => figure.of(variant).padStart(width) };
  });
  return tableLines([{ heading: "Variant", cell: ({ variant }) => cellText(variant) }, ...columns], variants);
}

function* flakyLines({ variants }: SuiteResult, most: number): Iterable<Line> {
  for (const { variant, flaky } of variants.filter((one) => one.flaky.length > 0)) {
    const cases = flaky.map(({ id, passed, scored }) => `${cellText(id)} (passed ${passed} of ${scored})`);
    const title = variants.length > 1 ? `Flaky in ${cellText(variant)}: ` : "Flaky: ";
    yield [{ text: title, tone: "warn" }, someOf(cases, most)];
  }
}

function* attemptLines(result: SuiteResult, outcome: "failed" | "errored" | "steered", most: number): Iterable<Line> {
  const { session_id: run, cases } = result;
  const attempts = cases.filter((attempt) => attempt.outcome === outcome);
  if (attempts.length === 0) return;
  const nameOf = attemptNamer(cases);
  const note = outcome === "failed" ? "" : ", and the rates leave that out";
  yield [{ text: `${plural(attempts.length, "attempt")} ${outcome}${note}:`, tone: note ? "warn" : "bad" }];
  for (const attempt of attempts.slice(0, most)) {
    yield ["  ", { text: cellText(nameOf(attempt)), tone: "bold" }, `: ${cellText(attempt.reason ?? outcome)}`];
    if (attempt.transcript_path) yield [{ text: `    brood show ${run} ${attempt.agent_id}`, tone: "dim" }];
  }
  if (attempts.length > most) yield suggestion(`  See the other ${attempts.length - most} with`, `suite report ${run}`);
}

function* headLines(result: SuiteResult): Iterable<Line> {
  const { name, session_id, status, errors, duration_ms, unconfirmed_usd: unconfirmed } = result;
  yield [
    `Suite ${cellText(name)}, run ${session_id} `,
    { text: status, tone: toneOf(status) },
    `: ${formatDuration(duration_ms)}, ${costText(result)}`,
  ];
  yield* errors;
  if (unconfirmed) yield `Up to ${formatUsd(unconfirmed)} more is unconfirmed, for requests with no whole reply.`;
  yield* cacheLines(result);
  yield* batchLines(result);
  yield totalsText(result);
}

/** A suite's result for a person. `most` caps each list. */
export function resultLines(result: SuiteResult, most: number): Line[] {
  const blocks = [
    [...headLines(result)],
    ...figureTables(result.variants).map((figures) => variantTable(figures, result.variants)),
    provisos(result).map((text): Line => [{ text, tone: "warn" }]),
    [...flakyLines(result, most)],
    [...attemptLines(result, "failed", most)],
    [...attemptLines(result, "errored", most)],
    [...attemptLines(result, "steered", most)],
  ];
  return blocks.flatMap((block, index) => (index > 0 && block.length > 0 ? ["", ...block] : block));
}
