// Weaker models, and the servers that parse their calls, get the form of a call wrong where its meaning is plain: a list
// as a string of JSON, "true" for true, filePath for file_path. Whatever fits its schema, or could mean two things, stays.
import { nestsTooDeeply } from "../base/nesting.js";
import { isRecord } from "../base/records.js";
import { oneLine } from "../base/text.js";
import type { ToolDefinition, ToolUseBlock } from "./content.js";
import { parseJson } from "./jsonl.js";

type Schema = Record<string, unknown>;

/** What other agents' tools call a field. They count only when the field is required and missing. */
const OTHER_NAMES = new Map([
  ["file_path", ["path", "file", "filename"]],
  ["content", ["contents", "text", "filetext"]],
  ["old_string", ["oldstr", "oldtext"]],
  ["new_string", ["newstr", "newtext"]],
  ["command", ["cmd"]],
]);
const WRAPPERS = new Set(["arguments", "parameters", "input"]);
/** Grep's -C is not -c. */
const MIN_FOLDED_LENGTH = 2;
const LABEL_LENGTH = 40;
/** A string that cannot be a list of several. */
const ONE_WORD = /^[^\s,;[\]"']+$/;

function folded(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, "");
}

function only<Item>(items: readonly Item[]): Item | undefined {
  return items.length === 1 ? items[0] : undefined;
}

function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

function branchesOf(schema: Schema): Schema[] {
  const branches = schema.anyOf ?? schema.oneOf;
  return Array.isArray(branches) ? branches.map((branch) => (isRecord(branch) ? branch : {})) : [schema];
}

/** Whether the value is of a type that the schema takes. One that names no type takes any. */
function hasType(value: unknown, { type }: Schema): boolean {
  const types: unknown[] = Array.isArray(type) ? type : [type];
  return type === undefined || types.includes(typeOf(value)) || (types.includes("integer") && Number.isInteger(value));
}

/** What a value of the wrong type may stand for, the likeliest first. */
function readingsOf(value: unknown, isItem: boolean): unknown[] {
  // A list of ids is plain. A lone number may be meant for another field, and a fraction may have lost digits.
  if (isItem && Number.isSafeInteger(value)) return [String(value)];
  if (typeof value !== "string") return isRecord(value) ? [[value]] : [];
  const parsed = parseJson(/^(true|false)$/i.test(value) ? value.toLowerCase() : value);
  const isExact = typeof parsed !== "number" || Math.abs(parsed) <= Number.MAX_SAFE_INTEGER;
  const asJson = parsed !== undefined && isExact && !nestsTooDeeply(parsed) ? [parsed] : [];
  return ONE_WORD.test(value) && parsed !== null ? [...asJson, [value]] : asJson;
}

function plainValue(given: unknown, schema: Schema, isItem = false): unknown {
  if (typeof given === "string" && schema.type === "string" && !schema.enum && !schema.anyOf && !schema.oneOf)
    return given;
  const branches = branchesOf(schema);
  const fitting = (value: unknown): Schema[] => branches.filter((branch) => hasType(value, branch));
  const value = fitting(given).length > 0 ? given : readingsOf(given, isItem).find((each) => fitting(each).length > 0);
  if (value === undefined) return given;
  const branch = only(fitting(value));
  if (!branch) return value;
  const { items, enum: choices } = branch;
  if (Array.isArray(value)) return isRecord(items) ? value.map((item) => plainValue(item, items, true)) : value;
  if (isRecord(value)) return plainFields(value, branch);
  if (typeof value !== "string" || !Array.isArray(choices) || choices.includes(value)) return value;
  return only(choices.filter((choice) => typeof choice === "string" && folded(choice) === folded(value))) ?? value;
}

function plainFields(given: Record<string, unknown>, schema: Schema): Record<string, unknown> {
  const { properties, required, additionalProperties, patternProperties } = schema;
  if (!isRecord(properties)) return given;
  const isRequired = (name: string): boolean => Array.isArray(required) && required.includes(name);
  const fields = new Map(Object.entries(given));
  // Where any key is welcome, none is a slip.
  const strays =
    additionalProperties || patternProperties
      ? []
      : [...fields.keys()].filter((key) => !Object.hasOwn(properties, key));
  for (const [name, property] of Object.entries(properties)) {
    if (strays.length > 0 && !fields.has(name) && folded(name).length >= MIN_FOLDED_LENGTH) {
      const spellings = [folded(name), ...((isRequired(name) && OTHER_NAMES.get(name)) || [])];
      const stray = only(strays.filter((key) => fields.has(key) && spellings.includes(folded(key))));
      if (stray !== undefined) fields.set(name, fields.get(stray)).delete(stray);
    }
    if (!fields.has(name) || !isRecord(property)) continue;
    const value = plainValue(fields.get(name), property);
    const isLeftOut = (value === null || value === "") && !branchesOf(property).some((each) => hasType(value, each));
    if (isLeftOut && !isRequired(name)) fields.delete(name);
    else fields.set(name, value);
  }
  return Object.fromEntries(fields);
}

/** The input, out of a wrapper such as `{"arguments": …}`, if the tool needs fields and has none of that name. */
function unwrapped(input: Record<string, unknown>, { properties, required }: Schema): Record<string, unknown> {
  const key = only(Object.keys(input));
  if (key === undefined || !WRAPPERS.has(key) || !isRecord(properties) || key in properties || !required) return input;
  const inner = plainValue(input[key], { type: "object" });
  return isRecord(inner) ? inner : input;
}

/** A Task's description is only a label. Models that fill in every field mean nothing by an empty check or schema. */
function plainTask(input: Record<string, unknown>): Record<string, unknown> {
  const { description, prompt, verify, output_schema: schema } = input;
  const task = { ...input };
  if (!description && typeof prompt === "string") task.description = oneLine(prompt, LABEL_LENGTH);
  if (verify === "") delete task.verify;
  if (isRecord(schema) && Object.keys(schema).length === 0) delete task.output_schema;
  return task;
}

/** An MCP tool that is not listed is called through this one. */
export const TOOL_CALL = "ToolCall";

function inner(use: ToolUseBlock, { name, input = {}, ...others }: Record<string, unknown>): ToolUseBlock {
  const isSound = typeof name === "string" && /^mcp__[\w-]+$/.test(name) && Object.keys(others).length === 0;
  const fields = plainValue(input, { type: "object" });
  return isSound && isRecord(fields) ? { ...use, name, input: fields } : use;
}

/** The input as it was plainly meant. */
export function plainInput(input: Record<string, unknown>, schema: Schema): Record<string, unknown> {
  return plainFields(unwrapped(input, schema), schema);
}

/** The call as it was plainly meant. Rules, hooks and tools see this, and the history keeps what the model wrote. */
export function plainCall(use: ToolUseBlock, tools: readonly ToolDefinition[]): ToolUseBlock {
  const tool =
    tools.find(({ name }) => name === use.name) ??
    only(tools.filter(({ name }) => folded(name) === folded(use.name.replace(/^functions\./, ""))));
  if (!tool || !isRecord(use.input)) return use;
  const { name, input_schema: schema } = tool;
  const input = plainInput(use.input, schema);
  if (name === TOOL_CALL && tools.some((other) => other.name === "ToolSearch")) return inner({ ...use, name }, input);
  return { ...use, name, input: name === "Task" ? plainTask(input) : input };
}
