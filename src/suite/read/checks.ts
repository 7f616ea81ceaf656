import { escapePattern } from "../../base/text.js";
import { messageOf } from "../../base/errors.js";
import type { Check, CheckFunction, TextTest } from "../../checks/check.js";
import type { Columns } from "./columns.js";
import type { Reading } from "./reading.js";
import type { Value } from "../../config/data/value.js";
import { innerPath, pathAt } from "./workspace.js";

const DEFAULT_SECONDS = 300;
const MAX_SECONDS = 86_400;

/** Each kind of check, with the keys that may stand beside it. */
const TEXT_KINDS = {
  equals: ["ignoreCase"],
  contains: ["ignoreCase", "any"],
  regex: ["ignoreCase", "flags"],
  schema: [],
};
const KINDS: Record<string, string[]> = {
  file: [],
  ...TEXT_KINDS,
  command: ["exitCode", "timeout"],
  module: ["export", "timeout"],
  rubric: [],
};
const KEYS = [...new Set([...Object.entries(KINDS).flat(2), "not"])];

export interface CheckScope {
  columns: Columns;
  /** Any of them is right. */
  targets: string[];
  reading: Reading;
}

export function readCheck(value: Value, scope: CheckScope): Check {
  const { origin } = value.place;
  if (typeof value.content === "function") {
    return { kind: "function", run: value.content as CheckFunction, timeoutMs: DEFAULT_SECONDS * 1000, origin };
  }
  if (!value.isMapping) value.fail("a check must be a mapping, as in { contains: done }.");
  const fields = value.fields("a check", KEYS);
  const not = fields.get("not");
  if (not && fields.size === 1) {
    const inner = readCheck(not, scope);
    return { ...inner, not: !inner.not };
  }
  const [kind, second, third] = Object.keys(KINDS).filter((key) => fields.has(key));
  if (!kind) return value.fail(`a check needs one of ${Object.keys(KINDS).join(", ")}.`);
  const testKind = kind === "file" && second && second in TEXT_KINDS ? second : undefined;
  const extra = testKind ? third : second;
  if (extra) value.fail(`${testKind ?? kind} and ${extra} are two checks. Give each its own item in the list.`);
  value.fields(`a ${kind} check`, [kind, ...(testKind ? [testKind] : []), ...(KINDS[testKind ?? kind] ?? []), "not"]);

  const main = fields.get(kind) as Value;
  const { columns } = scope;
  const common = { origin, ...(not?.isOn("not, beside a check,") && { not: true }) };
  switch (kind) {
    case "file": {
      const path = innerPath(main, columns.text(main, kind));
      return { kind, path, ...(testKind && { test: readTextTest(testKind, value, scope) }), ...common };
    }
    case "command": {
      const exitCode = fields.get("exitCode")?.whole("exitCode", 0, 255) ?? 0;
      return { kind, command: columns.command(main, kind), exitCode, timeoutMs: timeoutOf(value), ...common };
    }
    case "module": {
      const path = pathAt(main, kind, columns, "file");
      scope.reading.secretPaths.add(path);
      const exportName = fields.get("export")?.filledText("export") ?? "default";
      return { kind, path, exportName, timeoutMs: timeoutOf(value), ...common };
    }
    case "rubric":
      return { kind, rubric: main.with(columns.text(main, kind)).filledText(kind), ...common };
    default:
      return { ...readTextTest(kind, value, scope), ...common };
  }
}

function readTextTest(kind: string, check: Value, { columns, targets, reading }: CheckScope): TextTest {
  const main = check.get(kind) as Value;
  const ignoreCase = check.get("ignoreCase")?.isOn("ignoreCase") ?? false;
  const letterCase = ignoreCase ? { ignoreCase } : {};
  const isAnyTarget = main.content === "{target}" && targets.length > 1;
  if (kind === "schema") {
    return {
      kind: "json",
      schema: reading.schema(main.isMapping ? main : reading.file(pathAt(main, kind, columns, "file"))),
    };
  }
  if (kind === "regex") {
    const flags = check.get("flags")?.text("flags") ?? "";
    return regexTest(main, columns.pattern(main), ignoreCase && !flags.includes("i") ? `${flags}i` : flags);
  }
  if (kind === "equals") {
    if (isAnyTarget)
      return regexTest(main, `^\\s*(?:${targets.map(escapePattern).join("|")})\\s*$`, ignoreCase ? "i" : "");
    if (main.content === null && !main.written) main.fail('equals needs a value. For an empty answer, write "".');
    return { kind, value: columns.text(main, kind), ...letterCase };
  }
  const values = isAnyTarget ? targets : (main.isList ? main.items() : [main]).map((item) => columns.text(item, kind));
  return { ...containsTest(main, values, isAnyTarget || check.get("any")?.isOn("any") ? "any" : "all"), ...letterCase };
}

export function containsTest(at: Value, values: string[], need: "any" | "all"): TextTest & { kind: "contains" } {
  if (values.length === 0 || values.includes("")) at.fail("contains has an empty value, which any answer would pass.");
  return { kind: "contains", values, need };
}

export function regexTest(at: Value, pattern: string, flags: string): TextTest {
  try {
    RegExp(pattern, flags);
  } catch (error) {
    at.fail(`the pattern is not valid: ${messageOf(error)}.`);
  }
  return pattern ? { kind: "regex", pattern, flags } : at.fail("the pattern is empty, which any answer would pass.");
}

function timeoutOf(check: Value): number {
  const timeout = check.get("timeout");
  const seconds = timeout ? Number(timeout.cell()) : DEFAULT_SECONDS;
  if (!(seconds > 0 && seconds <= MAX_SECONDS)) {
    timeout?.fail(`timeout must be a number of seconds above 0 and at most ${MAX_SECONDS}.`);
  }
  return Math.ceil(seconds * 1000);
}
