import { UsageError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { findRun } from "../../orchestrator/stored-runs.js";
import { loadSuite } from "../../suite/read/load.js";
import { replaySuite } from "../../suite/result.js";
import { defined } from "../../suite/run/options.js";
import type { SuiteOptions } from "../../suite/run/run-suite.js";
import type { Suite } from "../../suite/suite.js";

/** What a run would consist of. Finding that out needs no key. */
export interface Preview {
  suite: Suite;
  variants: string[];
}

export async function previewOf(options: SuiteOptions): Promise<Preview> {
  const suite = await loadSuite(options.suite, options);
  const names = suite.variants.map(({ name }) => name);
  const unknown = options.variants?.find((name) => !names.includes(name));
  if (unknown !== undefined) throw noSuchVariant("The suite", unknown, names);
  return { suite, variants: names.filter((name) => options.variants?.includes(name) ?? true) };
}

/** With the flags that the run was given, under `options`. */
export async function previewOfStored(run: string, options: Partial<SuiteOptions> = {}): Promise<Preview> {
  const { header, suite } = replaySuite(findRun(run, options));
  const { file, given } = suite.record ?? {};
  if (file === undefined) throw new UsageError(`Run ${header.id} has no suite file. Its suite was given in code.`);
  return previewOf({ ...given, ...defined(options), suite: file });
}

export function noSuchVariant(owner: string, wanted: string, names: readonly string[]): UsageError {
  return new UsageError(`${owner} has no variant "${wanted}". It has ${names.join(", ")}.`);
}

export function sizeOf({ suite, variants }: Preview): string {
  return `${plural(suite.cases.length, "case")} in ${plural(variants.length, "variant")}`;
}
