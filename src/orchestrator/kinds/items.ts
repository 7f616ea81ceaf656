import * as z from "zod";
import { messageOf, UsageError } from "../../base/errors.js";
import { fieldsNamedIn, valueText } from "../../base/item.js";
import { firstNames } from "../../base/text.js";
import { realFolder } from "../../config/folders.js";
import { MAX_AGENTS, parseOptions } from "../../config/options.js";
import { findFiles } from "../../tools/files/find-files.js";

/** Where a map's items come from: `items`, `itemsFile` or `glob`. */
export interface ItemSource {
  /** A record reaches events and the result as its JSON. */
  items?: readonly (string | number | object)[];
  /** JSON, JSONL, CSV or TSV, by its ending. Any other file has an item a line. */
  itemsFile?: string;
  /** Files under `cwd`, without those that `.gitignore` names. */
  glob?: string | readonly string[];
  exclude?: string | readonly string[];
  cwd?: string;
}

const patterns = z.union([z.string().transform((one) => [one]), z.array(z.string())]).default([]);
const sourceSchema = z.object({
  items: z.array(z.union([z.string(), z.number(), z.array(z.unknown()), z.looseObject({})])).optional(),
  itemsFile: z.string().min(1).optional(),
  glob: patterns,
  exclude: patterns,
  cwd: z.string().default("."),
});

const LINKS_SHOWN = 3;

type Warn = (message: string) => void;

async function matchFiles(glob: string[], exclude: string[], folder: string, warn: Warn): Promise<string[]> {
  const cwd = realFolder(folder, "cwd");
  const query = { cwd, patterns: glob, exclude, asItems: true, limit: MAX_AGENTS + 1 };
  const { paths, linkedFolders } = await findFiles(query).catch((error: unknown) => {
    throw new UsageError(`--glob ${glob.join(" ")}: ${messageOf(error)}`);
  });
  const links =
    linkedFolders.length > 0 &&
    `Matching files behind links to folders are left out: ${firstNames(linkedFolders, LINKS_SHOWN)}. To take them, name the link at the start of a pattern, as in '${linkedFolders[0]}/**'.`;
  if (links && paths.length === 0) throw new UsageError(`--glob ${glob.join(" ")} matches no file. ${links}`);
  if (links) warn(links);
  if (paths.length > 0) return paths;
  const except = exclude.length > 0 ? ` that --exclude ${exclude.join(" ")} leaves in` : "";
  throw new UsageError(
    `--glob ${glob.join(" ")} matches no file in ${cwd}${except}. Quote the pattern, and use ** to look in folders, as in 'src/**/*.ts'. Files that .gitignore names are left out.`,
  );
}

/** The items that a map would run, in order. Nothing is spent. The fields that `prompt` names tell a table's header. */
export async function listItems(
  source: ItemSource & { prompt?: string },
  warn: Warn = () => undefined,
): Promise<string[]> {
  const { items, itemsFile, glob, exclude, cwd } = parseOptions(sourceSchema, source);
  if ([items, itemsFile, glob[0]].filter((given) => given !== undefined).length !== 1)
    throw new UsageError("A map needs either --glob PATTERN, for files, or --items FILE, for lines, and not both.");
  if (glob.length === 0 && exclude.length > 0)
    throw new UsageError("--exclude works with --glob. With --items, leave the items out of the list.");
  const found = itemsFile
    ? (await import("../../config/data/item-list.js")).readItemList(itemsFile, fieldsNamedIn(source.prompt ?? ""))
    : (items?.map(valueText).filter((item) => item.trim() !== "") ?? (await matchFiles(glob, exclude, cwd, warn)));
  if (found.length > MAX_AGENTS)
    throw new UsageError(`A map takes at most ${MAX_AGENTS} items. Split the job into several.`);
  return found;
}
