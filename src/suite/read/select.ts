import { createHash } from "node:crypto";
import picomatch from "picomatch";
import { UsageError } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import type { Case } from "../suite.js";

export interface Selection {
  /** The path of a dataset, in place of the suite's `cases`. */
  cases?: string;
  /** Ids or globs. */
  filter?: string[];
  limit?: number;
  sample?: number;
  seed?: number | string;
  /** The folder of local clones, for SWE-bench instances. */
  repos?: string;
  /** Over what the suite says. */
  repeats?: number;
}

/** Filters, then samples, then limits. The cases keep their order. */
export function selectCases(cases: Case[], { filter = [], sample, seed = 0, limit, repeats }: Selection): Case[] {
  for (const [name, count] of Object.entries({ sample, limit, repeats })) {
    if (count !== undefined && !(Number.isInteger(count) && count > 0)) {
      throw new UsageError(`--${name} must be a whole number above 0, not ${count}.`);
    }
  }
  const matching =
    filter.length > 0
      ? among(
          cases,
          filter.flatMap((pattern) => matchesOf(pattern, cases)),
        )
      : cases;
  const sampled = sample === undefined ? matching : among(matching, shuffled(matching, seed).slice(0, sample));
  return sampled.slice(0, limit).map((one) => ({ ...one, repeats: repeats ?? one.repeats }));
}

function among(cases: Case[], chosen: Case[]): Case[] {
  const kept = new Set(chosen);
  return cases.filter((one) => kept.has(one));
}

function matchesOf(pattern: string, cases: Case[]): Case[] {
  const exact = cases.find(({ id }) => id === pattern);
  if (exact) return [exact];
  // Ids are not paths, so `*` crosses a slash.
  const flat = (text: string): string => text.replaceAll("/", "\u2215");
  const isMatch = pattern ? picomatch(flat(pattern), { dot: true }) : (): boolean => false;
  const matches = cases.filter(({ id }) => isMatch(flat(id)));
  if (matches.length > 0) return matches;
  const ids = oneLine(cases.map(({ id }) => id).join(", "), 200);
  throw new UsageError(`--filter ${JSON.stringify(pattern)} matches no case. The ids are ${ids}.`);
}

/** Ranked by a hash of the id, so that a case's luck depends on neither the order nor the other cases. */
function shuffled(cases: Case[], seed: number | string): Case[] {
  return cases
    .map((one) => ({ one, rank: createHash("sha256").update(`${seed}\n${one.id}`).digest().readUIntBE(0, 6) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ one }) => one);
}
