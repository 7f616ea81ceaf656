import { csvOf } from "../../base/csv.js";
import { recordOf } from "../../base/item.js";
import { isRecord } from "../../base/records.js";
import { kindOf } from "../../transcript/kinds.js";
import { type AgentResult, wholeReport } from "../agent-result.js";
import type { RunResult } from "../result.js";
import { contentsOf } from "./contents.js";
import { listIn } from "./findings.js";

type Row = Record<string, unknown>;

const OF_THE_AGENT = ["status", "error", "cost_usd", "turns", "agent_id"];

function columnsOf(rows: readonly Row[]): string[] {
  return [...new Set(rows.flatMap((row) => Object.keys(row)))];
}

function renamed(row: Row, rename: (name: string) => string): Row {
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [rename(name), value]));
}

/** The item or its fields, then the report or its fields, then how the agent ended. */
function itemTable(items: readonly AgentResult[]): string {
  const given = items.map(({ item }): Row => {
    const record = recordOf(item ?? "");
    return record ? renamed(record, (name) => `item.${name}`) : { item };
  });
  const before = items.length > 0 ? columnsOf(given) : ["item"];
  const taken = new Set([...before, ...OF_THE_AGENT]);
  const reports = items.map((agent): Row => {
    const value = agent.structured_output;
    if (isRecord(value)) return renamed(value, (name) => (taken.has(name) ? `report.${name}` : name));
    const report = value ?? wholeReport(agent);
    return report === "" ? {} : { report };
  });
  const rows = items.map(({ id, status, error, cost_usd, turns }, index) => ({
    ...given[index],
    ...reports[index],
    status,
    error,
    cost_usd,
    turns,
    agent_id: id,
  }));
  const middle = columnsOf(reports);
  return csvOf([...before, ...(middle.length > 0 ? middle : ["report"]), ...OF_THE_AGENT], rows);
}

/** A row for each entry of the list that the answer is or holds. A map with no answer as data has one for each item. */
export function toCsv(result: RunResult): string {
  const { value, text, items } = contentsOf(result);
  if (kindOf(result).hasItems && value === undefined) return itemTable(items);
  const entries = listIn(value)?.list ?? [value ?? text];
  const rows = entries.map((entry): Row => (isRecord(entry) ? entry : { result: entry }));
  const columns = columnsOf(rows);
  return csvOf(columns.length > 0 ? columns : ["result"], rows);
}
