// What lies outside a checkout and leads into it, or is shared by all its copies. Left alone, it would have a check in a
// copy run the checkout's code, or another copy's.
import { readdir } from "node:fs/promises";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { attempt } from "../base/errors.js";
import { foldersDownTo } from "../config/places.js";
import { entryAt, isInside, realPath } from "../policy/paths.js";
import { type BytePath, toText } from "./byte-paths.js";
import type { IsolationOptions } from "./options.js";
import { isVirtualenv, pointsInto } from "./python.js";
import { readIfThere } from "./repository.js";
import type { Store } from "./store.js";

/** These keep a project's virtualenv elsewhere, under a name made from the project's path. */
const ENVIRONMENT_MANAGERS = [
  { mark: "poetry.lock", program: "poetry", args: ["env", "info", "--path"] },
  { mark: "Pipfile", program: "pipenv", args: ["--venv"] },
];

type Setting = Pick<IsolationOptions, "env" | "cwd" | "setup" | "verify">;

export interface Outside {
  checkout: string;
  /** Links on PATH and NODE_PATH into the checkout, as `npm link` makes them: where each name leads. */
  programs: Map<string, string>;
  modules: Map<string, string>;
  /** The repository's Python files. */
  pythonSources: string[];
  /** The virtualenv that each copy gets a layer over. */
  virtualenv: string | undefined;
  goWork: { path: string; text: string } | undefined;
  sharesCargoTarget: boolean;
  /** The links in the repository, of which any may name a place in the checkout by its absolute path. */
  trackedLinks: BytePath[];
}

export function foldersIn(searchPath = ""): string[] {
  return [...new Set(searchPath.split(delimiter).filter(isAbsolute))];
}

/** A loop of links, or a folder that cannot be entered, leads nowhere. */
export function leadsInto(checkout: string, path: string): boolean {
  return attempt(() => isInside(checkout, realPath(path))) ?? false;
}

async function linksInto(checkout: string, folder: string, scope = ""): Promise<[string, string][]> {
  const found: [string, string][] = [];
  for (const entry of await readdir(join(folder, scope), { withFileTypes: true }).catch(() => [])) {
    const name = join(scope, entry.name);
    if (entry.isDirectory() && /^@[^/]*$/.test(name)) found.push(...(await linksInto(checkout, folder, name)));
    if (entry.isSymbolicLink() && leadsInto(checkout, join(folder, name)))
      found.push([name, realPath(join(folder, name))]);
  }
  return found;
}

async function linksOn(searchPath: string | undefined, checkout: string): Promise<Map<string, string>> {
  const folders = foldersIn(searchPath);
  const links = new Map<string, string>();
  for (const [at, folder] of folders.entries()) {
    if (leadsInto(checkout, folder)) continue;
    for (const [name, target] of await linksInto(checkout, folder))
      if (!folders.slice(0, at).some((earlier) => entryAt(join(earlier, name)))) links.set(name, target);
  }
  return links;
}

async function virtualenvOf(
  { repository }: Store,
  root: string,
  { env, cwd, setup, verify }: Setting,
): Promise<string | undefined> {
  const { programs } = repository;
  const active = [env.VIRTUAL_ENV ?? [], foldersIn(env.PATH).map(dirname)].flat().find(isVirtualenv);
  if (active) return !leadsInto(root, active) && (setup || (await pointsInto(active, root))) ? active : undefined;
  // They may load a project's plugins, so they are asked only where the user has given a command that runs its code.
  const manager = (setup || verify) && ENVIRONMENT_MANAGERS.find(({ mark }) => entryAt(join(cwd, mark)));
  const answer = manager && (await programs.run(manager.program, manager.args, { cwd }).catch(() => undefined));
  const managed = answer ? answer.bytes.toString().trim() : "";
  return managed && isVirtualenv(managed) && !leadsInto(root, managed) ? managed : undefined;
}

async function goWorkOf(checkout: string, { env, cwd }: Setting): Promise<Outside["goWork"]> {
  const nearest = foldersDownTo(cwd)
    .map((folder) => join(folder, "go.work"))
    .findLast(entryAt);
  const path = env.GOWORK || nearest;
  if (!path || !isAbsolute(path) || leadsInto(checkout, path)) return undefined;
  return { path, text: (await readIfThere(path)).toString() };
}

/** Cargo tells builds apart by paths within the workspace and by times, so copies would take each other's. */
async function sharesCargoTarget(checkout: string, { env, cwd }: Setting): Promise<boolean> {
  const homes = [...foldersDownTo(cwd), env.HOME ?? "/"]
    .map((folder) => join(folder, ".cargo"))
    .concat(env.CARGO_HOME ?? []);
  for (const path of homes.flatMap((home) => [join(home, "config.toml"), join(home, "config")])) {
    for (const [, folder = ""] of (await readIfThere(path))
      .toString()
      .matchAll(/^[^#\n]*(?:target|build)-dir\s*=\s*["'](.*?)["']/gm))
      if (isAbsolute(folder) || !isInside(checkout, resolve(dirname(dirname(path)), folder))) return true;
  }
  const named = [env.CARGO_TARGET_DIR, env.CARGO_BUILD_TARGET_DIR, env.CARGO_BUILD_BUILD_DIR];
  return named.some((folder) => folder && !leadsInto(checkout, resolve(cwd, folder)));
}

/** `tree` is what the folder `checkout` holds. */
export async function lookOutside(store: Store, checkout: string, tree: string, options: Setting): Promise<Outside> {
  const files = await store.filesOf(tree);
  const paths = files.map(({ path }) => toText(path));
  const pythonSources = paths.filter((path) => path.endsWith(".py"));
  const hasCrate = paths.some((path) => basename(path) === "Cargo.toml");
  return {
    checkout,
    programs: await linksOn(options.env.PATH, checkout),
    modules: await linksOn(options.env.NODE_PATH, checkout),
    pythonSources,
    virtualenv: pythonSources.length > 0 ? await virtualenvOf(store, checkout, options) : undefined,
    goWork: await goWorkOf(checkout, options),
    sharesCargoTarget: hasCrate && (await sharesCargoTarget(checkout, options)),
    trackedLinks: files.filter(({ mode }) => mode === "120000").map(({ path }) => path),
  };
}
