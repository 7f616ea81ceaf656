import { join, resolve } from "node:path";
import { atAnyDepth, loadGlobCompiler, type PathTest, splitPattern } from "./globs.js";
import { displayPath, resolvePath } from "./paths.js";
import { type RipgrepCall, ripgrep, searchableKind } from "./ripgrep.js";
import { walk } from "./walk.js";

export interface FileQuery extends Pick<RipgrepCall, "signal" | "env"> {
  cwd: string;
  /** Standard globs, so `*.js` is the top level only. */
  patterns: readonly string[];
  /** One without a slash matches at any depth, and one that names a folder excludes all in it. */
  exclude?: readonly string[] | undefined;
  /** For a folder that is searched, tells which paths within it to leave out. */
  hiddenUnder?: (folder: string) => PathTest;
  /** The files are a job's items. Links to files count then, and so do names that hold a line break. */
  asItems?: boolean;
  limit: number;
}

export interface FoundFiles {
  paths: string[];
  truncated: boolean;
  /** With `asItems`: links to folders that hold matching files, which are not among `paths`. */
  linkedFolders: string[];
}

/**
 * The files that match, sorted, and relative to `cwd` when inside it. Ignored files are left out, unless `cwd` or the
 * literal start of a pattern is in an ignored folder.
 */
export async function findFiles(query: FileQuery): Promise<FoundFiles> {
  const { patterns, exclude = [], limit, signal, env } = query;
  const cwd = resolve(query.cwd);
  const compile = await loadGlobCompiler();
  const exclusions = exclude.flatMap((pattern) => exclusionGlobs(pattern, cwd)).map(compile);
  const found = new Set<string>();
  const linkedFolders = new Set<string>();

  for (const pattern of patterns) {
    const { folder, glob } = splitPattern(pattern, cwd);
    if (found.size > limit || searchableKind(folder, cwd) !== "folder") continue;
    // Ripgrep's own --glob would override .gitignore, so it lists and we match.
    const matches = compile(glob);
    const isHidden = query.hiddenUnder?.(folder);
    const depth = glob.includes("**") ? [] : [`--max-depth=${glob.split("/").length}`];
    const take = (inFolder: string, link: string | null): boolean => {
      if (!matches(inFolder) || isHidden?.(inFolder)) return true;
      const path = displayPath(join(folder, inFolder), cwd);
      if (exclusions.some((excludes) => excludes(path))) return true;
      if (link === null) found.add(path);
      else linkedFolders.add(displayPath(join(folder, link), cwd));
      return found.size <= limit;
    };
    const call = { folder, flags: ["--files", ...depth], signal, env };
    await (query.asItems ? walk(call, take) : ripgrep(call, (line) => take(line.slice("./".length), null)));
  }
  const paths = [...found].slice(0, limit).sort();
  // Another pattern may have named the link.
  const isLeftOut = (link: string): boolean => !paths.some((path) => path.startsWith(`${link}/`));
  return { paths, truncated: found.size > limit, linkedFolders: [...linkedFolders].filter(isLeftOut) };
}

function exclusionGlobs(pattern: string, cwd: string): string[] {
  const name = pattern.replace(/\/$/, "");
  const glob = name.includes("/") ? displayPath(resolvePath(name, cwd), cwd) : atAnyDepth(name);
  return [glob, `${glob}/**`];
}
