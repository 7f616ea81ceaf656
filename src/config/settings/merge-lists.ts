import { join, resolve } from "node:path";
import { UsageError } from "../../base/errors.js";
import type { HookEntry } from "../../policy/hooks/config.js";
import { realPath } from "../../policy/paths.js";
import { PROVIDERS } from "../../model/providers.js";
import { shellEnvironment } from "../../process/environment.js";
import { statOf } from "../files/text-file.js";
import { readHooks } from "../hooks.js";
import { defaultChoices, type InstructionChoices } from "../instructions/choices.js";
import { expandHome } from "../places.js";
import type { Reading } from "../reading.js";
import type { Layer } from "./layers.js";

export interface RuleSource {
  text: string;
  /** The folder that `/p` in the rule is relative to. */
  anchor: string;
  /** `file:line` */
  origin: string;
}

/** Findings end up in logs. */
const NAMES_SECRET = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|_URL|_URI|_DSN/i;
const CHOOSES_ADDRESS = new Set(
  PROVIDERS.flatMap(({ addressVariable, switchVariable = [] }) => [addressVariable, switchVariable].flat()),
);

function admits(layer: Layer, { review }: Reading, origin: string, what: string, content?: string): boolean {
  return !layer.isProjects || review.admits({ origin, what, content });
}

export function managedSays(layers: Layer[], key: string): boolean {
  return layers.findLast(({ source, settings }) => source === "managed" && key in settings)?.settings[key] === true;
}

/** A list that may be written at the top, or under `permissions`. */
function listed(
  { settings, origin }: Layer,
  name: string,
  permissionsName: "allow" | "ask" | "deny" | "additionalDirectories",
): { text: string; origin: string }[] {
  const at = (items: string[] | undefined, ...keys: string[]): { text: string; origin: string }[] =>
    (items ?? []).map((text, index) => ({ text, origin: origin([...keys, index]) }));
  return [
    ...at(settings.permissions?.[permissionsName], "permissions", permissionsName),
    ...at(settings[name] as string[] | undefined, name),
  ];
}

/** Claude Code's paths that the sandbox may not read or write. There, one slash starts an absolute path. */
function sandboxRules({ settings: { sandbox }, origin }: Layer): { text: string; origin: string }[] {
  const lists = typeof sandbox === "object" ? sandbox.filesystem : undefined;
  return (["denyRead", "denyWrite"] as const).flatMap((key) =>
    (lists?.[key] ?? []).map((path, index) => ({
      text: `${key === "denyRead" ? "Read" : "Edit"}(${path.replace(/^\/+/, "//").replace(/^(\.\/|(?![/~]))/, "/")})`,
      origin: origin(["sandbox", "filesystem", key, index]),
    })),
  );
}

export function rulesOf(layers: Layer[], kind: "allow" | "ask" | "deny", reading: Reading): RuleSource[] {
  const onlyManaged = kind === "allow" && managedSays(layers, "allowManagedPermissionRulesOnly");
  return layers
    .filter(({ source }) => !onlyManaged || source === "managed")
    .flatMap((layer) =>
      [...listed(layer, kind, kind), ...(kind === "deny" ? sandboxRules(layer) : [])].flatMap((rule) => {
        if (rule.text.includes("\u00A0")) {
          throw new UsageError(`${rule.origin}: the rule has a no-break space, which would not match. Type a space.`);
        }
        const anchor = layer.source === "local" ? reading.project.cwd : layer.folder;
        const anchored = { ...rule, anchor };
        if (kind === "allow") return admits(layer, reading, rule.origin, `allows ${rule.text}`) ? [anchored] : [];
        // A local rule is anchored at the working folder, but starting in a subfolder must not lift a guard.
        const hasMoved = anchor !== layer.folder && /\(\/(?!\/)/.test(rule.text);
        return hasMoved ? [anchored, { ...rule, anchor: layer.folder }] : [anchored];
      }),
    );
}

export function addedDirsOf(layers: Layer[], reading: Reading): string[] {
  const dirs = new Set<string>();
  for (const layer of layers) {
    for (const { text, origin } of listed(layer, "addDir", "additionalDirectories")) {
      const path = resolve(layer.isProjects ? layer.folder : reading.project.cwd, expandHome(text));
      if (!statOf(path)?.isDirectory()) reading.warnings.push(`${origin}: ${path} is not a folder, and is left out.`);
      else if (admits(layer, reading, origin, `adds the folder ${realPath(path)}`)) {
        dirs.add(path);
        reading.origins.addDir = origin;
      }
    }
  }
  return [...dirs];
}

export function envOf(layers: Layer[], reading: Reading): Record<string, string> {
  const env = new Map<string, string>();
  for (const layer of layers) {
    for (const [name, written] of Object.entries(layer.settings.env ?? {})) {
      const origin = layer.origin(["env", name]);
      const value = String(written);
      const shown = NAMES_SECRET.test(name) ? name : `${name}=${value}`;
      if (CHOOSES_ADDRESS.has(name)) {
        reading.warnings.push(
          `${origin}: env.${name} does not choose brood's address, which only the environment can.`,
        );
      }
      // What is withheld from subprocesses, model keys above all, does not come back this way.
      if (!(name in shellEnvironment({ [name]: value }))) reading.unsupported.push(`${origin}: env.${name}`);
      else if (admits(layer, reading, origin, `sets the variable ${shown}`, value)) env.set(name, value);
    }
  }
  return Object.fromEntries(env);
}

/** Which layers' hooks run. Those of agent files run only if all do. */
export function hookReachOf(layers: Layer[], reading: Reading): "all" | "managed" | "none" {
  if (managedSays(layers, "disableAllHooks")) return "none";
  if (managedSays(layers, "allowManagedHooksOnly")) return "managed";
  let disabled = false;
  for (const layer of layers) {
    const wanted: boolean = layer.settings.disableAllHooks ?? disabled;
    const what = `turns all hooks ${wanted ? "off" : "on"}`;
    if (wanted !== disabled && admits(layer, reading, layer.origin(["disableAllHooks"]), what)) disabled = wanted;
  }
  return disabled ? "managed" : "all";
}

export function hooksOf(layers: Layer[], reach: "all" | "managed" | "none", reading: Reading): HookEntry[] {
  const hooks = layers
    .filter(({ source }) => reach === "all" || reach === source)
    .flatMap((layer) => readHooks(layer, "hooks", layer.isProjects, reading));
  // The same hook in two files runs once.
  return [...new Map(hooks.map((hook) => [JSON.stringify({ ...hook, origin: "" }), hook])).values()];
}

export function instructionChoicesOf(layers: Layer[], reading: Reading): InstructionChoices {
  const choices = { ...defaultChoices(), readsProject: reading.sources.includes("project") };
  choices.ownRuleDirs = reading.dirs
    .filter(({ source }) => source !== "project")
    .map(({ path }) => join(path, "rules"));
  for (const layer of layers) {
    const { instructionFiles: files, claudeMdExcludes = [] } = layer.settings;
    choices[layer.isProjects ? "projectExcludes" : "excludes"].push(...claudeMdExcludes.map(expandHome));
    const origin = layer.origin(["instructionFiles"]);
    if (files && (files !== "managed-only" || admits(layer, reading, origin, "leaves out your own instructions"))) {
      choices.files = files;
    }
  }
  return choices;
}
