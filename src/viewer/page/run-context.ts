import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ControlRequest } from "../protocol.js";
import type { Route } from "./route.js";
import type { RunModel } from "./run-model.js";
import type { DataSource } from "./source.js";

export interface OpenRun extends RunModel {
  source: DataSource;
  route: Route;
  /** The run is at work, and this page is not an export of it. */
  canSteer: boolean;
  /** Resolves when the run has taken the request, and has the page catch up at once. */
  control: (request: ControlRequest) => Promise<void>;
}

export const RunContext = createContext<OpenRun | undefined>(undefined);

export function useRun(): OpenRun {
  return useContext(RunContext) as OpenRun;
}

/** For the views that only a suite has. */
export function useSuite(): NonNullable<RunModel["suite"]> {
  return useRun().suite as NonNullable<RunModel["suite"]>;
}
