import { MODEL_ALIASES } from "../model/catalog.js";

/** A model as Claude Code's files spell it, in brood's terms. Undefined leaves the choice to the default. */
export function modelNamed(written: string): string | undefined {
  const name = written.trim().replace(/\[\d+[km]\]$/i, "");
  const lowered = name.toLowerCase();
  if (lowered === "opusplan" || lowered === "best") return "opus";
  if (lowered === "inherit" || MODEL_ALIASES.includes(lowered)) return lowered;
  // A display name, such as "Claude Sonnet 4.5".
  if (/\s/.test(name)) return MODEL_ALIASES.find((alias) => lowered.includes(alias));
  return lowered === "default" || name === "" ? undefined : name;
}
