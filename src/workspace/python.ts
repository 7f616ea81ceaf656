// An editable install names the checkout from outside it. These make Python import the copy's code all the same.
import { mkdir, readdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { rewriting } from "../base/rewrite-paths.js";
import { entryAt, isInside, realPath } from "../policy/paths.js";
import { readIfThere } from "./repository.js";

const EDITABLE_INSTALL = /\.(pth|egg-link)$|editable.*\.py$/;
const MAX_SCRIPT_BYTES = 256 * 1024;

/** Runs once Python has read its .pth files. The finders of editable installs keep their paths in dictionaries. */
const REDIRECT = `
import os, sys

def move(value):
    if isinstance(value, list):
        return [move(each) for each in value]
    if not isinstance(value, str) or not os.path.isabs(value):
        return value
    real = os.path.realpath(value) + "/"
    is_original = real.startswith(checkout + "/") and not real.startswith(copy + "/")
    return copy + real[len(checkout):-1] if is_original else value

sys.path[:] = move(sys.path)
owners = [module for name, module in list(sys.modules.items()) if "editable" in name]
owners += [finder for finder in sys.meta_path if "editable" in getattr(finder, "__module__", "")]
for owner in owners:
    for name, table in list(getattr(owner, "__dict__", {}).items()):
        if isinstance(table, dict) and not name.startswith("__"):
            table.update([(key, move(value)) for key, value in table.items()])
`;

/** Python imports only the first module of this name, so this one hands over to any other. */
const SITE_CUSTOMIZE = `
import os, sys

here = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(here, "redirect.py"), "rb") as file:
    exec(file.read(), {})
sys.path[:] = [path for path in sys.path if path != here]
this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = this
`;

const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);

/** Relative to the environment at `prefix`. */
async function packageFoldersOf(prefix: string): Promise<string[]> {
  const versions = (await namesIn(join(prefix, "lib"))).filter((name) => /^(python|pypy)\d/.test(name));
  return versions.map((version) => join("lib", version, "site-packages"));
}

export function isVirtualenv(prefix: string): boolean {
  return entryAt(join(prefix, "pyvenv.cfg")) !== undefined;
}

/** Whether the environment at `prefix` has an editable install of something in `checkout`. */
export async function pointsInto(prefix: string, checkout: string): Promise<boolean> {
  for (const packages of await packageFoldersOf(prefix)) {
    for (const name of (await namesIn(join(prefix, packages))).filter((each) => EDITABLE_INSTALL.test(each))) {
      const paths = (await readIfThere(join(prefix, packages, name))).toString().match(/(?<=^|['"])\/[^'"\r\n]+/gm);
      if (paths?.some((path) => entryAt(path) && isInside(checkout, realPath(path)))) return true;
    }
  }
  return false;
}

/** Fills `folder`, which then redirects every Python that has it first on its PYTHONPATH. */
export async function writeRedirect(folder: string, checkout: string, copy: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  const paths = `# coding: utf-8\ncheckout, copy = ${JSON.stringify([checkout, copy])}`;
  await writeFile(join(folder, "redirect.py"), paths + REDIRECT);
  await writeFile(join(folder, "sitecustomize.py"), SITE_CUSTOMIZE);
}

async function layerProgram(name: string, outer: string, layer: string): Promise<void> {
  const [from, to] = [join(outer, "bin", name), join(layer, "bin", name)];
  const stats = await stat(from).catch(() => undefined);
  const text = stats?.isFile() && stats.size <= MAX_SCRIPT_BYTES ? await readFile(from, "utf8") : "";
  const moved = rewriting(new Map([outer, realPath(outer)].map((path) => [path, layer])))(text);
  if (moved === text || text.includes("\0")) return symlink(from, to);
  // A first line cannot name a long path, or one with a space.
  const script = moved.replace(`#!${layer}/bin/`, (line) => (/^\S{0,110}$/.test(line) ? line : "#!/usr/bin/env "));
  await writeFile(to, script, { mode: stats?.mode });
}

/**
 * Makes a virtualenv at `layer` that sees all of the one at `outer`, and takes whatever is installed from then on. So an
 * install in a copy neither changes the user's environment nor points it at the copy.
 */
export async function layerVirtualenv(outer: string, layer: string, redirectFolder: string): Promise<void> {
  await mkdir(join(layer, "bin"), { recursive: true });
  for (const name of await namesIn(join(outer, "bin"))) await layerProgram(name, outer, layer);
  for (const name of await namesIn(outer))
    if (!/^(bin|lib|lib64|pyvenv\.cfg)$/.test(name)) await symlink(join(outer, name), join(layer, name));
  await symlink("lib", join(layer, "lib64"));
  for (const packages of await packageFoldersOf(outer)) {
    const [theirs, redirect] = [join(outer, packages), join(redirectFolder, "redirect.py")].map((path) =>
      JSON.stringify(path),
    );
    const line = `import site, pathlib; site.addsitedir(${theirs}); exec(pathlib.Path(${redirect}).read_bytes(), {})\n`;
    await mkdir(join(layer, packages), { recursive: true });
    await writeFile(join(layer, packages, "zz-brood.pth"), line);
  }
  await writeFile(join(layer, "pyvenv.cfg"), await readFile(join(outer, "pyvenv.cfg")));
}

/** Python compiles what it imports to the same path under `cache`. Gives a source in `checkout` that it has imported. */
export async function importedFrom(
  cache: string,
  checkout: string,
  sources: readonly string[],
): Promise<string | undefined> {
  const compiled = await readdir(join(cache, checkout), { recursive: true }).catch(() => []);
  const imported = new Set(compiled.map((path) => path.replace(/\.[^/]*\.pyc$/, ".py")));
  return sources.find((path) => imported.has(path));
}
