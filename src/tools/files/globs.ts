import { resolvePath } from "./paths.js";

export type PathTest = (path: string) => boolean;

const MAX_GLOB_LENGTH = 10_000;
const WILDCARD = /[*?[{\\]|[!+@]\(/;

/** Splits off the folders that a pattern spells out. Only `folder` is walked, so no pattern can reach outside it. */
export function splitPattern(pattern: string, cwd: string): { folder: string; glob: string } {
  const wildcard = pattern.search(WILDCARD);
  const globStart = pattern.lastIndexOf("/", wildcard === -1 ? pattern.length : wildcard) + 1;
  return { folder: resolvePath(pattern.slice(0, globStart), cwd), glob: pattern.slice(globStart) };
}

/** Loads the matcher, which most agents never need, and gives the function that compiles a glob. */
export async function loadGlobCompiler(): Promise<(glob: string) => PathTest> {
  const { default: picomatch } = await import("picomatch");
  return (glob) => {
    if (glob === "") return () => false;
    if (glob.length > MAX_GLOB_LENGTH) throw new Error(`A glob is over ${MAX_GLOB_LENGTH} characters long.`);
    // Picomatch would read the brackets in a name like "(auth)" as a regular expression's.
    const escaped = glob.replace(/(?<![!+@*?\\])\(([^()]*)\)/g, "\\($1\\)");
    const matches = picomatch(escaped, { dot: true, nonegate: true, posix: true, flags: "s" });
    return (path) => matches(path);
  };
}

/** As in .gitignore, a glob without a slash matches at any depth. */
export function atAnyDepth(glob: string): string {
  return glob.includes("/") ? glob : `**/${glob}`;
}
