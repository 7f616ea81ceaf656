import { overSaved } from "../../orchestrator/run-options.js";
import { UsageError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import type { CommonOptions } from "../../orchestrator/run-options.js";
import { findRun } from "../../orchestrator/stored-runs.js";
import { loadSuite } from "../../suite/read/load.js";
import { replaySuite } from "../../suite/result.js";
import { chosenVariants } from "../../suite/run/attempts.js";
import { commonOf } from "../../suite/run/options.js";
import type { SuiteOptions } from "../../suite/run/run-suite.js";
import type { Suite, Variant } from "../../suite/suite.js";

/** What a run would consist of. Finding that out needs no key. */
export interface Preview {
  suite: Suite;
  variants: Variant[];
  given: CommonOptions;
}

export async function previewOf(options: SuiteOptions): Promise<Preview> {
  const suite = await loadSuite(options.suite, options);
  return { suite, variants: chosenVariants(suite, options.variants), given: commonOf(options) };
}

/** With the flags that the run was given, under `options`. */
export async function previewOfStored(run: string, options: Partial<SuiteOptions> = {}): Promise<Preview> {
  const { header, suite } = replaySuite(findRun(run, options));
  const { file, given } = suite.record ?? {};
  if (file === undefined) throw new UsageError(`Run ${header.id} has no suite file. Its suite was given in code.`);
  return previewOf({ ...overSaved(given, options), suite: file });
}

export function noSuchVariant(owner: string, wanted: string, names: readonly string[]): UsageError {
  return new UsageError(`${owner} has no variant "${wanted}". It has ${names.join(", ")}.`);
}

export function sizeOf({ suite, variants }: Preview): string {
  return `${plural(suite.cases.length, "case")} in ${plural(variants.length, "variant")}`;
}
