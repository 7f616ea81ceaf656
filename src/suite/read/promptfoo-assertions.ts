import { attempt } from "../../base/errors.js";
import { escapePattern } from "../../base/text.js";
import type { Check, TextTest } from "../../checks/check.js";
import { parseYaml } from "../../config/data/parse-yaml.js";
import type { Value } from "../../config/data/value.js";
import { containsTest, regexTest } from "./checks.js";
import { loaded, render, type Vars } from "./promptfoo-text.js";
import type { Reading } from "./reading.js";

const SUPPORTED = [
  ...["contains", "icontains"].flatMap((type) => [type, `${type}-any`, `${type}-all`]),
  ..."equals starts-with regex is-json contains-json llm-rubric".split(" "),
];
/** The other types. In a cell, a word before a colon that is no type is part of the expected answer. */
const UNSUPPORTED = new RegExp(
  `^(${[
    "javascript|python|ruby|fn|eval|webhook|similar(ity)?|levenshtein|cost|latency|perplexity(-score)?|rouge-[nls]",
    "bleu|gleu|meteor|classifier|moderation|factuality|g-eval|pi|guardrails|select-best|max-score|finish-reason",
    "word-count|answer-relevance|conversation-relevance|search-rubric|assert-set|tool-call-f1|skill-used|trajectory",
    "(is|contains)-(html|sql|xml|refusal|valid-[a-z-]+)|(context|model-graded|trace)-[a-z-]+",
  ].join("|")})$`,
);
const CELL = /^(not-)?([a-z][a-z\d-]*)(\([\d.]+\))?(?::(.*))?$/s;

/** An `__expected` cell, as the assertion that it is short for. */
export function assertionInCell(cell: Value): Value {
  const text = cell.text("__expected").trim();
  const assertion = (fields: Record<string, string>): Value =>
    cell.with(new Map(Object.entries(fields).map(([key, value]) => [key, cell.with(value)])));
  const [, not = "", written = "", threshold, value] = CELL.exec(text) ?? [];
  const type = written === "grade" ? "llm-rubric" : written;
  const isKnown = SUPPORTED.includes(type) || UNSUPPORTED.test(type);
  // A lone word, such as "python", is an answer.
  if (!isKnown || (value === undefined && !type.includes("-"))) return assertion({ type: "equals", value: text });
  return assertion({ type: not + type, value: value?.trim() ?? "", ...(threshold && { threshold }) });
}

export function readAssertion(at: Value, vars: Vars, reading: Reading): Check {
  const written = at.get("type")?.text("type") ?? at.fail("an assertion needs a type.");
  const type = written.replace(/^not-/, "");
  if (!SUPPORTED.includes(type)) {
    at.fail(
      `the assertion ${written} is not supported. These are, also with not- before them: ${SUPPORTED.join(", ")}.`,
    );
  }
  refuseOthers(at, "an assertion", ["type", "value", "metric", "weight", "provider"]);
  if (at.get("weight")?.cell() === "0") at.fail("a weight of 0 is not supported, since every check must pass.");
  if (at.get("provider")) reading.warnings.add("An assertion's provider is ignored. Use --grader-model.");

  const value = loaded(at.get("value") ?? at.with(null), reading);
  const common = { origin: at.place.origin, ...(type !== written && { not: true }) };
  if (type.endsWith("-json")) {
    const schema = value.isBlank ? {} : { schema: reading.schema(value.isMapping ? value : parsed(value)) };
    return { kind: "json", ...schema, ...(type === "contains-json" ? { within: true } : { bare: true }), ...common };
  }
  if (value.content === null) at.fail(`the assertion ${written} needs a value.`);
  if (type === "llm-rubric")
    return { kind: "rubric", rubric: render(value.with(value.filledText(type)), vars), ...common };
  return { ...textTest(type, value, vars), ...common };
}

function textTest(type: string, value: Value, vars: Vars): TextTest {
  if (type === "equals") {
    const isData = value.isMapping || value.isList;
    return isData
      ? { kind: "json", schema: { const: value.data() }, bare: true }
      : { kind: "equals", value: render(value, vars) };
  }
  if (type === "regex") return regexTest(value, render(value, vars), "");
  if (type === "starts-with")
    return regexTest(value, `^${escapePattern(render(value.with(value.filledText(type)), vars))}`, "");
  const isMany = /-(any|all)$/.test(type);
  const values = isMany ? valuesOf(value, vars) : [render(value, vars)];
  return {
    ...containsTest(value, values, type.endsWith("-any") ? "any" : "all"),
    ...(type.startsWith("i") && { ignoreCase: true }),
  };
}

/** A list, or text between commas, where quotes keep a comma in. */
function valuesOf(value: Value, vars: Vars): string[] {
  if (value.isList) return value.items().map((item) => render(item, vars));
  const parts = render(value, vars).matchAll(/\s*"([^"]*)"\s*(?=,|$)|[^,]+/g);
  return Array.from(parts, ([whole, quoted]) => quoted ?? whole.trim());
}

function parsed(value: Value): Value {
  return (
    attempt(() => value.with(parseYaml("", value.text("a schema")).content)) ??
    value.fail("the schema is neither JSON nor YAML.")
  );
}

/** To pass over such a key would give a score that promptfoo would not. */
export function refuseOthers(at: Value, name: string, known: readonly string[]): void {
  for (const [key, value] of at.fields(name)) {
    if (!known.includes(key)) value.fail(`"${key}" is not supported in ${name}. These are: ${known.join(", ")}.`);
  }
}
