import { UsageError } from "../base/errors.js";
import type { StoreOptions } from "../orchestrator/stored-runs.js";

export interface Exported {
  file: string;
  bytes: number;
}

export function exportRun(_run: string, _file: string, _options: StoreOptions = {}): Promise<Exported> {
  return Promise.reject(new UsageError("The export is not built yet."));
}
