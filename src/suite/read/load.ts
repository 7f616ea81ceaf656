import { basename, extname, resolve } from "node:path";
import { UsageError } from "../../base/errors.js";
import type { CommonOptions } from "../../orchestrator/run-options.js";
import type { Suite, Variant } from "../suite.js";
import { buildCases, type Draft, nativeDraft, SHARED_KEYS } from "./cases.js";
import { namesIn } from "./columns.js";
import { datasetDrafts } from "./dataset.js";
import type { SuiteDefinition } from "./definition.js";
import { readOptions } from "./options.js";
import { casesIn, existingPath, MOST_ATTEMPTS, Reading } from "./reading.js";
import { type Selection, selectCases } from "./select.js";
import { type Fields, given, Value } from "./value.js";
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
  const suite = readSuite(source, reading);
  await verifySchemas(reading);
  await pinCommits(suite.cases, reading);
  reading.throwProblems();

  const cases = selectCases(suite.cases, selection);
  const attempts = cases.reduce((sum, { repeats }) => sum + repeats, 0) * suite.variants.length;
  if (attempts > MOST_ATTEMPTS) {
    throw new UsageError(
      `${suite.file ?? "The suite"} makes ${attempts} attempts, and a run takes at most ${MOST_ATTEMPTS}. Use --limit, --sample or fewer repeats.`,
    );
  }
  return { ...suite, cases };
}

function readSuite(source: string | SuiteDefinition, reading: Reading): Suite {
  const file = typeof source === "string" ? resolve(source) : undefined;
  try {
    const root = file ? reading.file(file) : Value.of(source, { origin: "suite", folder: process.cwd() });
    const isNative = !file || ["cases", "defaults", "variants"].some((key) => root.get(key));
    const top: Fields = isNative ? given(root.fields("the suite", SUITE_KEYS)) : new Map();
    const written: Fields = top.get("defaults")?.fields("defaults") ?? new Map();
    const options = readOptions(written, "defaults", [...SHARED_KEYS, "graderModel"], reading);
    const defaults = given(written);
    const variants = reading.attempt(() => readVariants(top.get("variants"), reading)) ?? [];
    const drafts = reading.attempt(() => {
      const found = isNative ? draftsOf(top.get("cases"), defaults, reading) : datasetDrafts(root, defaults, reading);
      return found.length > 0 || reading.hasProblems ? found : (top.get("cases") ?? root).fail("there are no cases.");
    });
    const cases = buildCases(drafts ?? [], defaults, reading);
    return {
      name: top.get("name")?.text("name") ?? (file ? basename(file, extname(file)) : "suite"),
      file,
      defaults: options,
      graderModel: defaults.get("graderModel")?.text("graderModel"),
      variants: variants.length > 0 ? variants : [{ name: "default", options: {} }],
      cases,
      secretPaths: [...reading.secretPaths],
      warnings: [...reading.warnings],
    };
  } catch (error) {
    throw error instanceof RangeError
      ? new UsageError(`${file ?? "suite"}:1: is too large or nested too deeply.`)
      : error;
  }
}

function draftsOf(cases: Value | undefined, defaults: Fields, reading: Reading): Draft[] {
  if (!cases) return [];
  if (cases.isList) return casesIn(cases).flatMap((item) => reading.attempt(() => nativeDraft(item, reading)) ?? []);
  if (cases.isMapping) cases.fail("cases must be a list, or the path of a dataset.");
  const path = existingPath(cases, cases.text("cases").replace(/^file:\/\//, ""), "file");
  const columns = namesIn([...defaults.values()].map((value) => value.cell()).join("\n"));
  return datasetDrafts(reading.file(path, columns), defaults, reading);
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
