import type { Session } from "../../orchestrator/setup/session.js";
import type { Case } from "../suite.js";

/** One case under one variant. Its repeats share this. */
export interface Task {
  case: Case;
  variant: string;
  prompt: string;
  session: Session;
  fingerprints: string[];
  caseHash: string;
  taskHash: string;
  checksHash: string;
}
