import { readdir, stat } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { attempt } from "../../base/errors.js";
import { entryAt, isInside, realPath } from "../../policy/paths.js";

/** `path` is relative to the top, which is "". A link's `target` is relative to the link. */
export type Entry = { path: string } & (
  | { kind: "folder" }
  | { kind: "file"; from: string; mode: number }
  | { kind: "link"; target: string }
);

/**
 * What a copy of the file or folder at `source` holds, parents first. No link in it leads out of it, or writing there
 * would change the original: one that did is replaced by what it led to. `withheld` are real paths.
 */
export function entriesOf(source: string, withheld: readonly string[]): AsyncGenerator<Entry> {
  const top = realPath(source);
  const left = withheld.filter((path) => !isInside(path, top));

  function isLeftOut(real: string, name: string): boolean {
    if (left.some((path) => isInside(path, real))) return true;
    if (name !== ".git") return false;
    // As a file it leads to another repository, and as a folder it holds whatever was committed.
    return !entryAt(real)?.isDirectory() || left.some((path) => isInside(dirname(real), path));
  }

  async function* walk(real: string, path: string, above: readonly string[]): AsyncGenerator<Entry> {
    const stats = await stat(real);
    if (stats.isFile()) yield { path, kind: "file", from: real, mode: stats.mode & 0o777 };
    if (!stats.isDirectory()) return;
    yield { path, kind: "folder" };
    const lineage = [...above, real];
    for (const entry of (await readdir(real, { withFileTypes: true })).sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const inner = join(path, entry.name);
      const named = join(real, entry.name);
      const found = entry.isSymbolicLink() ? attempt(() => realPath(named)) : named;
      if (found === undefined || isLeftOut(found, entry.name)) continue;
      if (!entry.isSymbolicLink()) yield* walk(found, inner, lineage);
      else if (isInside(top, found))
        yield { path: inner, kind: "link", target: relative(join(top, path), found) || "." };
      else if (entryAt(found) && !lineage.some((folder) => isInside(found, folder))) yield* walk(found, inner, lineage);
    }
  }

  return walk(top, "", []);
}
