import type { Draft } from "./cases.js";
import { inAnyCase, namesIn } from "./columns.js";
import { assertionInCell, readAssertion, refuseOthers } from "./promptfoo-assertions.js";
import { loaded, pathsAt, promptsOf, render, type Vars, withNestedFilled } from "./promptfoo-text.js";
import { MAX_ATTEMPTS, type Reading } from "./reading.js";
import { type Fields, given, type Value } from "../../config/data/value.js";

/** Besides those that are read, these change no score. */
const CONFIG_KEYS = [
  ..."prompts tests defaultTest description providers targets tags metadata env outputPath sharing".split(" "),
  ..."evaluateOptions commandLineOptions writeLatestResults assertionTemplates $schema".split(" "),
];
const TEST_KEYS = ["description", "vars", "assert", "options", "metadata"];
const TEST_OPTIONS = ["prefix", "suffix", "disableVarExpansion", "provider", "runSerially"];
const EXPECTED_COLUMN = /^__expected\d*$/i;

interface Test {
  at: Value;
  name: string | undefined;
  vars: Fields;
  assertions: Value[];
  options: Fields;
}

export function isPromptfooConfig(root: Value): boolean {
  return Boolean(root.get("prompts") && root.get("tests")) || ["defaultTest", "providers"].some((key) => root.get(key));
}

export function isPromptfooTest(row: Value): boolean {
  if (row.get("assert")?.isList) return true;
  return row.isMapping && [...row.fields("a test").keys()].some((key) => EXPECTED_COLUMN.test(key));
}

export function promptfooConfigDrafts(config: Value, reading: Reading): Draft[] {
  reading.attempt(() => refuseOthers(config, "a promptfoo config", CONFIG_KEYS));
  const fields = given(config.fields("the config"));
  reading.providersAt = (fields.get("providers") ?? fields.get("targets"))?.place.origin;
  if (reading.providersAt)
    reading.warnings.add("promptfoo's providers are ignored. Choose a model with --model, or several with variants.");
  const [prompts, base] = [fields.get("prompts"), fields.get("defaultTest")];
  const templates = prompts && promptsOf(prompts, reading);
  const expected = namesIn(templates?.map((template) => template.cell()).join("\n") ?? "");
  const rows = (fields.get("tests")?.items() ?? [config.with(new Map())]).flatMap((item) =>
    item.isMapping ? [item] : pathsAt(item).flatMap((path) => reading.file(path, { expected }).items()),
  );
  return promptfooDrafts(rows, reading, templates, base && readTest(loaded(base, reading), reading));
}

/** A case for each test, prompt, and choice among the lists in its vars. */
export function promptfooDrafts(rows: Value[], reading: Reading, prompts?: Value[], base?: Test): Draft[] {
  const tests = rows.flatMap((row) => reading.attempt(() => readTest(row, reading)) ?? []);
  const uses = new Map<string | undefined, number>();
  for (const { name } of tests) uses.set(name, (uses.get(name) ?? 0) + 1);

  let room = MAX_ATTEMPTS;
  return tests.flatMap((own, index) => {
    const test: Test = {
      ...own,
      vars: new Map([...(base?.vars ?? []), ...own.vars]),
      assertions: [...(base?.assertions ?? []), ...own.assertions],
      options: new Map([...(base?.options ?? []), ...own.options]),
    };
    // Descriptions need not be unique there.
    const id = own.name && uses.get(own.name) === 1 ? own.name : `${own.name ?? ""} ${index + 1}`.trim();
    const templates = prompts ?? [undefined];
    const runs = templates.flatMap((prompt) =>
      expanded(test, room / templates.length).map((vars) => ({ prompt, vars })),
    );
    room -= runs.length - 1;
    return runs.flatMap(({ prompt, vars }, run) => {
      const draft = reading.attempt(() => draftOf(test, prompt, withNestedFilled(vars), reading));
      return draft ? [{ ...draft, id: runs.length > 1 ? `${id}#${run + 1}` : id }] : [];
    });
  });
}

function readTest(at: Value, reading: Reading): Test {
  const isListed = [...at.fields("a test")].some(([key, value]) => key === "vars" || value.isMapping || value.isList);
  const test = isListed ? listedTest(at, reading) : tableTest(at);
  if (test.options.has("provider")) reading.warnings.add("A test's provider is ignored. Use --grader-model.");
  return { ...test, vars: new Map([...test.vars].map(([name, value]) => [name, loaded(value, reading)])) };
}

function listedTest(at: Value, reading: Reading): Test {
  refuseOthers(at, "a test", TEST_KEYS);
  const field = (key: string): Value => at.get(key) ?? at.with(null);
  refuseOthers(field("options"), "a test's options", TEST_OPTIONS);
  return {
    at,
    name: field("description").cell().trim() || undefined,
    vars: loaded(field("vars"), reading).fields("vars"),
    assertions: field("assert").items(),
    options: field("options").fields("options"),
  };
}

function tableTest(at: Value): Test {
  const test: Test = { at, name: undefined, vars: new Map(), assertions: [], options: new Map() };
  for (const [name, cell] of at.fields("a test")) {
    const key = name.toLowerCase();
    if (!key.startsWith("__")) test.vars.set(name, cell);
    else if (cell.isBlank || /^__(metric$|metadata)/.test(key)) continue;
    else if (EXPECTED_COLUMN.test(key)) test.assertions.push(assertionInCell(cell));
    else if (key === "__description") test.name = cell.text(name).trim();
    else if (key === "__prefix" || key === "__suffix") test.options.set(key.slice(2), cell);
    else cell.fail(`the column ${name} is not supported.`);
  }
  return { ...test, name: test.name ?? (inAnyCase(test.vars, "id")?.cell().trim() || undefined) };
}

function expanded({ at, vars, options }: Test, most: number): Vars[] {
  let all: Vars[] = [vars];
  if (options.get("disableVarExpansion")?.isOn("disableVarExpansion")) return all;
  for (const [name, value] of vars) {
    const items = value.items();
    if (!value.isList || typeof items[0]?.content !== "string") continue;
    if (all.length * items.length > most) at.fail(`the lists in vars make over ${MAX_ATTEMPTS} cases.`);
    all = all.flatMap((others) => items.map((item) => new Map(others).set(name, item)));
  }
  return all;
}

function draftOf({ at, assertions, options }: Test, template: Value | undefined, vars: Vars, reading: Reading): Draft {
  const body = template ? render(template, vars) : (inAnyCase(vars, "prompt") ?? inAnyCase(vars, "input"))?.cell();
  const [prefix = "", suffix = ""] = ["prefix", "suffix"].map((key) => options.get(key)?.text(key));
  if (body === undefined && prefix + suffix) at.fail("a prefix or suffix needs the prompts of a promptfoo config.");
  return {
    at,
    vars: new Map([...vars].map(([name, value]) => [name, value.cell()])),
    fields: new Map(),
    prompt: body && prefix + body + suffix,
    checks: assertions.map((assertion) => readAssertion(assertion, vars, reading)),
  };
}
