import { UsageError } from "../../base/errors.js";
import { defined } from "../../base/records.js";
import type { Settings, SettingsInput } from "../../config/options.js";
import { type AllowLists, allowsModel } from "../../config/settings/allow-lists.js";
import { optionsInEnvironment } from "../../config/settings/merge-options.js";
import type { UserFiles } from "../../config/user-files.js";
import { isClaude, MODEL_ALIASES, resolveModelName } from "../../model/catalog.js";
import { chosenCloud, DEFAULT_PROVIDER, providerOf } from "../../model/providers.js";
import { type KindName, KINDS } from "../../transcript/kinds.js";

export type ModelRoles = Record<"parent" | "child" | "small", string>;

/** Then `--model` is the children's. */
function hasOnlyChildren(kind: KindName): boolean {
  return !KINDS[kind].hasParent && !KINDS[kind].hasAttempts;
}

/** The model of each role. A default gives way to `availableModels`, and a model that was asked for is refused by it. */
export function modelsOf(settings: Settings, kind: KindName, lists: AllowLists): ModelRoles {
  const { model, childModel, smallModel, modelAliases: aliases } = settings;
  const idOf = (name: string): string => resolveModelName(name, aliases);
  const isAvailable = (name: string): boolean => allowsModel(lists, idOf(name), aliases);
  const parent = idOf(model ?? ["opus", "sonnet", "haiku", ...(lists.models ?? [])].find(isAvailable) ?? "opus");
  const beside = (alias: "sonnet" | "haiku"): string => {
    const isServed = aliases[alias] ? providerOf(aliases[alias]) === providerOf(parent) : isClaude(parent);
    return isServed && isAvailable(alias) ? alias : parent;
  };
  const models = {
    parent,
    child: idOf(childModel ?? (hasOnlyChildren(kind) && model ? model : beside("sonnet"))),
    small: idOf(smallModel ?? beside("haiku")),
  };
  const refused = Object.values(models).find((id) => !isAvailable(id));
  if (refused === undefined) return models;
  const listed = lists.models?.join(", ") || "none";
  throw new UsageError(`Settings do not allow the model ${refused}. availableModels lists ${listed}.`);
}

/**
 * The options that rank below those asked for, with `files.origins` brought up to date. Claude Code's variables for the
 * lesser models must not send part of another provider's run to Anthropic, nor outrank the model that a map is given.
 */
export function lowerOptions(
  kind: KindName,
  asked: SettingsInput,
  files: UserFiles,
): Record<"inFiles" | "inEnvironment", SettingsInput> {
  const { options: inEnvironment, variables } = optionsInEnvironment();
  const inFiles = defined(files.options);
  const model = files.managed.model ?? asked.model ?? inEnvironment.model ?? inFiles.model;
  const cloud = chosenCloud();
  if (cloud) {
    const unpinned = MODEL_ALIASES.filter((alias) => !(alias in { ...inFiles.modelAliases }));
    const inCloud = unpinned.map((alias) => [alias, `${cloud.name}/${resolveModelName(alias)}`]);
    inEnvironment.modelAliases = { ...Object.fromEntries(inCloud), ...inEnvironment.modelAliases };
    variables.modelAliases ??= cloud.switchVariable as string;
  }
  const isElsewhere = model !== undefined && ![DEFAULT_PROVIDER, cloud].includes(providerOf(model));
  const stray = {
    childModel: isElsewhere || (hasOnlyChildren(kind) && asked.model !== undefined),
    smallModel: isElsewhere,
  };
  for (const name of ["childModel", "smallModel"] as const) {
    if (!stray[name]) continue;
    delete inEnvironment[name];
    if (!files.byVariable.includes(name)) continue;
    delete inFiles[name];
    if (!(name in files.managed)) delete files.origins[name];
  }
  for (const [name, variable] of Object.entries(variables))
    if (name in inEnvironment && !(name in files.managed)) files.origins[name] = variable;
  return { inFiles, inEnvironment };
}
