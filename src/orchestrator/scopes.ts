import type { WorkingEnvironment } from "../loop/agent.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { Outcome } from "../transcript/outcome.js";
import type { Placement } from "./fleet/placement.js";
import type { HostedRun } from "./hosted-run.js";
import type { LiveAgent } from "./live-agent.js";
import type { Session } from "./setup/session.js";
import type { Setups } from "./setup/setups.js";

/** What an agent that leads a job of its own, and all below it, have in place of the run's. */
export interface Scope {
  session: Session;
  setups: Setups;
  environment: WorkingEnvironment;
  /** Where they all work, if that is on a worker. */
  placement?: Placement;
}

/** All that the run knows of a suite. A `head` is a child of the root whose `spawn` opens a scope. */
export interface Scopes {
  readonly sessions: readonly Session[];
  /** Called once, before any agent is taken up. */
  begin(run: HostedRun): Promise<void>;
  /** Whether a head is left as it is, for a later resume. */
  isSetAside(head: AgentNode): boolean;
  /** Nothing for a head that has no more part in the run. */
  sessionOf(head: AgentNode): Session | undefined;
  /** Nothing unless the head is between `enter` and `leave`. */
  scopeOf(head: AgentNode): Scope | undefined;
  /** Before a head's loop. Gives an outcome if the loop must not run. */
  enter(head: LiveAgent): Promise<Outcome | undefined>;
  /** After its loop, when its children and processes have ended. It still holds its slot. */
  leave(head: LiveAgent, outcome: Outcome): Promise<void>;
  /** Its end is on record. */
  onEnd(head: AgentNode): void;
  /** Nothing runs any more. Gives whether all was done that was due. */
  finish(): Promise<boolean>;
}
