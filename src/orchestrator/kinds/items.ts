import * as z from "zod";
import { messageOf, UsageError } from "../../base/errors.js";
import { realFolder } from "../../config/folders.js";
import { MAX_AGENTS, parseOptions } from "../../config/options.js";
import { findFiles } from "../../tools/files/find-files.js";

/** Where a map's items come from: `items` or `glob`. */
export interface ItemSource {
  items?: readonly string[];
  /** Files under `cwd`, without those that `.gitignore` names. */
  glob?: string | readonly string[];
  exclude?: string | readonly string[];
  cwd?: string;
}

const patterns = z.union([z.string().transform((one) => [one]), z.array(z.string())]).default([]);
const sourceSchema = z.object({
  items: z.array(z.string()).optional(),
  glob: patterns,
  exclude: patterns,
  cwd: z.string().default("."),
});

async function matchFiles(glob: string[], exclude: string[], folder: string): Promise<string[]> {
  const cwd = realFolder(folder, "cwd");
  const { paths } = await findFiles({ cwd, patterns: glob, exclude, limit: MAX_AGENTS + 1 }).catch((error: unknown) => {
    throw new UsageError(`--glob ${glob.join(" ")}: ${messageOf(error)}`);
  });
  if (paths.length > 0) return paths;
  const except = exclude.length > 0 ? ` that --exclude ${exclude.join(" ")} leaves in` : "";
  throw new UsageError(
    `--glob ${glob.join(" ")} matches no file in ${cwd}${except}. Quote the pattern, and use ** to look in folders, as in 'src/**/*.ts'. Files that .gitignore names are left out.`,
  );
}

/** The items that a map would run, in order. Nothing is spent. */
export async function listItems(source: ItemSource): Promise<string[]> {
  const { items, glob, exclude, cwd } = parseOptions(sourceSchema, source);
  if ((items === undefined) === (glob.length === 0))
    throw new UsageError("A map needs either --glob PATTERN, for files, or --items FILE, for lines, and not both.");
  if (items && exclude.length > 0)
    throw new UsageError("--exclude works with --glob. With --items, leave the items out of the list.");
  const found = items?.filter((item) => item.trim() !== "") ?? (await matchFiles(glob, exclude, cwd));
  if (found.length === 0) throw new UsageError("The list of items is empty. Give one item a line.");
  if (found.length > MAX_AGENTS)
    throw new UsageError(`A map takes at most ${MAX_AGENTS} items. Split the job into several.`);
  return found;
}
