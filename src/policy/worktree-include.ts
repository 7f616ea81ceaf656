import { readFileSync } from "node:fs";
import { join } from "node:path";
import ignore from "ignore";
import { entryAt, realPath } from "./paths.js";

/** Tells which paths, relative to the repository at `root`, its `.worktreeinclude` names. That is written as a `.gitignore` is. */
export function includedIn(root: string): (path: string) => boolean {
  const list = realPath(join(root, ".worktreeinclude"));
  if (!entryAt(list)?.isFile()) return () => false;
  const patterns = ignore({ allowRelativePaths: true }).add(new TextDecoder().decode(readFileSync(list)));
  return (path) => patterns.ignores(path) || patterns.ignores(`${path}/`);
}
