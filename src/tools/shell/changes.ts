import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { entryAt, realPath } from "../../policy/paths.js";
import type { ShellEffects } from "../../policy/shell/effects.js";
import type { LockHost, Resource, ToolContext, Watched } from "../tool.js";
import { watch } from "../watch.js";

const MAX_ENTRIES = 2000;
const EDITS_IN_PLACE = new Set(["sed", "perl"]);

/** The state of some paths, and of the files under them, at one moment. */
interface Snapshot {
  versions: Map<string, string>;
  complete: boolean;
}

/** Notes what a command may change. The function returned tells what it has changed, and whether it `goesOn`. */
export async function trackChanges(
  effects: ShellEffects,
  { host, policy }: ToolContext,
  saved: string[] = [],
): Promise<(goesOn?: boolean) => Promise<Watched>> {
  const { targets, areAll } = realTargets(effects.writes);
  const anywhere = effects.doubts.length > 0 || !areAll;
  const stages = !policy.copy && /\bgit\b/.test(effects.line);
  const id = await watch(host, policy, { targets, anywhere, stages, saved, hint: effects.line });
  if (id !== undefined && !policy.copy) return (goesOn) => host.unwatch(id, goesOn);
  const findChanges = noteVersions(targets);
  return async (goesOn) => {
    if (id !== undefined) await host.unwatch(id, goesOn);
    const { changed, complete } = findChanges();
    return { changed, complete: complete && !anywhere && (!goesOn || effects.readOnly) };
  };
}

/** Takes the file tools' lock for each file that the command edits in place, so that no other agent's edit to it is lost. */
export async function withFilesLocked<Result>(
  { parts }: ShellEffects,
  host: LockHost,
  work: () => Promise<Result>,
): Promise<Result> {
  const edited = parts.flatMap(({ invocation, writes }) => (EDITS_IN_PLACE.has(invocation.name) ? writes : []));
  const held: Resource[] = [];
  try {
    // In one order, so that two commands never wait for each other.
    for (const path of realTargets(edited).targets.sort()) {
      await host.lock(`file:${path}`);
      held.push(`file:${path}`);
    }
    return await work();
  } finally {
    for (const resource of held) host.unlock(resource);
  }
}

function realTargets(paths: readonly string[]): { targets: string[]; areAll: boolean } {
  try {
    // A redirection writes through a link, while `rm` and `mv` act on the link itself.
    const targets = paths.flatMap((path) => [realPath(path), join(realPath(dirname(path)), basename(path))]);
    return { targets: [...new Set(targets)], areAll: true };
  } catch {
    return { targets: [], areAll: false };
  }
}

/** For files of which the run keeps no record, such as a copy's. Gives what tells which of them have changed since. */
function noteVersions(targets: readonly string[]): () => Watched {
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
    const paths = new Set(targets);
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
