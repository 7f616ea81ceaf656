import type { Refusal, Verdict } from "./access.js";

export const ALLOWED: Verdict = Object.freeze({ allowed: true });

export const ACCEPT_EDITS_FLAG = "--permission-mode acceptEdits";

/** No answer can allow the call. */
export function refuse(reason: string, flag: string | null): Refusal {
  return { allowed: false, reason, flag };
}

/** A person may allow the call. */
export function ask(reason: string, flag: string | null, grants: string[]): Refusal {
  return { allowed: false, reason, flag, question: { grants } };
}

export function allowFlag(ruleText: string): string {
  return `--allow ${shellWord(ruleText)}`;
}

/** `text` as one word of a shell line. */
export function shellWord(text: string): string {
  return /^[\w./@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
