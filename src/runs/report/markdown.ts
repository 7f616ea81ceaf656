import { codeSpan } from "../../base/code-span.js";
import { firstField, labelOf, valueText } from "../../base/item.js";
import { isRecord } from "../../base/records.js";
import { formatUsd, plural } from "../../base/text.js";
import { countByStatus } from "../names.js";
import { type AgentResult, wholeReport } from "../agent-result.js";
import type { RunResult } from "../result.js";
import { contentsOf } from "./contents.js";
import { placeOf, TITLE_NAMES } from "./findings.js";
import { fenced, prose } from "./prose.js";

const SHORT = 120;

function heading(level: number, text: string): string {
  return `${"#".repeat(Math.min(level, 6))} ${text}`;
}

function inline(value: unknown): string {
  const text = valueText(value);
  return /^[\p{L}\p{N}][\p{L}\p{N} ,'()-]*$/u.test(text) ? text : codeSpan(text);
}

function isShort(value: unknown): boolean {
  const text = valueText(value);
  return !isRecord(value) && !Array.isArray(value) && text.length <= SHORT && !text.includes("\n");
}

function entryBlocks(entry: unknown, number: number, level: number): string[] {
  if (!isRecord(entry)) return [heading(level, `${number}.`), ...valueBlocks(entry, level + 1)];
  const title = firstField(entry, [...TITLE_NAMES, "name", "id"]);
  const { file, line } = placeOf(entry);
  const place = file && codeSpan(line ? `${file}:${line}` : file);
  const isInHeading = (name: string, value: unknown): boolean =>
    value === title || (name === "file" && value === file) || (name === "line" && value === line && file !== undefined);
  const rest = Object.entries(entry).filter(([name, value]) => !(isInHeading(name, value) && isShort(value)));
  return [
    heading(level, [`${number}.`, title && inline(title), place && `(${place})`].filter(Boolean).join(" ")),
    ...valueBlocks(Object.fromEntries(rest), level + 1),
  ];
}

/** Any JSON value: short fields as a list, and the rest under headings. */
export function valueBlocks(value: unknown, level: number): string[] {
  if (typeof value === "string") return [prose(value)];
  if (level > 8) return [fenced(JSON.stringify(value, null, 2), "json")];
  if (Array.isArray(value)) {
    const entries = value.filter((entry) => entry !== null);
    if (entries.length === 0) return ["None."];
    if (entries.every(isShort)) return [entries.map((entry) => `- ${inline(entry)}`).join("\n")];
    return entries.flatMap((entry, index) => entryBlocks(entry, index + 1, level));
  }
  if (!isRecord(value)) return [valueText(value)];
  const fields = Object.entries(value).filter(([, field]) => valueText(field) !== "");
  const short = fields.filter(([, field]) => isShort(field));
  const long = fields.filter(([, field]) => !isShort(field));
  return [
    short.map(([name, field]) => `- **${inline(name)}**: ${inline(field)}`).join("\n"),
    ...long.flatMap(([name, field]) => [heading(level, inline(name)), ...valueBlocks(field, level + 1)]),
  ];
}

function itemBlocks(agent: AgentResult): string[] {
  const { item, status, error, structured_output: value } = agent;
  return [
    heading(2, `${codeSpan(labelOf(item ?? ""))} (${status})`),
    error ? codeSpan(error) : "",
    ...valueBlocks(value ?? wholeReport(agent), 3),
  ];
}

export function toMarkdown(result: RunResult): string {
  const { session_id, name, status, errors = [], total_cost_usd } = result;
  const { value, text, items } = contentsOf(result);
  const count = items.length > 0 ? ` ${plural(items.length, "item")}: ${countByStatus(items)}.` : "";
  const blocks = [
    heading(1, `Run ${codeSpan(name ?? session_id)}`),
    `Status: ${status}.${count} Spent: ${formatUsd(total_cost_usd)}.`,
    ...errors.map(codeSpan),
    ...valueBlocks(value ?? text, 2),
    ...items.flatMap(itemBlocks),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
