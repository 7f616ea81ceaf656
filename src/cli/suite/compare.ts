import type { Command } from "commander";
import { UsageError } from "../../base/errors.js";
import { formatUsd, plural } from "../../base/text.js";
import { rateText } from "../../suite/formats/figures.js";
import {
  againstFirst,
  type CaseChange,
  type ComparedSide,
  compareSuites,
  type Comparison,
  type LeftOutCase,
  type SideSummary,
} from "../../suite/statistics/compare.js";
import { outputFormatOf } from "../command.js";
import { groupsOf, someOf } from "../ending/lists.js";
import { EXIT } from "../exit-codes.js";
import { type Column, tableLines } from "../show/table.js";
import { printData, stderr, warningLine } from "../terminal/output.js";
import type { Line, Tone } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";
import { readSides, type Sides } from "./sides.js";

type Pair = [baseline: ComparedSide, candidate: ComparedSide];

const MAX_CHANGES = 20;
const TONES: Record<Comparison["verdict"], Tone> = { better: "good", worse: "bad", cannot_tell: "warn" };
const WHY_LEFT_OUT: Record<LeftOutCase["reason"], string> = {
  only_baseline: "scored only in the baseline",
  only_candidate: "scored only in the candidate",
  not_scored: "scored in neither",
  changed: "with another prompt, workspace or checks",
};

function pairsWithin(sides: Sides): Pair[] {
  const pairs = againstFirst([...sides].map(([label, { attempts }]) => ({ label, attempts })));
  if (pairs.length > 0) return pairs;
  throw new UsageError(
    "That is only one variant. Name another run or result too: brood suite compare BASELINE CANDIDATE",
  );
}

function pairsAcross(baselines: Sides, candidates: Sides): Pair[] {
  if (baselines.size === 1 && candidates.size === 1) return [[...baselines.values(), ...candidates.values()] as Pair];
  const pairs = [...baselines].flatMap(([name, baseline]): Pair[] => {
    const candidate = candidates.get(name);
    return candidate ? [[baseline, candidate]] : [];
  });
  const paired = new Set(pairs.flat());
  const rest = [...baselines.values(), ...candidates.values()].filter((side) => !paired.has(side));
  const names = rest.map(({ label }) => label).join(", ");
  if (pairs.length === 0) throw new UsageError(`The two have no variant in common. Name two of these: ${names}.`);
  if (rest.length > 0) stderr.line(warningLine(`The other side has no variant to compare with ${names}.`));
  return pairs;
}

function sideTable({ baseline, candidate, paired_cases }: Comparison): Line[] {
  const columns: Column<SideSummary>[] = [
    { heading: "", cell: (side) => (side === baseline ? "Baseline" : "Candidate") },
    { heading: "", cell: ({ label }) => cellText(label) },
    { heading: "Rate", cell: ({ pass_rate, unfinished }) => rateText(pass_rate, unfinished > 0), alignRight: true },
    { heading: "Of cases", cell: () => String(paired_cases), alignRight: true },
    { heading: "Per attempt", cell: ({ cost_per_attempt_usd }) => formatUsd(cost_per_attempt_usd) },
  ];
  return paired_cases > 0 ? ["", ...tableLines(columns, [baseline, candidate])] : [];
}

function* changeLines(changes: readonly CaseChange[], way: "better" | "worse"): Iterable<Line> {
  if (changes.length === 0) return;
  yield* ["", [{ text: `${plural(changes.length, "case")} did ${way}:`, tone: TONES[way] }]];
  for (const { id, baseline: before, candidate: after } of changes.slice(0, MAX_CHANGES))
    yield `  ${cellText(id)}: ${before.passed} of ${before.scored} → ${after.passed} of ${after.scored}`;
  if (changes.length > MAX_CHANGES) yield `  and ${changes.length - MAX_CHANGES} more, which --json lists`;
}

function* comparisonLines(comparison: Comparison): Iterable<Line> {
  const { sentence, verdict, better, worse, left_out } = comparison;
  yield [{ text: cellText(sentence), tone: TONES[verdict] }];
  yield* sideTable(comparison);
  yield* changeLines(better, "better");
  yield* changeLines(worse, "worse");
  if (left_out.length > 0) yield "";
  for (const [reason, cases] of groupsOf(left_out, (each) => each.reason))
    yield `Left out ${plural(cases.length, "case")} ${WHY_LEFT_OUT[reason]}: ${someOf(cases.map(({ id }) => cellText(id)))}`;
}

/** What was not measured must not pass for no regression. */
function gateOf(comparisons: readonly Comparison[]): number {
  if (comparisons.some(({ verdict }) => verdict === "worse")) return EXIT.failed;
  if (comparisons.some(({ candidate }) => candidate.unfinished > 0)) return EXIT.paused;
  return comparisons.some(({ paired_cases }) => paired_cases === 0) ? EXIT.usage : EXIT.completed;
}

export async function compareAction(
  baseline: string,
  candidate: string | undefined,
  { failOnRegression }: { failOnRegression?: boolean },
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  const baselines = await readSides(baseline);
  const pairs = candidate === undefined ? pairsWithin(baselines) : pairsAcross(baselines, await readSides(candidate));
  const comparisons = pairs.map((pair) => compareSuites(...pair));
  if (failOnRegression) process.exitCode = gateOf(comparisons);
  const asText = (): Line[] => comparisons.flatMap((each) => ["", ...comparisonLines(each)]).slice(1);
  await printData(format, { comparisons }, asText, comparisons);
}
