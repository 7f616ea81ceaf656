// The variables for commands in a copy, and the few files that they name.
import { copyFile, mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { rewriting } from "../base/rewrite-paths.js";
import { entryAt, isInside, realPath, refuseLinks } from "../policy/paths.js";
import type { Copy } from "./copy.js";
import { leadsInto, type Outside } from "./outside.js";
import { isVirtualenv, layerVirtualenv, writeRedirect } from "./python.js";

type Variables = Record<string, string>;

const GIT_REDIRECTION =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|PREFIX|NAMESPACE)$/;
const HOLDS_PATHS =
  /^((NODE_|PYTHON|GO|CLASS|GEM_|LD_LIBRARY_)?PATH|VIRTUAL_ENV|CONDA_PREFIX|UV_PROJECT\w*|GOWORK|CARGO_\w*DIR|BUNDLE_GEMFILE|PERL5LIB|RUBYLIB|INIT_CWD|npm_config_local_prefix)$/;
const NOT_THE_PROJECTS = /^(HOME|TMPDIR|XDG_\w+|BROOD_\w+)$/;
/** A path in `use` or after `=>`, where a module's name would have a version after it. */
const GO_WORK_PATH = /(?<=^\s*(?:use\s+)?|=>\s*)(?:"([^"\n]+)"|(?!\/\/)([^\s()"]+))(?=[ \t]*(?:\/\/.*)?\r?$)/gm;

/** `env` for commands in the copy at `root`, without what would lead them back to the user's repository. */
export function environmentIn(env: Variables, mainRoot: string, root: string): Variables {
  const move = (path: string): string => {
    if (isInside(mainRoot, path)) return root + path.slice(mainRoot.length);
    return isAbsolute(path) && leadsInto(mainRoot, path) ? root + realPath(path).slice(mainRoot.length) : path;
  };
  // In just any variable, `/app` may as well be part of a web address.
  const moveWithin = dirname(mainRoot) === "/" ? String : rewriting(new Map([[mainRoot, root]]));
  const entries = Object.entries(env).filter(([name]) => !GIT_REDIRECTION.test(name));
  return Object.fromEntries(
    entries.map(([name, value]) => {
      if (HOLDS_PATHS.test(name)) return [name, value.split(delimiter).map(move).join(delimiter)];
      return [name, NOT_THE_PROJECTS.test(name) || env.HOME === mainRoot ? value : moveWithin(value)];
    }),
  );
}

function first(folder: string, searchPath: string | undefined): string {
  return searchPath ? folder + delimiter + searchPath : folder;
}

async function writeLinks(folder: string, links: Outside["programs"], move: (path: string) => string): Promise<void> {
  await rm(folder, { recursive: true, force: true });
  for (const [name, target] of links) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await symlink(move(target), join(folder, name));
  }
}

async function forPython(env: Variables, { checkout, virtualenv }: Outside, copy: Copy): Promise<Variables> {
  const redirect = join(copy.ownDir, "python");
  await rm(redirect, { recursive: true, force: true });
  await writeRedirect(redirect, checkout, copy.root);
  const changes: Variables = { PYTHONPATH: first(redirect, env.PYTHONPATH) };
  // uv would point the user's environment at whichever copy it last ran in.
  const { UV_PROJECT_ENVIRONMENT: synced } = env;
  if (synced && !isInside(copy.root, resolve(copy.cwd, synced)))
    changes.UV_PROJECT_ENVIRONMENT = join(copy.cacheDir, "uv");
  if (!virtualenv) return changes;
  const layer = copy.virtualenv;
  if (!isVirtualenv(layer)) {
    await rm(layer, { recursive: true, force: true });
    await layerVirtualenv(virtualenv, layer, redirect);
  }
  const folders = (env.PATH ?? "").split(delimiter);
  const moved = folders.map((folder) => (resolve(folder) === resolve(virtualenv, "bin") ? join(layer, "bin") : folder));
  return { ...changes, VIRTUAL_ENV: layer, PATH: moved.join(delimiter) };
}

async function writeGoWork(
  to: string,
  { path, text }: NonNullable<Outside["goWork"]>,
  move: (path: string) => string,
): Promise<void> {
  const moved = text.replace(GO_WORK_PATH, (all, quoted?: string, bare?: string) => {
    const folder = resolve(dirname(path), quoted ?? bare ?? "");
    return entryAt(folder) ? JSON.stringify(move(realPath(folder))) : all;
  });
  await rm(dirname(to), { recursive: true, force: true });
  await mkdir(dirname(to), { recursive: true });
  await writeFile(to, moved);
  if (entryAt(`${path}.sum`)) await copyFile(`${path}.sum`, `${to}.sum`);
}

/** `given`, changed so that whatever a command finds through it is the copy's. It may be called again for the same copy. */
export async function prepareEnvironment(given: Variables, outside: Outside, copy: Copy): Promise<Variables> {
  const { checkout, programs, modules, goWork } = outside;
  const move = (path: string): string => (isInside(checkout, path) ? copy.root + path.slice(checkout.length) : path);
  refuseLinks(copy.ownDir, copy.ownDir);
  const env = environmentIn(given, checkout, copy.root);
  if (outside.pythonSources.length > 0) Object.assign(env, await forPython(env, outside, copy));
  for (const [variable, name, links] of [
    ["PATH", "bin", programs],
    ["NODE_PATH", "modules", modules],
  ] as const) {
    if (links.size === 0) continue;
    await writeLinks(join(copy.ownDir, name), links, move);
    env[variable] = first(join(copy.ownDir, name), env[variable]);
  }
  if (goWork) {
    env.GOWORK = join(copy.ownDir, "go", "go.work");
    await writeGoWork(env.GOWORK, goWork, move);
  }
  if (outside.sharesCargoTarget) env.CARGO_TARGET_DIR = env.CARGO_BUILD_BUILD_DIR = join(copy.cacheDir, "cargo");
  return env;
}
