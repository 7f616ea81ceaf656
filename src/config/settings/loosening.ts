import { hasPrice, resolveModelName } from "../../model/catalog.js";
import { chosenCloud, DEFAULT_PROVIDER, providerOf } from "../../model/providers.js";
import type { PermissionMode } from "../../policy/access.js";
import { impliedLimits, listOptions, OUTPUT_TOKENS, type Settings, type SettingsInput } from "../options.js";

type Name = keyof SettingsInput;

const HARMLESS = new Set<string>(["effort", "onAsk", "isolation", "branch", "childDeltas", "logLevel"]);
export const MODEL_CHOICES = new Set<string>(["model", "childModel", "smallModel"]);
const LOWER_IS_LOOSER = new Set<string>(["rateHeadroom", "retryDelay"]);
const STRICTEST_FIRST: readonly PermissionMode[] = ["plan", "dontAsk", "default", "acceptEdits", "bypassPermissions"];

/** What applies to an option that nothing sets. A limit that has no default is no limit. */
function defaultOf(name: Name): unknown {
  const computed: Partial<Settings> = { ...impliedLimits(), maxOutputTokens: OUTPUT_TOKENS.usual };
  return computed[name] ?? listOptions().find((option) => option.name === name)?.defaultValue;
}

/** Whether a project's value goes beyond what the user's own settings give. Options not known to be safe always do. */
export function loosens(name: Name, value: unknown, usersOwn: SettingsInput): boolean {
  if (HARMLESS.has(name)) return false;
  if (MODEL_CHOICES.has(name)) return value !== usersOwn[name] && !isVouchedFor(value as string, usersOwn);
  const otherwise = usersOwn[name] ?? defaultOf(name);
  if (typeof value === "number") {
    const limit = (otherwise as number | undefined) ?? Infinity;
    return LOWER_IS_LOOSER.has(name) ? value < limit : value > limit;
  }
  if (name === "permissionMode") {
    return STRICTEST_FIRST.indexOf(value as PermissionMode) > STRICTEST_FIRST.indexOf(otherwise as PermissionMode);
  }
  if (name === "modelConcurrency" || name === "typeConcurrency") {
    const caps = Object.entries(usersOwn[name] ?? {});
    return Object.entries(value as Record<string, number>).some(([key, count]) =>
      caps.some(([capped, cap]) => resolveModelName(capped) === resolveModelName(key) && count > cap),
    );
  }
  // Also where it would undo another of the project's files, which turned the sandbox on without trust.
  if (name === "sandboxAsks") return value === false;
  // The sandbox loosens either way: off, it confines nothing, and on, commands run unasked.
  return value !== otherwise;
}

/** Any other model may be at another address, and has no price, so a budget in dollars would not hold it. */
function isVouchedFor(model: string, usersOwn: SettingsInput): boolean {
  const isAtUsualPlace = [DEFAULT_PROVIDER, chosenCloud()].includes(providerOf(model));
  return (
    model === "inherit" ||
    (isAtUsualPlace && hasPrice({ id: resolveModelName(model) })) ||
    usersOwn.models?.[model]?.input !== undefined
  );
}
