import { setImmediate } from "node:timers/promises";

let last: Promise<void> = Promise.resolve();

/**
 * Resolves in a later turn of the event loop, and in another one for each caller. It goes before work that blocks for a
 * moment, such as starting a process, so that many of those do not add up to one long stall.
 */
export function ownTurn(): Promise<void> {
  last = last.then(() => setImmediate());
  return last;
}
