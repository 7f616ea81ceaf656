import { createHash } from "node:crypto";

/** Lets a worker see that a variable of its own is as a run needs it, while the value stays off the queue. */
export function digestOf(value: string, runDir: string): string {
  return createHash("sha256").update(`${runDir}\0${value}`).digest("hex");
}
