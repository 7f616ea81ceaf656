import { mkdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type BytePath, onDisk, splitAtNul, statIn, toText } from "./byte-paths.js";
import type { Programs } from "./programs.js";

/** Keeps a command line within the system's limit. */
const PATHS_PER_COMMAND = 400;

/** Clones where the file system can, and never links, so that no write to a copy reaches the original. */
const COPY =
  process.platform === "darwin"
    ? 'cp -cpRP "./$path" "$to/$path" 2>/dev/null || { rm -rf "$to/$path"; cp -pRP "./$path" "$to/$path"; }'
    : 'cp -pRP --reflink=auto "./$path" "$to/$path"';

function inGroups(paths: readonly BytePath[]): string[][] {
  const groups: string[][] = [];
  for (let at = 0; at < paths.length; at += PATHS_PER_COMMAND) {
    groups.push(paths.slice(at, at + PATHS_PER_COMMAND).map(toText));
  }
  return groups;
}

/** Work on whole folders goes to the system's tools, because 50,000 calls to `fs` would hold up the main thread. */
export class FileTools {
  readonly #programs: Programs;

  constructor(programs: Programs) {
    this.#programs = programs;
  }

  /** Everything at or under `paths` that passes the `tests` of find(1). A missing path has nothing. */
  async find(root: string, paths: readonly BytePath[], tests: readonly string[]): Promise<BytePath[]> {
    const found: BytePath[][] = [];
    for (const group of inGroups(paths)) {
      const args = [...group.map((path) => `./${path}`), ...tests, "-print0"];
      const { raw } = await this.#programs.run("find", args, { cwd: root, accept: [1] });
      found.push(splitAtNul(raw).map((path) => path.slice("./".length)));
    }
    return found.flat();
  }

  /** What cannot be read, or has gone, is skipped. */
  async copy(from: string, to: string, paths: readonly BytePath[]): Promise<void> {
    for (const folder of new Set(paths.map((path) => dirname(join(to, toText(path)))))) {
      await mkdir(folder, { recursive: true });
    }
    for (const group of inGroups(paths)) {
      const args = ["-c", `to=$1; shift; for path; do ${COPY}; done`, "sh", to, ...group];
      const { errors } = await this.#programs.run("/bin/sh", args, { cwd: from, accept: [1] });
      if (/No space left|quota exceeded/i.test(errors)) throw new Error(`The disk is too full for a copy in ${to}.`);
    }
  }

  async remove(root: string, paths: readonly BytePath[]): Promise<void> {
    const folders: BytePath[] = [];
    for (const path of paths) {
      const stats = await statIn(root, path);
      if (stats?.isDirectory()) folders.push(path);
      else if (stats) await rm(onDisk(root, path), { force: true });
    }
    for (const group of inGroups(folders)) {
      // Some tools make their folders read-only.
      const script = 'rm -rf -- "$@" 2>/dev/null || { chmod -R -- u+rwx "$@"; rm -rf -- "$@"; }';
      await this.#programs.run("/bin/sh", ["-c", script, "sh", ...group], { cwd: root });
    }
    // A name that is not UTF-8 cannot be an argument.
    for (const path of folders) await rm(onDisk(root, path), { recursive: true, force: true });
  }
}
