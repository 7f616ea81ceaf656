import { readFile } from "node:fs/promises";
import { UsageError } from "../../base/errors.js";
import { entryAt } from "../../policy/paths.js";
import { findRun, type StoreOptions } from "../../runs/stored-runs.js";
import { agentOf, replaySuite, wasSteered } from "../result.js";
import { patchPath } from "./scoring.js";

/** A line of the file that SWE-bench's harness scores. */
export interface Prediction {
  instance_id: string;
  model_name_or_path: string;
  model_patch: string;
}

/** One for each SWE-bench instance that has a patch: that of its earliest repeat, as the harness takes only one. */
export async function predictionsOf(
  reference: string,
  options: StoreOptions & { variant?: string } = {},
): Promise<Prediction[]> {
  const dir = findRun(reference, options);
  const state = replaySuite(dir);
  const attempts = state.suite.record?.attempts ?? [];
  const names = [...new Set(attempts.map(({ variant }) => variant))];
  const variant = options.variant ?? (names.length === 1 ? names[0] : undefined);
  if (variant === undefined || !names.includes(variant))
    throw new UsageError(`Predictions are those of one variant. Name one of: ${names.join(", ")}.`);
  const predictions = new Map<string, Prediction>();
  for (const entry of attempts) {
    const node = agentOf(state, entry);
    if (entry.variant !== variant || predictions.has(entry.id) || !node || !entryAt(patchPath(dir, node))) continue;
    if (wasSteered(node)) continue;
    const model_patch = await readFile(patchPath(dir, node), "utf8");
    predictions.set(entry.id, { instance_id: entry.id, model_name_or_path: state.modelFor(node), model_patch });
  }
  return [...predictions.values()];
}
