import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, readlinkSync, renameSync, type Stats, writeFileSync } from "node:fs";
import { mkdir, readFile, rename, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { attempt } from "../base/errors.js";
import { runPaths } from "../transcript/run-paths.js";
import type { Entry } from "../transcript/workspace-records.js";
import { type BytePath, onDisk } from "./byte-paths.js";
import {
  blobHash,
  bytesOf,
  EXECUTABLE,
  FOLDER,
  gitModeOf,
  isFolderPath,
  LINK,
  MAX_SAVED_BYTES,
  permissionsOf,
} from "./entries.js";
import type { Store } from "./store.js";

/**
 * The content of files that a run changed, each under the id that git gives it. It lies in the run's folder, so it needs no
 * repository, no push can send it, and it goes with the run.
 */
export class SavedFiles {
  readonly #dir: string;

  constructor(
    runDir: string,
    readonly objectFormat = "sha1",
  ) {
    this.#dir = join(runPaths.history(runDir), "files");
  }

  pathOf(id: string): string {
    return join(this.#dir, id);
  }

  has(id: string): boolean {
    return existsSync(this.pathOf(id));
  }

  read(id: string): Promise<Buffer> {
    return readFile(this.pathOf(id));
  }

  add(content: Buffer): string {
    const id = blobHash(this.objectFormat, content.length).update(content).digest("hex");
    if (this.has(id)) return id;
    const unfinished = this.scratchPath();
    writeFileSync(unfinished, content, { mode: 0o600 });
    renameSync(unfinished, this.pathOf(id));
    return id;
  }

  /** Saves what is at the absolute `path`. Undefined if it is nothing, or not of the kind that the path's ending says. */
  save(path: BytePath, stats: Stats | undefined): Entry | undefined {
    const mode = stats && (isFolderPath(path) ? stats.isDirectory() && FOLDER : gitModeOf(stats));
    if (!stats || !mode) return undefined;
    const content = mode === FOLDER || stats.size > MAX_SAVED_BYTES ? undefined : contentOf(path, mode);
    return { mode, id: content ? this.add(content) : "", permissions: permissionsOf(stats) };
  }

  /** Brings in those of `ids` that only git has. */
  async fetch(ids: readonly string[], open: () => Promise<Store>): Promise<void> {
    const missing = [...new Set(ids)].filter((id) => !this.has(id));
    if (missing.length === 0) return;
    const stage = this.scratchPath();
    try {
      await mkdir(stage);
      await (await open()).extract(
        missing.map((id) => [id, { mode: "100644", id }]),
        stage,
      );
      for (const id of missing) await rename(join(stage, id), this.pathOf(id));
    } finally {
      await rm(stage, { recursive: true, force: true });
    }
  }

  /** Writes these files into the empty `folder`. */
  async extract(files: readonly (readonly [BytePath, Entry])[], folder: string): Promise<void> {
    for (const [path, { mode, id }] of files) {
      await mkdir(onDisk(folder, dirname(path)), { recursive: true });
      if (mode === LINK) await symlink(await this.read(id), onDisk(folder, path));
      else await writeFile(onDisk(folder, path), await this.read(id), { mode: mode === EXECUTABLE ? 0o777 : 0o666 });
    }
  }

  /** A path that nothing else uses. */
  scratchPath(): string {
    mkdirSync(this.#dir, { recursive: true, mode: 0o700 });
    return join(this.#dir, `scratch-${randomUUID()}`);
  }
}

/** Undefined if it may not be read, or has just gone. */
function contentOf(path: BytePath, mode: string): Buffer | undefined {
  return attempt(() => (mode === LINK ? readlinkSync(bytesOf(path), "buffer") : readFileSync(bytesOf(path))));
}
