import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Mask } from "../../policy/mask.js";
import type { GrepScope } from "./grep-scope.js";

/** Whether a line matches would tell of a secret in it too, so a search gets these files only with their secrets masked. */
export async function withMaskedCopies(
  paths: readonly string[],
  scope: GrepScope,
  use: (folder: string, path: string) => Promise<void>,
): Promise<void> {
  if (paths.length === 0) return;
  const folder = await mkdtemp(join(tmpdir(), "brood-grep-"));
  try {
    for (const path of paths) {
      const masked = new Mask(scope.hiddenIn(path)).apply(await readFile(join(scope.folder, path)));
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), masked);
      await use(folder, path);
    }
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
