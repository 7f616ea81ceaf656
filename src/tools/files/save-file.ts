import { accessSync, constants, existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { hiddenValuesOf } from "../../policy/files.js";
import { entryAt, realPath } from "../../policy/paths.js";
import { type ToolContext, withLock } from "../tool.js";
import { watch } from "../watch.js";
import { versionOf } from "./open-file.js";
import { displayPath, resolvePath } from "./paths.js";

const MAX_MEGABYTES = 10;
const STARS = "****";

export interface LockedFile {
  /** The real path, so that a link is written through and shares its target's lock. */
  path: string;
  /** What messages call the file. */
  name: string;
  /** Replaces the content in one step, and returns the new version. */
  save(content: Buffer): string;
}

/**
 * Runs `change` while holding the file's lock. It is synchronous so that a thread holds one file in memory at a time,
 * however many agents share it.
 */
export async function changeFile<Result>(
  filePath: string,
  { host, policy, signal }: ToolContext,
  change: (file: LockedFile) => Result,
): Promise<Result> {
  const { default: writeFileAtomic } = await import("write-file-atomic");
  const given = resolvePath(filePath, policy.cwd);
  const name = displayPath(given, policy.cwd);
  const path = realPath(given);

  const save = (content: Buffer, found: string): string => {
    if (content.includes(STARS) && hiddenValuesOf(path, policy).some((value) => !content.includes(value))) {
      throw new Error(
        `${name} holds secrets that you were shown as stars, and this would replace them. Use Edit on other lines.`,
      );
    }
    // Renaming over a read-only file would succeed.
    if (existsSync(path)) accessSync(path, constants.W_OK);
    else mkdirSync(dirname(path), { recursive: true });
    // The library's own write ignores a short count, so on a full disk it would put half a file in place.
    const tmpfileCreated = (temporary: string): void => {
      writeFileSync(temporary, content);
      // The lock binds only agents, and not an editor or a running program.
      if (stateOf(path) !== found) throw new Error(`${name} changed just now, so nothing was written. Try again.`);
    };
    writeFileAtomic.sync(path, "", { fsync: false, tmpfileCreated });
    return versionOf(statSync(path), content);
  };

  return withLock(host, `file:${path}`, async () => {
    signal.throwIfAborted();
    const watched = await watch(host, policy, { targets: [path] });
    try {
      const found = stateOf(path);
      return change({ path, name, save: (content) => save(content, found) });
    } finally {
      if (watched !== undefined) await host.unwatch(watched);
    }
  });
}

function stateOf(path: string): string {
  const stats = entryAt(path);
  return stats ? versionOf(stats, undefined) : "absent";
}

export function refuseIfTooLarge(bytes: number, what: string): void {
  if (bytes <= MAX_MEGABYTES * 1024 * 1024) return;
  throw new Error(`${what} is over the ${MAX_MEGABYTES} MB that Edit and Write handle. Use a shell command.`);
}
