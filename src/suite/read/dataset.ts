import { type Draft, SHARED_KEYS, varsOf } from "./cases.js";
import { namesIn } from "./columns.js";
import { inspectParts, messagesText } from "./inspect.js";
import { parseJson } from "./parse-json.js";
import { isPromptfooConfig, isPromptfooTest, promptfooConfigDrafts, promptfooDrafts } from "./promptfoo.js";
import { casesIn, type Reading } from "./reading.js";
import { sweBenchDraft } from "./swe-bench.js";
import { addField, type Fields, given, type Value } from "./value.js";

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
  return rows.flatMap((row) => reading.attempt(() => rowDraft(row, named, reading)) ?? []);
}

/** Exports often wrap their rows, as in `{ "data": [...] }`. */
function rowsOf(root: Value): Value[] {
  if (!root.isMapping) return casesIn(root);
  const fields = [...root.fields("the file")];
  const lists = fields.filter(([, value]) => value.isList && value.items()[0]?.isMapping);
  const isRow = fields.some(([key]) => ROW_KEYS.has(key.toLowerCase()) && !/^(id|metadata)$/i.test(key));
  return !isRow && lists.length === 1 && lists[0] ? casesIn(lists[0][1]) : [root];
}

function rowDraft(at: Value, named: ReadonlySet<string>, reading: Reading): Draft {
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
  const vars = new Map([
    ...(metadata?.isMapping ? varsOf(metadata, "metadata") : []),
    ...varsOf(at.with(columns), "a row"),
    ...varsOf(fields.get("vars"), "vars"),
  ]);
  const prompt = fields.get("prompt");
  if (prompt?.isList) fields.set("prompt", prompt.with(messagesText(prompt)));
  // Beside a prompt, `input` is one more column.
  const input = known.get("input");
  if (input && prompt) {
    vars.set("input", input.cell());
    fields.delete("input");
  }
  return { at, id: fields.get("id")?.text("id"), vars, ...inspectParts(at, fields, named, vars, reading) };
}

function unpacked(cell: Value): Value {
  if (typeof cell.content !== "string" || !/^\s*(\[|\{\s*["}])/.test(cell.content)) return cell;
  const [, path = "", line] = /^(.*):(\d+)$/s.exec(cell.place.origin) ?? [];
  return parseJson(path, cell.content, Number(line));
}
