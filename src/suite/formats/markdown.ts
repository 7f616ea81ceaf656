import { codeSpan } from "../../base/code-span.js";
import type { SuiteResult } from "../result.js";
import type { VariantSummary } from "../statistics/summary.js";
import { attemptNamer, costText, type Figure, figureTables, provisos, totalsText } from "./figures.js";

/** Keeps a report within what a comment on a pull request may hold. */
const MAX_LISTED = 50;

function table(figures: readonly Figure[], variants: readonly VariantSummary[]): string {
  const rows = [
    ["Variant", ...figures.map(({ heading }) => heading)],
    ["---", ...figures.map(() => "---:")],
    ...variants.map((one) => [
      codeSpan(one.variant).replaceAll("|", "\\|"),
      ...figures.map((figure) => figure.of(one)),
    ]),
  ];
  return rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function section(title: string, items: readonly string[]): string[] {
  if (items.length === 0) return [];
  const more = items.length > MAX_LISTED ? [`and ${items.length - MAX_LISTED} more`] : [];
  const list = [...items.slice(0, MAX_LISTED), ...more].map((item) => `- ${item}`);
  return [`## ${title} (${items.length})`, list.join("\n")];
}

export function toMarkdown(result: SuiteResult): string {
  const { name, session_id, status, errors, variants, cases } = result;
  const nameOf = attemptNamer(cases);
  const withOutcome = (wanted: "failed" | "errored" | "steered"): string[] =>
    cases
      .filter(({ outcome }) => outcome === wanted)
      .map((attempt) => [nameOf(attempt), attempt.reason ?? ""].filter(Boolean).map(codeSpan).join(": "));
  const flaky = variants.flatMap((one) =>
    one.flaky.map(
      ({ id, passed, scored }) => `${codeSpan(id)} in ${codeSpan(one.variant)}: passed ${passed} of ${scored}`,
    ),
  );
  const blocks = [
    `# Suite ${codeSpan(name)}`,
    `Run ${codeSpan(session_id)}, ${status}. ${totalsText(result)}. Spent: ${costText(result)}.`,
    ...errors.map((error) => `Stopped: ${codeSpan(error)}`),
    ...figureTables(variants).map((figures) => table(figures, variants)),
    "A rate is of the attempts that passed or failed. Errors are faults that are not the agent's.",
    ...provisos(result),
    ...section("Flaky", flaky),
    ...section("Failed", withOutcome("failed")),
    ...section("Errored", withOutcome("errored")),
    ...section("Steered", withOutcome("steered")),
  ];
  return `${blocks.join("\n\n")}\n`;
}
