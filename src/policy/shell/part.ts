import type { Command } from "unbash";
import type { Invocation } from "./invocation.js";
import type { Footprint } from "./ledger.js";
import type { Argument, Usage } from "./usage.js";

/** One simple command, without its redirections. */
export interface Part extends Footprint {
  node: Command;
  invocation: Invocation;
  runs: Run[];
  /** Where in the line its last word ends, if more can be put there. */
  end?: number | undefined;
}

/** One way in which a part may be run. */
export interface Run {
  folder: string;
  /** What it prints goes to the model in whole lines, and nowhere else. */
  isShown: boolean;
  /** Missing if their values are not known. */
  args?: Argument[];
  usage?: Usage;
}

/** Whether words can be added to the part that make it pass over given files. */
export function canLeaveOut({ end, runs }: Part): boolean {
  return end !== undefined && runs.every(({ usage }) => usage?.leaveOut);
}
