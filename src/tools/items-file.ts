import { fieldsNamedIn } from "../base/item.js";
import { checkFields } from "../config/data/item-fields.js";
import { MAX_AGENTS } from "../config/options.js";
import { maskedValuesOf } from "../policy/known-secrets.js";
import { Mask } from "../policy/mask.js";
import { realPath } from "../policy/paths.js";
import { resolvePath } from "./files/paths.js";
import type { ToolContext } from "./tool.js";

/** The items in a file that an agent names. They reach children and reports, so it is judged and masked as a Read is. */
export async function itemsIn(file: string, usedIn: string, context: ToolContext<unknown>): Promise<string[]> {
  const { policy, env } = context;
  const path = resolvePath(file, policy.cwd);
  await context.require({ kind: "read", path });
  const { readItemList } = await import("../config/data/item-list.js");
  const mask = new Mask(maskedValuesOf(realPath(path), policy, env));
  const named = fieldsNamedIn(usedIn);
  const items = readItemList(path, named, (bytes) => mask.apply(bytes));
  if (items.length > MAX_AGENTS)
    throw new Error(`${file} holds ${items.length} items, and a call takes at most ${MAX_AGENTS}.`);
  checkFields(items, named);
  return items;
}
