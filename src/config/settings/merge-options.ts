import { isRecord } from "../../base/records.js";
import { resolveModelName } from "../../model/catalog.js";
import { choicesIn } from "../claude-variables.js";
import { type KeyPath } from "../files/document.js";
import { modelNamed } from "../model-names.js";
import { type SettingsInput, settingsSchema } from "../options.js";
import type { Reading } from "../reading.js";
import type { Layer } from "./layers.js";
import { loosens, MODEL_CHOICES } from "./loosening.js";

type Name = keyof SettingsInput;

interface Choice {
  name: Name;
  value: unknown;
  keys: KeyPath;
}

/** These add up over the layers, or are not plain values. */
const READ_ELSEWHERE = new Set<string>(["allow", "ask", "deny", "addDir", "sandbox"]);
const NEVER_THE_PROJECTS = new Set<string>(["trust", "ignoreProject"]);

/** The options that these layers set, a later one over an earlier. A project's are measured against `usersOwn`. */
export function mergeOptions(layers: Layer[], reading: Reading, usersOwn: SettingsInput = {}): SettingsInput {
  const options: Record<string, unknown> = {};
  for (const layer of layers) {
    const choices = choicesOf(layer, reading);
    // A sandbox whose commands still ask only confines.
    const onlyConfines = choices.findLast(({ name }) => name === "sandboxAsks")?.value === true;
    for (const { name, value, keys } of choices) {
      const origin = layer.origin(keys);
      if (layer.isProjects && NEVER_THE_PROJECTS.has(name)) {
        reading.warnings.push(`${origin}: ${name} is never read from a project's files.`);
        continue;
      }
      const needsTrust =
        layer.isProjects && loosens(name, value, usersOwn) && !(name === "sandbox" && value && onlyConfines);
      if (needsTrust && !reading.review.admits({ origin, what: `sets ${name} to ${JSON.stringify(value)}` })) continue;
      options[name] = overlay(options[name], value);
      reading.origins[name] = origin;
      if (keys[0] === "env") reading.byVariable.add(name);
      else reading.byVariable.delete(name);
    }
  }
  return options;
}

export function overlayOptions(lower: SettingsInput, higher: SettingsInput): SettingsInput {
  const overlaid = Object.entries(higher).map(([name, value]) => [name, overlay(lower[name as Name], value)]);
  return { ...lower, ...Object.fromEntries(overlaid) };
}

/** The options that Claude Code's variables set in this process's environment, and the variable for each. */
export function optionsInEnvironment(): { options: SettingsInput; variables: Record<string, string> } {
  const options: Record<string, unknown> = {};
  const variables: Record<string, string> = {};
  for (const { variable, name, value } of choicesIn(process.env, String)) {
    options[name] = overlay(options[name], value);
    variables[name] = variable;
  }
  return { options, variables };
}

/** Caps and prices merge by name, so that a layer cannot drop another's by setting its own. */
function overlay(lower: unknown, higher: unknown): unknown {
  if (!isRecord(lower) || !isRecord(higher)) return higher;
  const replaced = new Set(Object.keys(higher).map((key) => resolveModelName(key)));
  const kept = Object.entries(lower).filter(([key]) => !replaced.has(resolveModelName(key)));
  return { ...Object.fromEntries(kept), ...higher };
}

/** Claude Code's spellings come first, so that brood's win in a file that has both. */
function choicesOf({ settings, origin }: Layer, { unsupported }: Reading): Choice[] {
  const { permissions, sandbox, effortLevel } = settings;
  const mode = permissions?.defaultMode;
  const modeKeys = ["permissions", "defaultMode"];
  if (mode === "auto") unsupported.push(`${origin(modeKeys)}: permissions.defaultMode auto, so default applies`);
  const autoAllows = typeof sandbox === "object" ? sandbox.autoAllowBashIfSandboxed : undefined;
  const choices: Choice[] = [
    { name: "permissionMode", value: mode === "manual" || mode === "auto" ? "default" : mode, keys: modeKeys },
    { name: "effort", value: effortLevel, keys: ["effortLevel"] },
    { name: "sandbox", value: typeof sandbox === "object" ? sandbox.enabled : sandbox, keys: ["sandbox"] },
    {
      name: "sandboxAsks",
      value: autoAllows === undefined ? undefined : !autoAllows,
      keys: ["sandbox", "autoAllowBashIfSandboxed"],
    },
  ];
  for (const [name, value] of Object.entries(settings)) {
    if (!(name in settingsSchema.shape) || READ_ELSEWHERE.has(name)) continue;
    const isModel = MODEL_CHOICES.has(name);
    choices.push({ name: name as Name, value: isModel ? modelNamed(value as string) : value, keys: [name] });
  }
  // As in Claude Code, a variable wins over a key of the same file.
  for (const { variable, name, value } of choicesIn(settings.env ?? {}, (key) => `${origin(["env", key])}: env.${key}`))
    choices.push({ name, value, keys: ["env", variable] });
  // `inherit` means something only to an agent.
  return choices.filter(({ name, value }) => value !== undefined && !(MODEL_CHOICES.has(name) && value === "inherit"));
}
