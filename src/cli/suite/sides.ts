import { readFile } from "node:fs/promises";
import { codeOf, messageOf, UsageError } from "../../base/errors.js";
import { openSuite } from "../../suite/result.js";
import { type ComparedSide, savedResultSchema } from "../../suite/statistics/compare.js";
import { groupBy } from "../../suite/statistics/tally.js";
import type { AttemptResult } from "../../suite/suite.js";
import { noSuchVariant } from "./preview.js";

const SAVED_BY = "Save one with `brood suite report RUN --report FILE.json`.";

/** A run or a saved result: those of its variants that were asked for, by name. */
export type Sides = Map<string, ComparedSide>;

async function savedAttempts(path: string): Promise<AttemptResult[]> {
  let data: unknown;
  try {
    data = JSON.parse(new TextDecoder().decode(await readFile(path)));
  } catch (error) {
    const reason = codeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
    throw new UsageError(`Could not read ${path} as JSON: ${reason}. ${SAVED_BY}`);
  }
  const { data: saved, error } = savedResultSchema.safeParse(data);
  if (saved) return saved.cases;
  const { path: keys = [], message } = error.issues[0] ?? {};
  throw new UsageError(
    `${path} is not a suite's result: ${[keys.join("."), message].filter(Boolean).join(": ")}. ${SAVED_BY}`,
  );
}

async function attemptsIn(source: string): Promise<{ name: string; attempts: AttemptResult[] }> {
  // No run's id has a dot or a slash.
  if (/[./]/.test(source)) return { name: source, attempts: await savedAttempts(source) };
  const { session_id, cases } = await openSuite(source);
  return { name: session_id, attempts: cases };
}

/** Reads `RUN`, `FILE.json`, or either with `:VARIANT`. Both a path and a variant's name may hold a colon. */
export async function readSides(reference: string): Promise<Sides> {
  const [, source = reference, wanted] =
    /^(.*?\.json)(?::(.*))?$/is.exec(reference) ?? /^(.*?):(.*)$/s.exec(reference) ?? [];
  const { name, attempts } = await attemptsIn(source);
  const groups = groupBy(attempts, ({ variant }) => variant);
  if (groups.size === 0) throw new UsageError(`${name} has no attempts to compare.`);
  if (wanted !== undefined && !groups.has(wanted)) throw noSuchVariant(name, wanted, [...groups.keys()]);
  const chosen = [...groups].filter(([variant]) => variant === (wanted ?? variant));
  return new Map(
    chosen.map(([variant, own]) => [
      variant,
      { label: variant === "default" ? name : `${name}:${variant}`, attempts: own },
    ]),
  );
}
