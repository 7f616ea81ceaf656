import { UsageError } from "../base/errors.js";
import type { Settings } from "../config/options.js";
import { type AllowLists, allowsModel } from "../config/settings/allow-lists.js";
import { isClaude, providerOf, resolveModelName } from "../model/catalog.js";
import type { Plan } from "./plan.js";

/** The model of each role. A default gives way to `availableModels`, and a model that was asked for is refused by it. */
export function modelsOf(settings: Settings, kind: Plan["kind"], lists: AllowLists): Plan["models"] {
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
    child: idOf(childModel ?? (kind === "map" && model ? model : beside("sonnet"))),
    small: idOf(smallModel ?? beside("haiku")),
  };
  const refused = Object.values(models).find((id) => !isAvailable(id));
  if (refused === undefined) return models;
  const listed = lists.models?.join(", ") || "none";
  throw new UsageError(`Settings do not allow the model ${refused}. availableModels lists ${listed}.`);
}
