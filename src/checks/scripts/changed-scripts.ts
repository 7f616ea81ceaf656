import { scriptsIn } from "./package-scripts.js";
import { type Files, Resolver } from "./resolve.js";

export interface ScriptChange {
  path: string;
  label: string;
  before: string;
  after: string;
}

export interface ScriptChanges {
  changes: ScriptChange[];
  /** The files that decide what the commands run. */
  consulted: Set<string>;
}

/** How the scripts and make targets that `commands` run from `folder` differ between two states of a repository. */
export async function changedScripts(
  commands: readonly string[],
  folder: string,
  before: Files,
  after: Files,
): Promise<ScriptChanges> {
  const [old, now] = [new Resolver(before), new Resolver(after)];
  for (const command of commands) for (const resolver of [old, now]) await resolver.follow(command, folder || ".");
  const changes: ScriptChange[] = [];
  for (const [label, { path, name, mayBeNew }] of new Map([...old.scripts, ...now.scripts])) {
    // One side may no longer run a script that it still has.
    const textIn = async ({ scripts }: Resolver, files: Files): Promise<string> =>
      (name === undefined ? scripts.get(label)?.text : scriptsIn(await files.read(path)).get(name)) ?? "";
    const [from, to] = [await textIn(old, before), await textIn(now, after)];
    if (from !== to && !(mayBeNew && (await before.read(path)) === undefined))
      changes.push({ path, label, before: from, after: to });
  }
  return { changes, consulted: new Set([...old.consulted, ...now.consulted]) };
}
