import { oneLine } from "../base/text.js";
import { compileSchema, jsonIn, type Validator } from "../tools/json-schema.js";
import type { TextTest } from "./check.js";
import { embeddedJson } from "./embedded-json.js";
import type { Judgement } from "./judgement.js";
import { callWithin } from "../base/time-limit.js";

/** For a pattern, also one in a schema, that backtracks without end. */
const MATCH_TIMEOUT_MS = 1000;

type TestOf<Kind> = Extract<TextTest, { kind: Kind }>;

export function quote(text: string): string {
  return JSON.stringify(oneLine(text, 120));
}

function comparable(text: string, ignoreCase: boolean | undefined): string {
  const plain = text.replace(/\r\n?/g, "\n").normalize();
  return ignoreCase ? plain.toLowerCase() : plain;
}

function judgeEquals({ value, ignoreCase }: TestOf<"equals">, text: string): Judgement {
  return {
    pass: comparable(text, ignoreCase).trim() === comparable(value, ignoreCase).trim(),
    output: `It is ${quote(text)}.`,
  };
}

function judgeContains({ values, need, ignoreCase }: TestOf<"contains">, text: string): Judgement {
  const searched = comparable(text, ignoreCase);
  const holds = (value: string): boolean => searched.includes(comparable(value, ignoreCase));
  const found = values.filter(holds);
  const missing = values.filter((value) => !found.includes(value));
  return (need === "all" ? missing.length === 0 : found.length > 0)
    ? { pass: true, output: `It contains ${found.map(quote).join(", ")}.` }
    : { pass: false, output: `It lacks ${missing.map(quote).join(", ")}.` };
}

function judgeRegex({ pattern, flags }: TestOf<"regex">, text: string): Judgement {
  const match = callWithin(MATCH_TIMEOUT_MS, () => new RegExp(pattern, flags).exec(text));
  return { pass: match !== null, output: match ? `It matches at ${quote(match[0])}.` : "Nothing matches." };
}

/** The first group of a pattern's last match, or all of that match if it has none. `^` and `$` are those of a line. */
export function lastMatch(pattern: string, text: string): string | undefined {
  const match = callWithin(MATCH_TIMEOUT_MS, () =>
    [...text.matchAll(new RegExp(pattern, "gm"))].findLast(([whole]) => whole),
  );
  return match && (match.length > 1 ? match.slice(1).find((group) => group !== undefined) : match[0]);
}

function valuesIn(text: string, { schema, within, bare }: TestOf<"json">): unknown[] {
  // A citation such as [1] is JSON too, so a list counts only where one is asked for.
  if (within) return [...embeddedJson(text, schema?.type === "array")];
  if (bare && /^```/m.test(text)) return [];
  const whole = jsonIn(text);
  return "value" in whole ? [whole.value] : [];
}

function judgeJson(text: string, test: TestOf<"json">, validate: Validator): Judgement {
  const { within } = test;
  const values = valuesIn(text, test);
  const problems = values.map(validate);
  if (problems.some((found) => found.length === 0)) return { pass: true, output: "The JSON fits." };
  if (problems[0]) return { pass: false, output: `The JSON does not fit: ${problems[0].join("; ")}.` };
  return { pass: false, output: within ? "It holds no JSON." : `It is not JSON: ${quote(text)}.` };
}

export async function judgeText(test: TextTest, text: string): Promise<Judgement> {
  switch (test.kind) {
    case "equals":
      return judgeEquals(test, text);
    case "contains":
      return judgeContains(test, text);
    case "regex":
      return judgeRegex(test, text);
    case "json": {
      const validate: Validator = test.schema ? await compileSchema(test.schema) : () => [];
      return callWithin(MATCH_TIMEOUT_MS, () => judgeJson(text, test, validate));
    }
  }
}
