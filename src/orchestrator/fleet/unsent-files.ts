import { stat } from "node:fs/promises";
import { relative, resolve } from "node:path";
import { isInside, realPath } from "../../policy/paths.js";
import { type BytePath, toBytePath } from "../../workspace/byte-paths.js";
import type { Original } from "../../workspace/original.js";

/** Of a map's items, the files of the project that no worker gets. Secrets have a warning of their own. */
export async function unsentFiles(
  items: readonly string[],
  cwd: string,
  open: () => Promise<Original>,
): Promise<BytePath[]> {
  const files: string[] = [];
  for (const path of items.map((item) => resolve(cwd, item)))
    if ((await stat(path).catch(() => undefined))?.isFile()) files.push(realPath(path));
  if (files.length === 0) return [];
  const original = await open();
  const { root } = original.folder;
  const sent = new Set((await original.store.filesOf(await original.offer())).map(({ path }) => path));
  return files
    .filter((path) => isInside(root, path))
    .map((path) => toBytePath(relative(root, path)))
    .filter((path) => !sent.has(path) && !original.withholds(path));
}
