import { resolve } from "node:path";
import { UsageError } from "../../base/errors.js";
import { fieldsNamedIn, fileOf, labelOf } from "../../base/item.js";
import { firstNames, oneLine, plural } from "../../base/text.js";
import { checkFields } from "../../config/data/item-fields.js";
import { statOf } from "../../config/files/text-file.js";
import type { Plan } from "../setup/plan.js";
import { namesContent } from "../setup/prompts.js";

const ITEMS_SHOWN = 3;

function checkFiles(items: readonly string[], { cwd, setup }: Plan["settings"]): string[] {
  const missing = items.filter((item) => !statOf(resolve(cwd, fileOf(item) ?? ""))?.isFile());
  if (missing.length === 0) return [];
  const names = firstNames(
    missing.slice(0, ITEMS_SHOWN + 1).map((item) => oneLine(labelOf(item), 80)),
    ITEMS_SHOWN,
  ).replace(/1 more$/, "more");
  const problem = `{content} stands for the text of an item's file, and ${missing.length} of ${plural(items.length, "item")} name no file in ${cwd}: ${names}.`;
  // A list from `git diff` names deleted files too, and the rest of it is good.
  if (missing.length < items.length || setup) return [`${problem} Those will fail, at no cost.`];
  throw new UsageError(
    `${problem} Give paths, or records with a field called file or path. For a record's own text, write {item.content}.`,
  );
}

/** Refuses a prompt that does not fit its items, and gives warnings of what is likely a slip. */
export function checkItems(prompt: string, items: readonly string[], settings: Plan["settings"]): string[] {
  const named = fieldsNamedIn(prompt);
  const namesAny = prompt.includes("{item}") || named.length > 0 || namesContent(prompt);
  const stray = namesAny ? undefined : /\{ *(item|file|filename|path|line)? *\}/i.exec(prompt)?.[0];
  const repeats = items.length - new Set(items).size;
  return [
    ...checkFields(items, fieldsNamedIn(`${prompt}\n${settings.verify ?? ""}`)),
    ...(namesContent(prompt) ? checkFiles(items, settings) : []),
    ...(stray
      ? [`The prompt has ${stray} but no {item}, which is what stands for the item. Each child is still told its item.`]
      : []),
    ...(repeats > 0
      ? [`${plural(repeats, "item repeats", "items repeat")} an earlier one, and will be run again.`]
      : []),
  ];
}
