import type { Verdict } from "./access.js";

export const ALLOWED: Verdict = Object.freeze({ allowed: true });

export const ACCEPT_EDITS_FLAG = "--permission-mode acceptEdits";

export function refuse(reason: string, flag: string | null): Verdict {
  return { allowed: false, reason, flag };
}
