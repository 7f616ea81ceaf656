import { existsSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { atAnyDepth, loadGlobCompiler } from "./globs.js";
import { OpenFile } from "./open-file.js";

const MAX_GITIGNORE_BYTES = 1024 * 1024;

/** The flags that make ripgrep treat .gitignore files as a person who names `folder` expects. */
export async function ignoreFlags(folder: string): Promise<string[]> {
  const chain = [folder];
  let top = folder;
  while (!isRepository(top) && dirname(top) !== top) {
    top = dirname(top);
    chain.unshift(top);
  }
  // Ripgrep enters an ignored folder that it is given, but then hides what the same rules match inside it.
  if (await isIgnored(chain)) return ["--no-ignore"];
  // Inside a repository, this flag would also bring in rules from above its root.
  return isRepository(top) ? [] : ["--no-require-git"];
}

function isRepository(folder: string): boolean {
  return existsSync(join(folder, ".git"));
}

/** Whether the last of `chain`, a line of folders from the outermost down, is ignored or lies in one that is. */
async function isIgnored(chain: string[]): Promise<boolean> {
  const compile = await loadGlobCompiler();
  const rules: { owner: string; rule: string }[] = [];
  for (const folder of chain) {
    const isLast = folder === chain.at(-1);
    const lastMatch = rules.findLast(({ owner, rule }) => {
      const glob = atAnyDepth(rule.replace(/^!|\/$/g, "")).replace(/^\//, "");
      const path = relative(owner, folder).replaceAll(sep, "/");
      // To someone who names "dist", the rule "dist/*" means that folder too.
      return (isLast && !rule.startsWith("!") && glob === `${path}/*`) || compile(glob)(path);
    });
    if (lastMatch && !lastMatch.rule.startsWith("!")) return true;

    const own = rulesIn(folder);
    // Caches and virtual environments ignore themselves this way.
    if (isLast && own.length === 1 && own[0] === "*") return true;
    for (const rule of own) rules.push({ owner: folder, rule });
  }
  return false;
}

function rulesIn(folder: string): string[] {
  let file: OpenFile | undefined;
  try {
    file = new OpenFile(join(folder, ".gitignore"), ".gitignore");
    if (file.size > MAX_GITIGNORE_BYTES) return [];
    const lines = file.readAll().toString("utf8").split("\n");
    return lines.map((line) => line.trim()).filter((line) => line !== "" && !line.startsWith("#"));
  } catch {
    return [];
  } finally {
    file?.close();
  }
}
