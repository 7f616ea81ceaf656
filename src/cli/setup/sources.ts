import { homedir } from "node:os";
import type { Sourced } from "../../orchestrator/setup/inspect.js";
import type { Span } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";

/** Shortens the path that `text` starts with, if it is in the current folder or the home folder. */
export function shortened(text: string): string {
  const [here, home] = [`${process.cwd()}/`, `${homedir()}/`];
  if (text.startsWith(here)) return text.slice(here.length);
  return text.startsWith(home) ? `~/${text.slice(home.length)}` : text;
}

export function sourceSpan({ source, awaits_trust }: Sourced<unknown>): Span {
  const text = cellText(shortened(source));
  return awaits_trust ? { text: `${text} (awaits trust)`, tone: "warn" } : { text, tone: "dim" };
}
