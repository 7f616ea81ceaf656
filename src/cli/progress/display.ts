import type { RunEvent } from "../../index.js";
import type { Line } from "../terminal/text.js";

/** Shows a run's progress on standard error. */
export interface Display {
  /** Prints a line that stays. */
  say(line: Line): void;
  /** The line that this display has for an event which the board has taken in. */
  lineAbout?(event: RunEvent): Line | undefined;
  /** Only for a display that redraws: takes what it redraws off the screen, until the function returned is called. */
  hide?(): () => void;
  close?(): void;
}
