import type { WorkingEnvironment } from "../../loop/agent.js";
import type { Session } from "./session.js";
import type { Setups } from "./setups.js";

/** What an agent that leads a job of its own, and all below it, have in place of the run's. */
export interface Scope {
  session: Session;
  setups: Setups;
  environment: WorkingEnvironment;
}
