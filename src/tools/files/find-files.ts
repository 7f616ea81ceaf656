import { join, resolve } from "node:path";
import { atAnyDepth, loadGlobCompiler, type PathTest, splitPattern } from "./globs.js";
import { displayPath, resolvePath } from "./paths.js";
import { type RipgrepCall, ripgrep, searchableKind } from "./ripgrep.js";

export interface FileQuery extends Pick<RipgrepCall, "signal" | "env"> {
  cwd: string;
  /** Standard globs, so `*.js` is the top level only. */
  patterns: readonly string[];
  /** One without a slash matches at any depth, and one that names a folder excludes all in it. */
  exclude?: readonly string[] | undefined;
  /** For a folder that is searched, tells which paths within it to leave out. */
  hiddenUnder?: (folder: string) => PathTest;
  limit: number;
}

/**
 * The files that match, sorted, and relative to `cwd` when inside it. Ignored files are left out, unless `cwd` or the
 * literal start of a pattern is in an ignored folder.
 */
export async function findFiles(query: FileQuery): Promise<{ paths: string[]; truncated: boolean }> {
  const { patterns, exclude = [], limit, signal, env } = query;
  const cwd = resolve(query.cwd);
  const compile = await loadGlobCompiler();
  const exclusions = exclude.flatMap((pattern) => exclusionGlobs(pattern, cwd)).map(compile);
  const found = new Set<string>();

  for (const pattern of patterns) {
    const { folder, glob } = splitPattern(pattern, cwd);
    if (found.size > limit || searchableKind(folder, cwd) !== "folder") continue;
    // Ripgrep's own --glob would override .gitignore, so it lists and we match.
    const matches = compile(glob);
    const isHidden = query.hiddenUnder?.(folder);
    const depth = glob.includes("**") ? [] : [`--max-depth=${glob.split("/").length}`];
    await ripgrep({ folder, flags: ["--files", ...depth], signal, env }, (line) => {
      const inFolder = line.slice("./".length);
      if (!matches(inFolder) || isHidden?.(inFolder)) return true;
      const path = displayPath(join(folder, inFolder), cwd);
      if (!exclusions.some((excludes) => excludes(path))) found.add(path);
      return found.size <= limit;
    });
  }
  return { paths: [...found].slice(0, limit).sort(), truncated: found.size > limit };
}

function exclusionGlobs(pattern: string, cwd: string): string[] {
  const name = pattern.replace(/\/$/, "");
  const glob = name.includes("/") ? displayPath(resolvePath(name, cwd), cwd) : atAnyDepth(name);
  return [glob, `${glob}/**`];
}
