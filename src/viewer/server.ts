import { UsageError } from "../base/errors.js";
import type { StoreOptions } from "../orchestrator/stored-runs.js";

export interface ViewerOptions extends StoreOptions {
  run?: string;
  port?: number;
}

export interface Viewer {
  url: string;
  close(): Promise<void>;
}

export function startViewer(_options: ViewerOptions = {}): Promise<Viewer> {
  return Promise.reject(new UsageError("The viewer is not built yet."));
}
