import type { Command } from "commander";
import { listOptions } from "../../config/options.js";
import { type Inspection, inspect, type Sourced } from "../../orchestrator/setup/inspect.js";
import { outputFormatOf } from "../command.js";
import { suggestion } from "../ending/suggestion.js";
import { optionsOf } from "../run-options.js";
import { givenBy } from "../settings.js";
import { printData } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";
import { cellText, padEnd, widthOf } from "../terminal/width.js";
import { shortened, sourceSpan } from "./sources.js";

/** A longer cell pushes only its own row out of line. */
const MAX_ALIGNED = 32;

function valueText({ name, value }: Inspection["settings"][number]): string {
  if (value === null) return listOptions().find((option) => option.name === name)?.otherwise ?? "-";
  if (typeof value === "object" && Object.keys(value).length === 0) return "-";
  if (Array.isArray(value)) return value.join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}

function listed(title: string, lines: readonly Line[]): Line[] {
  return lines.length === 0 ? [] : ["", [{ text: title, tone: "bold" }], ...lines];
}

/** Unlike a table, this cuts nothing off: the source at the end is what the user came for. */
function section<Entry extends Sourced<unknown>>(
  title: string,
  entries: Entry[],
  cells: (entry: Entry) => string[],
): Line[] {
  const rows = entries.map((entry) => ({ entry, texts: cells(entry).map(cellText) }));
  const widths = (rows[0]?.texts ?? []).map((_, column) =>
    Math.max(0, ...rows.map(({ texts }) => widthOf(texts[column] ?? "")).filter((width) => width <= MAX_ALIGNED)),
  );
  const padded = (texts: string[]): string => texts.map((text, column) => padEnd(text, widths[column] ?? 0)).join("  ");
  return listed(
    title,
    rows.map(({ entry, texts }) => [`  ${padded(texts)}  `, sourceSpan(entry)]),
  );
}

function configLines(found: Inspection): Line[] {
  const indented = (texts: string[]): Line[] => texts.map((text) => `  ${shortened(text)}`);
  const awaiting = indented(found.awaiting_trust);
  return [
    ...section("Settings", found.settings, (setting) => [setting.name, valueText(setting)]).slice(1),
    ...section("Rules", found.rules, ({ kind, rule }) => [kind, rule]),
    ...section("Hooks", found.hooks, ({ event, matcher, runs }) => [matcher ? `${event} ${matcher}` : event, runs]),
    ...section("MCP servers", found.mcp_servers, ({ name, type, target }) => [name, type, target]),
    ...section("Plugins", found.plugins, ({ id, folder }) => [id, folder]),
    ...section("Skills", found.skills, ({ name }) => [name]),
    ...listed("Variables for subprocesses", indented(found.env)),
    ...listed("Not supported", indented(found.unsupported)),
    ...listed("Warnings", indented(found.warnings)),
    ...listed("Awaiting trust", awaiting.length > 0 ? [...awaiting, suggestion("To trust these", "trust")] : []),
  ];
}

export async function configAction(_flags: unknown, command: Command): Promise<void> {
  const format = outputFormatOf(command);
  const found = await inspect(await optionsOf(command));
  for (const entry of [...found.settings, ...found.rules]) {
    if (entry.source === "given") entry.source = givenBy(command, "kind" in entry ? entry.kind : entry.name);
  }
  await printData(format, found, () => configLines(found));
}
