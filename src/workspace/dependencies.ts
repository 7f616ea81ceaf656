import { mkdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type BytePath, foldersAbove, isWithin, outermost, pathsIn, statIn } from "./byte-paths.js";
import type { FileTools } from "./file-tools.js";
import { relocate, staysOutOfCopies } from "./relocate.js";
import { readIfThere } from "./repository.js";
import type { SourceFolder } from "./source.js";

/** Past this many changes in one folder, and this share of all in it, copying it whole is faster than mending it. */
const MANY_CHANGES = 200;
const MAX_SHARE_TO_MEND = 0.1;
/** Some file systems count time in steps of two seconds. */
const MAX_TICK_MS = 2500;

/** Writes a file, and waits until any later change would have a later time. */
async function writeStamp(path: string, content: string): Promise<void> {
  await writeFile(path, content);
  const { mtimeMs } = await stat(path);
  const probe = `${path}.probe`;
  for (const giveUpAt = performance.now() + MAX_TICK_MS; performance.now() < giveUpAt; await sleep(1)) {
    await writeFile(probe, "tick");
    if ((await stat(probe)).mtimeMs > mtimeMs) return;
  }
}

/** Keeps the ignored files of one copy equal to those of its source. After the first time, only changes are copied. */
export class Dependencies {
  readonly #tools: FileTools;
  readonly #root: string;
  readonly #stampDir: string;
  /** Written before the source was last looked at. */
  readonly #sourceStamp: string;
  /** Written once the copy was complete. It names the source. */
  readonly #copyStamp: string;

  constructor(tools: FileTools, root: string, stampDir: string) {
    this.#tools = tools;
    this.#root = root;
    this.#stampDir = stampDir;
    this.#sourceStamp = join(stampDir, "source");
    this.#copyStamp = join(stampDir, "copy");
  }

  /** `others` is all that the copy holds besides its tree. `afterChange` runs if anything had to be replaced. */
  async refresh(source: SourceFolder, others: readonly BytePath[], afterChange: () => Promise<void>): Promise<void> {
    await this.#removeLeftovers(others, new Set(source.ignored), new Set(source.ignored.flatMap(foldersAbove)));
    const wanted = await this.#withRoom(source.ignored);
    if (wanted.length === 0) return rm(this.#copyStamp, { force: true });

    await mkdir(this.#stampDir, { recursive: true });
    const nextSourceStamp = `${this.#sourceStamp}.next`;
    await writeStamp(nextSourceStamp, source.root);
    const sameSource = (await readIfThere(this.#copyStamp)).toString() === source.root;
    const stale = sameSource ? await this.#stalePaths(source, wanted) : wanted;
    if (stale.length > 0) {
      // Without the stamp, a kill from here on means starting over.
      await rm(this.#copyStamp, { force: true });
      await this.#tools.remove(this.#root, stale);
      const fresh = stale.filter((path) => !staysOutOfCopies(path, source.includes));
      await this.#tools.copy(source.root, this.#root, fresh);
      await relocate(this.#tools, source, this.#root, fresh);
      await afterChange();
    }
    await rename(nextSourceStamp, this.#sourceStamp);
    await writeStamp(this.#copyStamp, source.root);
  }

  /** What has changed at or under `paths` since the copy was made. */
  changedInCopy(paths: readonly BytePath[]): Promise<BytePath[]> {
    return this.#tools.find(this.#root, paths, ["-cnewer", this.#copyStamp]);
  }

  /** Removes those of `paths` that are still the files that came from the source. */
  async removeUnchanged(paths: readonly BytePath[]): Promise<void> {
    const unchanged = await this.#tools.find(this.#root, paths, [
      "-prune",
      "-type",
      "f",
      "!",
      "-cnewer",
      this.#copyStamp,
    ]);
    await this.#tools.remove(this.#root, unchanged);
  }

  async #removeLeftovers(paths: readonly BytePath[], wanted: Set<BytePath>, above: Set<BytePath>): Promise<void> {
    const leftovers: BytePath[] = [];
    for (const path of paths) {
      if (isWithin(path, wanted)) continue;
      if (above.has(path) && (await statIn(this.#root, path))?.isDirectory()) {
        await this.#removeLeftovers(await pathsIn(this.#root, path), wanted, above);
      } else leftovers.push(path);
    }
    await this.#tools.remove(this.#root, leftovers);
  }

  /** Drops the paths that lie under what the copy's tree has as a file or a link. */
  async #withRoom(paths: readonly BytePath[]): Promise<BytePath[]> {
    const taken = new Set<BytePath>();
    for (const folder of new Set(paths.flatMap(foldersAbove))) {
      if ((await statIn(this.#root, folder))?.isDirectory() === false) taken.add(folder);
    }
    return paths.filter((path) => !isWithin(path, taken));
  }

  async #stalePaths(source: SourceFolder, wanted: readonly BytePath[]): Promise<BytePath[]> {
    const [inCopy, inSource] = await Promise.all([
      this.changedInCopy(wanted),
      this.#tools.find(source.root, wanted, ["-cnewer", this.#sourceStamp]),
    ]);
    const changesUnder = new Map(wanted.map((top) => [top, new Set<BytePath>()]));
    for (const path of inCopy.concat(inSource)) {
      for (const top of [...foldersAbove(path), path]) changesUnder.get(top)?.add(path);
    }
    const stale: BytePath[][] = [];
    for (const [top, changes] of changesUnder) {
      const isMostlyChanged =
        changes.size > MANY_CHANGES &&
        changes.size > MAX_SHARE_TO_MEND * (await this.#tools.find(this.#root, [top], [])).length;
      if (isMostlyChanged || !(await statIn(this.#root, top))) stale.push([top]);
      else for (const path of changes) stale.push(await this.#differences(source, path));
    }
    return outermost(stale.flat());
  }

  /** A folder counts as changed when a name in it came or went. Its other contents are as they were. */
  async #differences({ root: sourceRoot, includes }: SourceFolder, path: BytePath): Promise<BytePath[]> {
    const roots = [sourceRoot, this.#root];
    const stats = await Promise.all(roots.map((root) => statIn(root, path)));
    if (!stats.every((one) => one?.isDirectory())) return [path];
    const originals = new Set((await pathsIn(sourceRoot, path)).filter((name) => !staysOutOfCopies(name, includes)));
    const added = (await pathsIn(this.#root, path)).filter((name) => !originals.delete(name));
    return [...added, ...originals];
  }
}
