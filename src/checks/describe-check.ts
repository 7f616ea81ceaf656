import { createHash } from "node:crypto";
import { basename } from "node:path";
import { isRecord } from "../base/records.js";
import { oneLine } from "../base/text.js";
import { type Check, TARGET_RULE, type TextTest } from "./check.js";
import { moduleVersion } from "./function-check.js";
import { quote } from "./text-check.js";

function describe(check: Check | TextTest): string {
  switch (check.kind) {
    case "equals":
      return `equals ${quote(check.value)}`;
    case "contains":
      return `contains ${check.values.map(quote).join(check.need === "all" ? " and " : " or ")}`;
    case "target":
      return `target ${check.values.map(quote).join(check.needsAll ? " and " : " or ")}`;
    case "regex":
      return `matches /${check.pattern}/${check.flags}`;
    case "json":
      return `${check.within ? "holds" : "is"} JSON${check.schema ? " that fits the schema" : ""}`;
    case "file":
      return `file ${check.path} ${check.test ? describe(check.test) : "exists"}`;
    case "command":
      return `command ${check.command}${check.exitCode === 0 ? "" : ` exits with ${check.exitCode}`}`;
    case "function":
      return check.run.name === "run" ? "function" : `function ${check.run.name}`;
    case "module":
      return `module ${basename(check.path)}${check.exportName === "default" ? "" : `#${check.exportName}`}`;
    case "rubric":
      return `rubric ${quote(check.rubric)}`;
  }
}

/** The check, in a line. */
export function describeCheck(check: Check): string {
  return oneLine(`${check.not ? "not " : ""}${describe(check)}`, 200);
}

function canonical(_key: string, value: unknown): unknown {
  if (typeof value === "function") return value.toString();
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/** Changes when the check does, but not when it, or its module, only moves. What a module imports is not seen. */
export function checkFingerprint(check: Check): string {
  const content = check.kind === "module" ? { path: moduleVersion(check.path) } : {};
  const rule = check.kind === "target" ? TARGET_RULE : undefined;
  const meaning = { ...check, ...content, rule, not: check.not === true, origin: undefined };
  return createHash("sha256").update(JSON.stringify(meaning, canonical)).digest("hex").slice(0, 16);
}
