import { oneLine } from "../../base/text.js";
import type { Check } from "../../checks/check.js";
import type { CommonOptions } from "../../orchestrator/setup/run-options.js";
import type { Case, Files, WorkspaceSource } from "../suite.js";
import { readCheck } from "./checks.js";
import { Columns, inAnyCase, namesIn } from "./columns.js";
import { readOptions } from "./options.js";
import { MAX_ATTEMPTS, type Reading } from "./reading.js";
import { settleTarget, targetCheck } from "./targets.js";
import { type Fields, given, type Value } from "../../config/data/value.js";
import { readFiles, readHidden, readWorkspace } from "./workspace.js";

/** What a case takes from `defaults`, options apart. */
export const SHARED_KEYS = ["prompt", "workspace", "files", "setup", "hidden", "checks", "repeats"];
const CASE_KEYS = ["id", "description", "vars", "target", ...SHARED_KEYS];

/** A case as one of the formats gives it, before the suite's defaults apply. */
export interface Draft {
  at: Value;
  /** Its number, if it has none. */
  id?: string;
  vars: Map<string, string>;
  /** Keys as the suite file has them, which are still to be read and filled. */
  fields: Fields;
  options?: CommonOptions;
  /** These are ready, and are taken as they are. */
  prompt?: string;
  checks?: Check[];
  workspace?: WorkspaceSource;
  /** Of the right choices, in a case that offers some. They stand for the target. */
  letters?: string[];
  isSweBench?: boolean;
}

export function nativeDraft(at: Value, defaults: Fields, reading: Reading): Draft {
  const all = at.fields("a case");
  const options = readOptions(all, "a case", CASE_KEYS, reading);
  const fields = given(all);
  settleTarget(at, fields, fields.get("vars")?.fields("vars") ?? new Map(), defaults, false);
  return { at, id: fields.get("id")?.text("id"), vars: varsOf(fields.get("vars"), "vars"), fields, options };
}

export function varsOf(value: Value | undefined, name: string): Map<string, string> {
  return new Map([...(value?.fields(name) ?? [])].map(([key, item]) => [key, item.cell()]));
}

export function buildCases(drafts: Draft[], defaults: Fields, reading: Reading): Case[] {
  const allColumns = new Set([
    "target",
    ...drafts.flatMap(({ vars }) => [...vars.keys()].map((key) => key.toLowerCase())),
  ]);
  const firstUses = new Map<string, string>();
  return drafts.flatMap((draft, index) => {
    const id = draft.id?.trim() || String(index + 1);
    const { origin } = draft.at.place;
    const first = firstUses.get(id);
    if (first) reading.report(`${origin}: duplicate id ${JSON.stringify(id)}, first used at ${first}.`);
    else firstUses.set(id, origin);
    return reading.attempt(() => buildCase(id, draft, defaults, allColumns, reading)) ?? [];
  });
}

function buildCase(id: string, draft: Draft, defaults: Fields, allColumns: Set<string>, reading: Reading): Case {
  const { fields } = draft;
  const either = (key: string): Value | undefined => fields.get(key) ?? defaults.get(key);
  const targets = (fields.get("target")?.items() ?? []).map((item) => item.filledText("target").trim());
  const vars = new Map(draft.vars);
  if (targets[0]) vars.set("target", targets.length === 1 ? targets[0] : JSON.stringify(targets));

  // `{id}` and `{target}` in a case's own prompt are more likely code than a wish to give the answer away.
  const written = fields.get("prompt");
  const ownPrompt = draft.prompt ?? (written && new Columns(draft.vars).text(written, "prompt"));
  const promptNames = ownPrompt === undefined ? [] : ["prompt", "input"].map((name) => [name, ownPrompt] as const);
  const columns = new Columns(new Map([["id", id], ...promptNames, ...vars]), allColumns, draft.at.place.origin);

  const prompt = reading.attempt(() => promptOf(draft.at, ownPrompt, defaults.get("prompt"), columns, reading));
  const base = reading.attempt(() => readWorkspace(either("workspace"), columns));
  const filesOf = (from: Fields): Files | undefined =>
    reading.attempt(() => readFiles(from.get("files"), "files", columns));
  const setup = either("setup");
  return {
    id,
    prompt: prompt ?? "",
    vars: Object.fromEntries(vars),
    workspace: {
      ...(!draft.workspace?.git && base),
      ...(setup && { setup: columns.command(setup, "setup") }),
      ...draft.workspace,
      files: { ...base?.files, ...filesOf(defaults), ...filesOf(fields), ...draft.workspace?.files },
    },
    hidden: reading.attempt(() => readHidden(either("hidden"), columns, reading.secretPaths)) ?? {},
    checks: checksOf(draft, defaults, columns, targets, reading),
    repeats: either("repeats")?.whole("repeats", 1, MAX_ATTEMPTS) ?? 1,
    options: draft.options ?? {},
    isSweBench: draft.isSweBench ?? false,
    origin: draft.at.place.origin,
  };
}

/** The default prompt serves a case that has none, and wraps one whose prompt it names. */
function promptOf(
  at: Value,
  own: string | undefined,
  template: Value | undefined,
  columns: Columns,
  reading: Reading,
): string {
  const names = namesIn(template?.text("prompt") ?? "");
  const applies = template && (own === undefined || names.has("prompt") || names.has("input"));
  if (applies && names.has("target"))
    reading.warnings.add(`${template.place.origin}: {target} shows the agent the answer.`);
  const cells = [...names].flatMap((name) => inAnyCase(columns.values, name) ?? []);
  if (applies && cells.length > 0 && cells.every((cell) => !cell.trim()))
    at.fail(`this case has no prompt: {${[...names].join("}, {")}} is empty.`);
  const prompt = applies ? columns.text(template, "prompt") : own;
  if (prompt?.trim()) return prompt;
  return at.fail("this case has no prompt. Give it prompt or input, or name its columns in a suite's defaults.prompt.");
}

function checksOf(draft: Draft, defaults: Fields, columns: Columns, targets: string[], reading: Reading): Check[] {
  const written = [defaults, draft.fields].flatMap((fields) => fields.get("checks")?.items() ?? []);
  const read = written.flatMap((value) => reading.attempt(() => readCheck(value, { columns, targets, reading })) ?? []);
  const checks = [...read, ...(draft.checks ?? [])];
  const target = draft.fields.get("target");
  const isTargetUsed =
    read.some(({ kind }) => kind === "function" || kind === "module") ||
    written.some((value) => value.isMapping && namesIn(value.cell()).has("target"));
  const { letters = [] } = draft;
  if (target && letters.length > 0) checks.push(targetCheck(letters, true, target.place.origin, defaults));
  else if (target && targets.length > 0 && !isTargetUsed)
    checks.push(targetCheck(targets, false, target.place.origin, defaults));
  if (checks.length + written.length === 0 && !draft.isSweBench) {
    const unused =
      draft.vars.size > 0 ? ` Its columns (${oneLine([...draft.vars.keys()].join(", "), 100)}) check nothing.` : "";
    draft.at.fail(`the case ${columns.values.get("id")} has no check. Give it a target or checks.${unused}`);
  }
  return checks;
}
