import { oneLine } from "./text.js";

const MAX_CHARACTERS = 300;

/** Backticks that `text` cannot close. */
export function fenceFor(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

/** Text for Markdown. It is a code span, since escaping leaves addresses and @names to be linked. */
export function codeSpan(text: string): string {
  const line = oneLine(text, MAX_CHARACTERS).replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
  const fence = fenceFor(line, 1);
  return fence.length > 1 || line === "" ? `${fence} ${line} ${fence}` : fence + line + fence;
}
