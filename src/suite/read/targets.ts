import { messageOf } from "../../base/errors.js";
import { firstNames, oneLine } from "../../base/text.js";
import type { Check } from "../../checks/check.js";
import { lastMatch } from "../../checks/text-check.js";
import { regexTest } from "./checks.js";
import { Columns, inAnyCase, namesIn } from "./columns.js";
import type { Fields, Value } from "../../config/data/value.js";

/** What `defaults` may say of targets. */
export const TARGET_KEYS = ["target", "targetPattern", "answerPattern"];
/** The end of a solution that shows its working. */
const WORKED = /\S\s+#### *\S[^\n]*$|\w \w[^]*\\boxed\{/;

/** Checked once, so that a slip in it is one problem and not one for each case. */
export function checkPatterns(defaults: Fields): void {
  for (const key of ["targetPattern", "answerPattern"]) {
    const pattern = defaults.get(key);
    if (pattern) regexTest(pattern, pattern.text(key), "");
  }
}

function cellAt(columns: Fields, name: string): Value | undefined {
  const [first = "", ...keys] = name.split(".");
  return inAnyCase(columns, name) ?? keys.reduce((holder, key) => holder?.get(key), inAnyCase(columns, first));
}

/** The default target of one case. A column that is the whole of it may hold a list. */
function filled(template: Value, columns: Fields, at: Value): Value {
  const items = template.items().flatMap((item) => {
    const text = item.text("target").trim();
    const whole = cellAt(columns, /^\{+ *([^{}]+?) *\}+$/.exec(text)?.[1] ?? "");
    if (whole) return whole.items();
    const cells = [...namesIn(text)].map((name): [string, string] => [name, cellAt(columns, name)?.cell() ?? ""]);
    return cells.some(([, cell]) => !cell.trim()) ? [] : [at.with(new Columns(new Map(cells)).text(item, "target"))];
  });
  return at.with(items.filter((item) => !item.isBlank));
}

function narrowed(item: Value, pattern: Value | undefined): Value {
  const text = item.filledText("target").trim();
  const shown = JSON.stringify(text.length > 60 ? `…${text.slice(-60)}` : text);
  if (!pattern) {
    if (WORKED.test(text.slice(-500)))
      item.fail(
        `the target ${shown} shows its working. Take the answer from it with defaults.targetPattern, as in "#### (.+)".`,
      );
    return item;
  }
  let found: string | undefined;
  try {
    found = lastMatch(pattern.text("targetPattern"), text);
  } catch (error) {
    item.fail(`targetPattern cannot be matched against the target. ${messageOf(error)}`);
  }
  return found?.trim() ? item.with(found) : item.fail(`targetPattern finds nothing in the target ${shown}.`);
}

/**
 * Sets a case's target from the defaults. In a dataset, a default that names columns wins over a column that happens to
 * be called `target`.
 */
export function settleTarget(at: Value, fields: Fields, columns: Fields, defaults: Fields, isRow: boolean): void {
  const [own, template] = [fields.get("target"), defaults.get("target")];
  const names = namesIn(
    template
      ?.items()
      .map((item) => item.text("target"))
      .join(" ") ?? "",
  );
  const applies = template && (!own || (isRow && names.size > 0));
  const made = applies ? filled(template, own ? new Map([...columns, ["target", own]]) : columns, at) : undefined;
  const target = made?.items().length ? made : own;
  if (target) {
    const items = target.items().map((item) => narrowed(item, defaults.get("targetPattern")));
    fields.set("target", target.isList ? target.with(items) : (items[0] ?? target));
  } else if (template && !fields.has("checks")) {
    const known = firstNames(
      [...columns.keys()].map((name) => oneLine(name, 40)),
      10,
    );
    at.fail(`the default target ${template.cell()} has no value here. The columns are: ${known || "none"}.`);
  }
}

export function targetCheck(values: string[], needsAll: boolean, origin: string, defaults: Fields): Check {
  const answerPattern = defaults.get("answerPattern")?.text("answerPattern");
  return { kind: "target", values, ...(needsAll && { needsAll }), ...(answerPattern && { answerPattern }), origin };
}
