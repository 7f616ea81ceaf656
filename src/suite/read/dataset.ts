import { firstNames, oneLine } from "../../base/text.js";
import { type Draft, SHARED_KEYS, varsOf } from "./cases.js";
import { firstNumberOf, readChoices } from "./choices.js";
import { namesIn } from "./columns.js";
import { inspectParts, messagesText, type Row } from "./inspect.js";
import { isTable } from "../../config/data/data-file.js";
import { parseJson } from "../../config/data/parse-json.js";
import { NO_HEADER } from "../../config/data/parse-table.js";
import { isPromptfooConfig, isPromptfooTest, promptfooConfigDrafts, promptfooDrafts } from "./promptfoo.js";
import { casesIn, type Reading } from "./reading.js";
import { sweBenchDraft } from "./swe-bench.js";
import { settleTarget } from "./targets.js";
import { addField, type Fields, given, type Value } from "../../config/data/value.js";

/** Keys that mean something, in any letter case. Every other is a column, even one with an option's name. */
const ROW_KEYS = new Set([...SHARED_KEYS, "id", "input", "target", "vars", "choices", "metadata", "sandbox"]);
const SWE_BENCH_KEYS = new Set(["instance_id", "problem_statement", "repo", "base_commit"]);
/** A table holds these as JSON in a cell. */
const STRUCTURED_KEYS = ["workspace", "files", "hidden", "checks", "vars", "choices", "metadata"];
/** The default prompt may name these and leave them their meaning. */
const ALWAYS_KEYS = ["id", "prompt", "input", "target", "choices"];

/** The cases of a file that is not a suite file, whichever tool it was written for. */
export function datasetDrafts(root: Value, defaults: Fields, reading: Reading): Draft[] {
  if (isPromptfooConfig(root)) return promptfooConfigDrafts(root, reading);
  const named = namesIn(defaults.get("prompt")?.text("prompt") ?? "");
  const rows = rowsOf(root);
  if (rows.some(isPromptfooTest)) return promptfooDrafts(rows, reading);
  checkColumns(root, rows, defaults, named);
  const read = rows.flatMap((row) => reading.attempt(() => readRow(row, named, defaults, reading)) ?? []);
  const firstNumber = firstNumberOf(
    read.flatMap((row) => {
      const target = row.fields.get("target");
      return "choices" in row && row.choices && target ? { choices: row.choices, target } : [];
    }),
  );
  const draftOf = (row: Row): Draft => ({
    at: row.at,
    id: row.fields.get("id")?.text("id"),
    vars: row.vars,
    ...inspectParts(row, named, firstNumber, reading),
  });
  return read.flatMap((row) => ("choices" in row ? (reading.attempt(() => draftOf(row)) ?? []) : row));
}

/** If no row has a prompt of its own, or any column that sets it apart, the fault lies with the file and not with each row. */
function checkColumns(root: Value, rows: Value[], defaults: Fields, named: ReadonlySet<string>): void {
  const hasTemplate = defaults.has("prompt");
  const telling = new Set([
    "prompt",
    "input",
    "instance_id",
    ...(hasTemplate ? [...named, "vars", "metadata", "workspace", "files"] : []),
  ]);
  const keysOf = (row: Value): string[] => (row.isMapping ? [...row.fields("a row").keys()] : ["prompt"]);
  const [first] = rows;
  if (!first || rows.some((row) => keysOf(row).some((key) => telling.has(key.trim().toLowerCase())))) return;
  const isSetApart = ["workspace", "files", "setup"].some((key) => defaults.has(key));
  if (hasTemplate && (named.size === 0 || isSetApart)) return;
  const lack = hasTemplate
    ? `defaults.prompt names no column of it, but {${[...named].join("}, {")}}.`
    : "no column is called prompt or input. Name the one that holds the prompt in a suite's defaults.prompt.";
  const names = firstNames(
    keysOf(first).map((key) => JSON.stringify(oneLine(key, 40))),
    8,
  );
  const hint = isTable(root.place.origin.replace(/:\d+$/, "")) ? ` ${NO_HEADER}` : "";
  root.fail(`${lack} Its columns are ${names}.${hint}`);
}

/** Exports often wrap their rows, as in `{ "data": [...] }`. */
function rowsOf(root: Value): Value[] {
  if (!root.isMapping) return casesIn(root);
  const fields = [...root.fields("the file")];
  const lists = fields.filter(([, value]) => value.isList && value.items()[0]?.isMapping);
  const isRow = fields.some(([key]) => ROW_KEYS.has(key.toLowerCase()) && !/^(id|metadata)$/i.test(key));
  return !isRow && lists.length === 1 && lists[0] ? casesIn(lists[0][1]) : [root];
}

function readRow(at: Value, named: ReadonlySet<string>, defaults: Fields, reading: Reading): Row | Draft {
  const all = at.fields("a row of a dataset");
  const keys = new Set([...all.keys()].map((name) => name.trim().toLowerCase()));
  const isInstance = keys.has("instance_id") && (keys.has("problem_statement") || keys.has("base_commit"));
  const known: Fields = new Map();
  const columns: Fields = new Map();
  for (const [name, value] of all) {
    const key = name.trim().toLowerCase();
    // A column called "setup" that the prompt names is text for the agent, and no command.
    const isKey = isInstance
      ? SWE_BENCH_KEYS.has(key)
      : ROW_KEYS.has(key) && (ALWAYS_KEYS.includes(key) || !named.has(key));
    if (isKey) addField(known, key, STRUCTURED_KEYS.includes(key) ? unpacked(value) : value);
    else addField(columns, name.trim(), value);
  }
  const fields = given(known);
  if (isInstance) return sweBenchDraft(at, fields, reading);

  const metadata = fields.get("metadata");
  const cells: Fields = new Map([
    ...(metadata?.isMapping ? metadata.fields("metadata") : []),
    ...columns,
    ...(fields.get("vars")?.fields("vars") ?? []),
  ]);
  const vars = varsOf(at.with(cells), "a row");
  settleTarget(at, fields, defaults.has("target") ? new Map([...known, ...cells]) : cells, defaults, true);
  const prompt = fields.get("prompt");
  if (prompt?.isList) fields.set("prompt", prompt.with(messagesText(prompt)));
  // Beside a prompt, `input` is one more column.
  const input = known.get("input");
  if (input && prompt) {
    vars.set("input", input.cell());
    fields.delete("input");
  }
  const choices = fields.get("choices");
  return { at, fields, vars, choices: choices && readChoices(choices) };
}

function unpacked(cell: Value): Value {
  if (typeof cell.content !== "string" || !/^\s*(\[|\{\s*["}])/.test(cell.content)) return cell;
  const [, path = "", line] = /^(.*):(\d+)$/s.exec(cell.place.origin) ?? [];
  return parseJson(path, cell.content, Number(line));
}
