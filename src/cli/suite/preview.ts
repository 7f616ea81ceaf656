import { UsageError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { overSaved } from "../../orchestrator/setup/run-options.js";
import type { CommonOptions } from "../../orchestrator/setup/run-options.js";
import { findRun } from "../../runs/stored-runs.js";
import { isPlain } from "../../suite/plain.js";
import { loadSuite } from "../../suite/read/load.js";
import { replaySuite } from "../../suite/result.js";
import { chosenVariants } from "../../suite/run/attempts.js";
import { commonOf, type SuiteOptions } from "../../suite/run/options.js";
import type { Suite, Variant } from "../../suite/suite.js";
import type { RunState } from "../../transcript/run-state.js";

/** What a run would consist of. Finding that out needs no key. */
export interface Preview {
  suite: Suite;
  variants: Variant[];
  given: CommonOptions;
  plain: boolean;
  /** The run that would be resumed. */
  stored: RunState | undefined;
}

export async function previewOf(options: SuiteOptions, stored?: RunState): Promise<Preview> {
  const suite = await loadSuite(options.suite, options);
  const given = commonOf(options);
  return {
    suite,
    variants: chosenVariants(suite, options.variants),
    given,
    stored,
    plain: isPlain(suite, given, options.plain, stored),
  };
}

/** With the flags that the run was given, under `options`. */
export async function previewOfStored(run: string, options: Partial<SuiteOptions> = {}): Promise<Preview> {
  const state = replaySuite(findRun(run, options));
  const { header, suite } = state;
  const { file, given } = suite.record ?? {};
  if (file === undefined) throw new UsageError(`Run ${header.id} has no suite file. Its suite was given in code.`);
  return previewOf({ ...overSaved(given, options), suite: file }, state);
}

export function noSuchVariant(owner: string, wanted: string, names: readonly string[]): UsageError {
  return new UsageError(`${owner} has no variant "${wanted}". It has ${names.join(", ")}.`);
}

export function sizeOf({ suite, variants }: Preview): string {
  return `${plural(suite.cases.length, "case")} in ${plural(variants.length, "variant")}`;
}
