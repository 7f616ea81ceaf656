import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { entryAt, realPath } from "../../policy/paths.js";

const MAX_ENTRIES = 2000;

/** The state of some paths, and of the files under them, at one moment. */
interface Snapshot {
  versions: Map<string, string>;
  complete: boolean;
}

/** Notes the state of `targets`. The function returned tells which files among and under them have changed since. */
export function trackChanges(targets: readonly string[]): () => { changed: string[]; complete: boolean } {
  const before = takeSnapshot(targets);
  return () => {
    const after = takeSnapshot(targets);
    const complete = before.complete && after.complete;
    // A file that a cut-off snapshot lacks may have been there all along.
    const candidates = new Set([...before.versions.keys(), ...(before.complete ? after.versions.keys() : [])]);
    const changed = [...candidates].filter(
      (path) => (after.complete || after.versions.has(path)) && before.versions.get(path) !== after.versions.get(path),
    );
    return { changed: changed.sort(), complete };
  };
}

function takeSnapshot(targets: readonly string[]): Snapshot {
  const versions = new Map<string, string>();
  try {
    // A redirection writes through a link, while `rm` and `mv` act on the link itself.
    const paths = new Set(targets.flatMap((path) => [realPath(path), join(realPath(dirname(path)), basename(path))]));
    for (const path of paths) {
      if (paths.size > MAX_ENTRIES) return { versions, complete: false };
      const entry = entryAt(path);
      const names = entry?.isDirectory() ? readdirSync(path) : [];
      for (const name of names) paths.add(join(path, name));
      if (entry && !entry.isDirectory())
        versions.set(path, `${entry.ino} ${entry.size} ${entry.mtimeMs} ${entry.ctimeMs}`);
    }
    return { versions, complete: true };
  } catch {
    return { versions, complete: false };
  }
}
