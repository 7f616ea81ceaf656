import { basename, join, resolve } from "node:path";
import * as z from "zod";
import { UsageError } from "../../base/errors.js";
import { realPath } from "../../policy/paths.js";
import { type Document, documentAt, parseAt } from "../files/document.js";
import { readJson } from "../files/json.js";
import { entriesOf, statOf } from "../files/text-file.js";
import { type ConfigDir, claudeHome } from "../places.js";
import type { Reading } from "../reading.js";

export const MANIFEST = join(".claude-plugin", "plugin.json");
/** What stands for the marketplace in the id of a plugin that lies in a `skills` folder. */
export const IN_PLACE = "skills-dir";

/** Where a plugin is on disk. */
export interface Installation {
  id: string;
  root: string;
  /** What its marketplace says of it, which may list parts that its own manifest does not. */
  listing?: Document | undefined;
}

const installSchema = z.object({
  installPath: z.string({ error: "must be a path" }),
  projectPath: z.string().optional().catch(undefined),
});
/** The first version of the file had one installation for each plugin. */
const installsSchema = z.preprocess((value) => [value].flat(), z.array(installSchema));
const marketplaceSchema = z.object({ installLocation: z.string() });
const listingsSchema = z.array(z.object({ name: z.string() }).nullable().catch(null)).catch([]);

export function pluginsHome(): string {
  return resolve(process.env.CLAUDE_CODE_PLUGIN_CACHE_DIR || join(claudeHome(), "plugins"));
}

/** Claude Code's record of the plugins that it has installed. Each of its files is read once, and only if it is needed. */
export class Installations {
  readonly #folders: readonly string[];
  readonly #files = new Map<string, Promise<Document | undefined>>();

  constructor({ project }: Reading) {
    this.#folders = project.folders;
  }

  /** `origin` is the setting that asks for it. Throws a UsageError if it is not on disk. */
  async find(id: string, origin: string): Promise<Installation> {
    const missing = (problem: string): UsageError =>
      new UsageError(`${origin}: ${problem}. Install it with \`claude plugin install ${id}\`.`);
    const record = await this.#read(join(pluginsHome(), "installed_plugins.json"));
    const written = record && documentAt(record, ["plugins"]).fields[id];
    const installs = written ? parseAt(installsSchema, written, record, ["plugins", id]) : [];
    const install =
      installs.find(({ projectPath }) => projectPath && this.#folders.includes(realPath(resolve(projectPath)))) ??
      installs.find(({ projectPath }) => !projectPath) ??
      // Another checkout of this project may have installed it.
      installs[0];
    if (!install) throw missing("it is enabled, but not installed");
    const path = resolve(pluginsHome(), install.installPath);
    if (!statOf(path)?.isDirectory()) throw missing(`its folder ${path} is gone`);
    return { id, root: realPath(path), listing: await this.#listingOf(id) };
  }

  async #listingOf(id: string): Promise<Document | undefined> {
    const [name, marketplace = ""] = id.split("@");
    const known = await this.#read(join(pluginsHome(), "known_marketplaces.json"));
    const location = marketplaceSchema.safeParse(known?.fields[marketplace]).data?.installLocation;
    if (!location) return undefined;
    const catalog = await this.#read(
      statOf(location)?.isFile() ? location : join(location, ".claude-plugin", "marketplace.json"),
    );
    const index = listingsSchema.parse(catalog?.fields.plugins).findIndex((listing) => listing?.name === name);
    return catalog && index >= 0 ? documentAt(catalog, ["plugins", index]) : undefined;
  }

  #read(path: string): Promise<Document | undefined> {
    if (!this.#files.has(path)) this.#files.set(path, readJson(path, 16 * 2 ** 20));
    return this.#files.get(path) as Promise<Document | undefined>;
  }
}

export function isPluginFolder(folder: string): boolean {
  return statOf(join(folder, MANIFEST)) !== undefined;
}

/** A folder in `skills` that has a manifest is a plugin, and needs no installing. */
export function pluginsInPlace(dir: ConfigDir, { review }: Reading): Installation[] {
  return entriesOf(join(dir.path, "skills"), [])
    .filter((folder) => isPluginFolder(folder) && (dir.source !== "project" || review.admitsPath(folder)))
    .map((folder) => ({ id: `${basename(folder)}@${IN_PLACE}`, root: realPath(folder) }));
}
