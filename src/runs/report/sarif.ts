import { isAbsolute, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { UsageError } from "../../base/errors.js";
import { fileOf, firstField, labelOf } from "../../base/item.js";
import { oneLine, plural } from "../../base/text.js";
import { packageVersion } from "../../base/version.js";
import type { Warn } from "../../transcript/jsonl.js";
import type { RunResult } from "../result.js";
import { contentsOf } from "./contents.js";
import { DETAIL_NAMES, type Finding, findingsIn, TITLE_NAMES } from "./findings.js";

const SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ROOT = "SRCROOT";

function levelOf({ fields }: Finding): string {
  const severity = firstField(fields, ["severity", "level", "priority"])?.trim() ?? "";
  if (/^(critical|blocker|high|major|error|p[01])$/i.test(severity)) return "error";
  return /^(low|minor|nit|note|info\w*|suggestion|p[3-9])$/i.test(severity) ? "note" : "warning";
}

function ruleOf({ fields }: Finding): string {
  return oneLine(firstField(fields, ["rule", "rule_id", "cwe", "category", "type", "kind"]) ?? "finding", 100);
}

/** In a message, square brackets make a link, and braces a placeholder. */
function message(text: string): { text: string } {
  return {
    text: text
      .replace(/\[([^[\]]*)\](?=\()/g, "\\[$1\\]")
      .replace(/[{}]/g, "$&$&")
      .toWellFormed(),
  };
}

function textOf({ fields }: Finding): string {
  const parts = [firstField(fields, TITLE_NAMES), firstField(fields, DETAIL_NAMES)];
  return parts.filter(Boolean).join("\n\n") || JSON.stringify(fields);
}

function locationOf({ file = "", line, endLine }: Finding, cwd: string): object {
  const path = resolve(cwd, file.toWellFormed());
  const inside = relative(cwd, path);
  const artifactLocation =
    /^\.\.(\/|$)/.test(inside) || isAbsolute(inside)
      ? { uri: pathToFileURL(path).href }
      : { uri: inside.split("/").map(encodeURIComponent).join("/") || ".", uriBaseId: ROOT };
  const region = line && { startLine: line, ...(endLine && endLine >= line && { endLine: Math.floor(endLine) }) };
  return { physicalLocation: { artifactLocation, ...(region && { region }) } };
}

/** SARIF 2.1.0, of the findings in the answer, or else in the reports of the items. */
export function toSarif(result: RunResult, warn: Warn): string {
  const { cwd, status, errors = [] } = result;
  const { value, text, items } = contentsOf(result);
  const completed = items.filter((item) => item.status === "completed");
  const isProse = completed.length > 0 ? completed.every((item) => item.structured_output === null) : text !== "";
  // A log with no results would say that nothing was found.
  if (value === undefined && isProse && status === "completed")
    throw new UsageError("SARIF needs findings as data, and this run answered in prose. Write a .md report of it.");
  const findings =
    value === undefined
      ? completed.flatMap(({ structured_output, item }) => findingsIn(structured_output, fileOf(item ?? "")))
      : findingsIn(value);
  const placed = findings.filter(({ file }) => file !== undefined);
  // Code scanning services refuse a whole log for one result that has no place.
  const unplaced = findings.filter(({ file }) => file === undefined);
  if (unplaced.length > 0)
    warn(`${plural(unplaced.length, "finding names", "findings name")} no file, and so became a SARIF notification.`);
  const unfinished = items.filter((item) => item.status !== "completed");
  const problems = [
    ...errors,
    ...unfinished.map((agent) => `${labelOf(agent.item ?? "")}: ${agent.error ?? agent.status}`),
  ];
  const run = {
    tool: {
      driver: {
        name: "brood",
        version: packageVersion(),
        rules: [...new Set(placed.map(ruleOf))].map((id) => ({ id })),
      },
    },
    originalUriBaseIds: { [ROOT]: { uri: pathToFileURL(`${cwd}/`).href } },
    invocations: [
      {
        executionSuccessful: status === "completed" && unfinished.length === 0,
        toolExecutionNotifications: [
          ...problems.map((problem) => ({ level: "error", message: message(problem) })),
          ...unplaced.map((finding) => ({ level: "warning", message: message(textOf(finding)) })),
        ],
      },
    ],
    results: placed.map((finding) => ({
      ruleId: ruleOf(finding),
      level: levelOf(finding),
      message: message(textOf(finding)),
      locations: [locationOf(finding, cwd)],
      properties: { finding: finding.fields },
    })),
    properties: { runId: result.session_id },
  };
  return `${JSON.stringify({ $schema: SCHEMA, version: "2.1.0", runs: [run] }, null, 2)}\n`;
}
