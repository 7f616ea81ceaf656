import { headBytes } from "../../base/text.js";
import type { SuiteResult } from "../result.js";
import { groupBy } from "../statistics/tally.js";
import type { AttemptResult } from "../suite.js";
import { NOT_HIDDEN } from "./figures.js";

/** What XML 1.0 cannot hold even as a reference, and the controls that a terminal would act on. */
const FORBIDDEN = /[^\P{Cc}\t\n\r]|[\p{Cs}\ufffe\uffff]/gu;
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
/** Common parsers refuse a text of 10 MB. */
const MAX_ANSWER_BYTES = 64 * 1024;
const WHY_SKIPPED = {
  unscored: "It has no check.",
  pending: "It has not been run to its end.",
  steered: "A person steered it.",
};

type Attributes = Record<string, string | number>;

function escaped(text: string, special: RegExp): string {
  return text
    .replace(FORBIDDEN, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .replace(special, (character) => ENTITIES[character] ?? `&#${character.charCodeAt(0)};`);
}

function opening(name: string, attributes: Attributes): string {
  // A parser turns a raw tab or line break in an attribute into a space.
  const pairs = Object.entries(attributes).map(([key, value]) => ` ${key}="${escaped(`${value}`, /[&<>"\t\n\r]/g)}"`);
  return `<${name}${pairs.join("")}`;
}

function leaf(name: string, attributes: Attributes, text = ""): string {
  return opening(name, attributes) + (text ? `>${escaped(text, /[&<>\r]/g)}</${name}>` : "/>");
}

function element(name: string, attributes: Attributes, children: readonly string[]): string[] {
  if (children.length === 0) return [leaf(name, attributes)];
  return [`${opening(name, attributes)}>`, ...children.map((child) => `  ${child}`), `</${name}>`];
}

function secondsOf(attempts: readonly AttemptResult[]): string {
  return (attempts.reduce((sum, { duration_ms }) => sum + duration_ms, 0) / 1000).toFixed(3);
}

function totalsOf(attempts: readonly AttemptResult[]): Attributes {
  const count = (wanted: AttemptResult["outcome"]): number =>
    attempts.filter(({ outcome }) => outcome === wanted).length;
  return {
    tests: attempts.length,
    failures: count("failed"),
    errors: count("errored"),
    skipped: count("unscored") + count("pending") + count("steered"),
    time: secondsOf(attempts),
  };
}

function verdictOf({ outcome, reason, checks }: AttemptResult): string[] {
  if (outcome === "passed") return [];
  if (outcome === "unscored" || outcome === "pending" || outcome === "steered")
    return [leaf("skipped", { message: WHY_SKIPPED[outcome] })];
  const details = checks
    .filter((check) => check.outcome !== "passed")
    .map((check) => `${check.outcome}: ${check.check}\n${check.output}`.trimEnd());
  const attributes = { message: reason ?? outcome, type: outcome };
  return [leaf(outcome === "failed" ? "failure" : "error", attributes, details.join("\n\n") || (reason ?? ""))];
}

function testCase(attempt: AttemptResult, classname: string): string[] {
  const { id, repeat, answer } = attempt;
  // The first keeps the bare id, so that a case's history in CI outlasts a change in the repeats.
  const name = repeat > 1 ? `${id} (repeat ${repeat})` : id;
  const output = answer ? [leaf("system-out", {}, headBytes(answer, MAX_ANSWER_BYTES))] : [];
  const taken = attempt.final_answer
    ? element("properties", {}, [leaf("property", { name: "final_answer", value: attempt.final_answer })])
    : [];
  return element("testcase", { name, classname, time: secondsOf([attempt]) }, [
    ...taken,
    ...verdictOf(attempt),
    ...output,
  ]);
}

/** A `testsuite` for each variant, and a `testcase` for each attempt. */
export function toJunit({ name, cases, answers_hidden }: SuiteResult): string {
  const notes = answers_hidden === false ? [leaf("system-err", {}, NOT_HIDDEN)] : [];
  const suites = [...groupBy(cases, ({ variant }) => variant)].flatMap(([variant, attempts]) => {
    const fullName = `${name}.${variant}`;
    const tests = attempts.flatMap((attempt) => testCase(attempt, fullName));
    return element("testsuite", { name: fullName, ...totalsOf(attempts) }, [...tests, ...notes]);
  });
  const lines = element("testsuites", { name, ...totalsOf(cases) }, suites);
  return `<?xml version="1.0" encoding="UTF-8"?>\n${lines.join("\n")}\n`;
}
