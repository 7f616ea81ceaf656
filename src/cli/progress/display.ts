import type { RunEvent } from "../../index.js";
import type { Line } from "../terminal/text.js";

/** Shows a run's progress on standard error. */
export interface Display {
  /** Prints a line that stays. */
  say(line: Line): void;
  /** Called for each event, once the board has taken it in. */
  show(event: RunEvent): void;
  close(): void;
}
