import { basename, join, relative } from "node:path";
import type { Policy } from "../access.js";
import { entryAt, isInside, realPath, topOf } from "../paths.js";
import { isScratch } from "../scratch.js";
import { MAX_SAVED_ENTRIES, MAX_SAVED_FILE_BYTES, MAX_SAVED_TOTAL_BYTES } from "../undo-limits.js";
import { quote } from "./doubt.js";
import type { ShellEffects } from "./effects.js";
import { findInTree } from "./tree.js";

/** `undo` restores files, not what only git's own folder holds. */
const DROPS_HISTORY =
  /^git (branch (.* )?(-\w*[dDMf]|--(delete|force))|checkout (.* )?-B|switch (.* )?-C|filter-(branch|repo)|gc|prune|rebase|reflog (delete|expire)|reset (.* )?--(hard|keep|merge)|stash (clear|drop|pop)|tag (.* )?(-[df]|--(delete|force))|update-ref|worktree remove)\b/;
const DELETES = /^(rm|shred|truncate|unlink|dd|mv|find .*-delete|rsync .*--(delete|remove)|git stash .*(-a|--all))\b/;
const SWEEPS_IGNORED = /^git clean (.* )?-\w*[xX]/;

/** The agent's folder is not the user's, so that nothing in it can be lost. */
export function isDisposable({ copy, disposable }: Policy): boolean {
  return copy !== undefined || disposable === true;
}

/** Whether tools make it again: packages, byte code, and folders that call themselves a cache. */
export function isCache(name: string, folder: string): boolean {
  return (
    /(^|\/)(node_modules|__pycache__|\.DS_Store)(\/|$)|\.pyc$/.test(name) ||
    entryAt(join(folder, name, "CACHEDIR.TAG")) !== undefined
  );
}

/** A clause that says so, if the files that the line is known to change are too many or too large to save first. */
export function tooMuchToSave({ writes }: ShellEffects, policy: Policy): string | undefined {
  const own = policy.copy?.root ?? (policy.disposable ? policy.cwd : undefined);
  const targets = [...new Set(writes.map((path) => realPath(path)))].filter(
    (path) => !isScratch(path, policy) && !(own && isInside(own, path)),
  );
  const precious = targets.find((path) => entryAt(path) && !isCache(relative(policy.cwd, path), policy.cwd));
  if (!precious) return undefined;
  let [entries, bytes] = [0, 0];
  const overflows = (path: string): true | undefined => {
    const size = entryAt(path)?.size ?? 0;
    return (
      ++entries > MAX_SAVED_ENTRIES ||
      size > MAX_SAVED_FILE_BYTES ||
      (bytes += size) > MAX_SAVED_TOTAL_BYTES ||
      undefined
    );
  };
  const isTooMuch = targets.some((path) => overflows(path) ?? findInTree({ path, reach: "tree" }, overflows));
  return isTooMuch
    ? `it changes more than can be saved first, so undo could not restore ${quote(precious)}`
    : undefined;
}

/** For a line that runs unasked in the sandbox: a clause that names what it may destroy beyond `undo`. */
export async function lossIn(effects: ShellEffects, policy: Policy): Promise<string | undefined> {
  if (isDisposable(policy)) return tooMuchToSave(effects, policy);
  const { scan, parts, frame, probe } = effects;
  for (const [node, { commands }] of scan.sightings) {
    const part =
      frame.doubts.length === 0 ? parts.find((each) => each.node === node && each.doubts.length === 0) : undefined;
    if (part?.writes.length === 0) continue;
    for (const [program = "", ...args] of commands) {
      const text = [basename(program), ...args].join(" ");
      if (!part && DROPS_HISTORY.test(text)) return `undo could not restore what ${quote(text)} drops from git`;
      if (!SWEEPS_IGNORED.test(text) && (part || !DELETES.test(text))) continue;
      const root = topOf(policy.cwd);
      if (!root) return `outside a repository, undo could not restore what ${quote(text)} deletes`;
      const ignored = await probe.gitLater(root, [
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
      ]);
      const name = ignored.split("\0").find((each) => each && !isCache(each, root));
      if (name)
        return `${quote(text)} may delete ignored files such as ${name}, which git does not have (name each file plainly)`;
    }
  }
  return tooMuchToSave(effects, policy);
}
