import { parse, resolve } from "node:path";
import { UsageError } from "../../base/errors.js";
import type { CommonOptions } from "../../orchestrator/setup/run-options.js";
import { hasFiles, speaksOfAgents } from "../plain.js";
import type { Suite, Variant } from "../suite.js";
import { buildCases, type Draft, nativeDraft, SHARED_KEYS } from "./cases.js";
import { namesIn } from "./columns.js";
import { datasetDrafts } from "./dataset.js";
import type { SuiteDefinition } from "./definition.js";
import { readOptions } from "./options.js";
import { casesIn, existingPath, MAX_ATTEMPTS, Reading } from "./reading.js";
import { type Selection, selectCases } from "./select.js";
import { checkPatterns, TARGET_KEYS } from "./targets.js";
import { isTable } from "../../config/data/data-file.js";
import { type Fields, given, Value } from "../../config/data/value.js";
import { pinCommits, verifySchemas } from "./verify.js";

export type { CaseDefinition, CheckDefinition, SuiteDefinition } from "./definition.js";
export type { Selection } from "./select.js";

const SUITE_KEYS = ["name", "description", "defaults", "variants", "cases", "$schema"];

/** Reads a suite file, a dataset or a suite in code, and checks all of it before `selection` applies. */
export async function loadSuite(
  source: string | SuiteDefinition,
  selection: Selection & Pick<CommonOptions, "tools"> = {},
): Promise<Suite> {
  const reading = new Reading(selection.repos === undefined ? undefined : resolve(selection.repos), selection.tools);
  const suite = await readSuite(source, selection.cases, reading);
  await verifySchemas(reading);
  await pinCommits(suite.cases, reading);
  reading.throwProblems();

  const cases = selectCases(suite.cases, selection);
  const attempts = cases.reduce((sum, { repeats }) => sum + repeats, 0) * suite.variants.length;
  if (attempts > MAX_ATTEMPTS) {
    throw new UsageError(
      `${suite.file ?? "The suite"} makes ${attempts} attempts, and a run takes at most ${MAX_ATTEMPTS}. Use --limit, --sample or fewer repeats.`,
    );
  }
  return { ...suite, cases };
}

async function readSuite(
  source: string | SuiteDefinition,
  dataset: string | undefined,
  reading: Reading,
): Promise<Suite> {
  const file = typeof source === "string" ? resolve(source) : undefined;
  try {
    const root = file ? await reading.dataset(file) : Value.of(source, { origin: "suite", folder: process.cwd() });
    const isNative = !file || ["cases", "defaults", "variants"].some((key) => root.get(key));
    const top: Fields = isNative ? given(root.fields("the suite", SUITE_KEYS)) : new Map();
    if (dataset !== undefined) {
      if (!isNative) root.fail("--cases needs a suite file, and this is a dataset.");
      top.set("cases", Value.of(dataset, { origin: "--cases", folder: process.cwd() }));
    }
    const written: Fields = top.get("defaults")?.fields("defaults") ?? new Map();
    const options = readOptions(
      written,
      "defaults",
      [...SHARED_KEYS, ...TARGET_KEYS, "columns", "plain", "graderModel"],
      reading,
    );
    const defaults = given(written);
    const variants = reading.attempt(() => readVariants(top.get("variants"), reading)) ?? [];
    checkPatterns(defaults);
    const listed = top.get("cases");
    const rows = isNative
      ? await datasetAt(listed, defaults, reading).catch((error: unknown) => reading.note(error))
      : root;
    const drafts = reading.attempt(() => {
      const found = rows ? datasetDrafts(rows, defaults, reading) : listedDrafts(listed, defaults, reading);
      return found.length > 0 || reading.hasProblems ? found : (top.get("cases") ?? root).fail("there are no cases.");
    });
    const cases = buildCases(drafts ?? [], defaults, reading);
    return {
      name: top.get("name")?.text("name") ?? (file ? parse(file.replace(/\.gz$/i, "")).name : "suite"),
      file,
      defaults: options,
      graderModel: defaults.get("graderModel")?.text("graderModel"),
      plain: defaults.get("plain")?.isOn("plain"),
      isForAgents:
        cases.some(hasFiles) || [{ options }, ...variants, ...cases].some((each) => speaksOfAgents(each.options)),
      variants: variants.length > 0 ? variants : [{ name: "default", options: {} }],
      cases,
      secretPaths: [...reading.secretPaths],
      providersAt: reading.providersAt,
      warnings: [...reading.warnings],
    };
  } catch (error) {
    throw error instanceof RangeError
      ? new UsageError(`${file ?? "suite"}:1: is too large or nested too deeply.`)
      : error;
  }
}

function listedDrafts(cases: Value | undefined, defaults: Fields, reading: Reading): Draft[] {
  if (!cases?.isList) return [];
  return casesIn(cases).flatMap((item) => reading.attempt(() => nativeDraft(item, defaults, reading)) ?? []);
}

/** Nothing if the cases are listed in the suite itself. */
async function datasetAt(cases: Value | undefined, defaults: Fields, reading: Reading): Promise<Value | undefined> {
  if (cases?.isMapping) cases.fail("cases must be a list, or the path of a dataset.");
  const path =
    cases && !cases.isList ? existingPath(cases, cases.text("cases").replace(/^file:\/\//, ""), "file") : undefined;
  const names = defaults.get("columns");
  if (names && !(path && isTable(path))) names.fail("columns is for a CSV or TSV file with no header.");
  const columns = names
    ?.items()
    .flatMap((item) => (names.isList ? item.text("a column") : item.text("columns").split(",")));
  const expected = namesIn([...defaults.values()].map((value) => value.cell()).join("\n"));
  return path === undefined
    ? undefined
    : reading.dataset(path, { expected, columns: columns?.map((name) => name.trim()) });
}

function readVariants(variants: Value | undefined, reading: Reading): Variant[] {
  return [...(variants?.fields("variants") ?? [])].map(([name, value]) => {
    if (!name.trim()) value.fail("a variant needs a name.");
    const fields = value.fields(`the variant ${name}`);
    const options = readOptions(fields, `the variant ${name}`, ["prompt"], reading);
    const wrapper = given(fields).get("prompt");
    if (!wrapper) return { name, options };
    const prompt = wrapper.text("prompt");
    if (!prompt.includes("{prompt}"))
      wrapper.fail("a variant's prompt must hold {prompt}, which stands for the case's.");
    return { name, options, prompt };
  });
}
