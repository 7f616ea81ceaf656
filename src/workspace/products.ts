// What a check builds where git does not ignore it. An agent that runs the check would hand that in as its work.
import { lutimes } from "node:fs/promises";
import { type BytePath, onDisk, splitAtNul, statIn } from "./byte-paths.js";
import type { Copy } from "./copy.js";
import type { Store } from "./store.js";
import type { View } from "./workspace.js";

/** Older than any source file, so that a build tool makes the file again. */
const LONG_AGO = new Date("2000-01-01T00:00:00Z");
const BINARY = "-\t-\t";

/** Text is left alone, since a check that formats would also rewrite the user's new source files. */
async function uncommittedBinaries(store: Store, { snapshot, source }: View): Promise<BytePath[]> {
  const committed = source.history?.committedTree ?? (await store.git(["mktree"])).raw;
  const { raw } = await store.git(["diff-tree", "-r", "-z", "--numstat", "--diff-filter=A", committed, snapshot.tree]);
  return splitAtNul(raw).flatMap((line) => (line.startsWith(BINARY) ? line.slice(BINARY.length) : []));
}

/**
 * To be called before a check runs in `copy`, which holds `view`. The function that it gives tells what the check has
 * made since: new files and folders, and earlier builds that it wrote again.
 */
export async function watchProducts(store: Store, copy: Copy, view: View): Promise<() => Promise<BytePath[]>> {
  const { root, folder } = copy;
  const [earlier, present] = await Promise.all([uncommittedBinaries(store, view), folder.others("all")]);
  for (const path of earlier) await lutimes(onDisk(root, path), LONG_AGO, LONG_AGO);
  return async () => {
    const [others, ignored] = await Promise.all([folder.others("all"), folder.others("ignored")]);
    const known = new Set([...present, ...ignored]);
    const products = others.filter((path) => !known.has(path));
    for (const path of earlier) if ((await statIn(root, path))?.mtimeMs !== LONG_AGO.getTime()) products.push(path);
    return products;
  };
}
