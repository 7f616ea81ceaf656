import { MODEL_ALIASES } from "../model/catalog.js";
import { chosenCloud, providerNamedIn } from "../model/providers.js";

/** A model as Claude Code's files spell it, in brood's terms. Undefined leaves the choice to the default. */
export function modelNamed(written: string): string | undefined {
  const name = written.trim().replace(/\[\d+[km]\]$/i, "");
  const lowered = name.toLowerCase();
  if (lowered === "opusplan" || lowered === "best") return "opus";
  if (lowered === "inherit" || MODEL_ALIASES.includes(lowered)) return lowered;
  // A display name, such as "Claude Sonnet 4.5".
  if (/\s/.test(name)) return MODEL_ALIASES.find((alias) => lowered.includes(alias));
  if (lowered === "default" || name === "") return undefined;
  // Whoever has Claude Code use a cloud writes that cloud's ids, and wants nothing sent to Anthropic.
  const cloud = chosenCloud();
  return cloud && !providerNamedIn(name) ? `${cloud.name}/${name}` : name;
}
