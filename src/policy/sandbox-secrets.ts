import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve } from "node:path";
import type { Policy, Rule } from "./access.js";
import { inMainCheckout } from "./copy.js";
import { hiddenValuesOf, isBarredSecret } from "./files.js";
import { HOME_CONFIGS } from "./known-secrets.js";
import { Mask } from "./mask.js";
import { matchesPath } from "./path-rules.js";
import { isFolder, isInside, realPath, topOf } from "./paths.js";
import { rulesFor } from "./rules.js";
import { textAt } from "./secrets.js";
import { entriesOf, INSTALLED } from "./shell/tree.js";
import { includedIn } from "./worktree-include.js";

/** The masked text is part of the command's line. */
const MAX_MASKED_BYTES = 16 * 1024;

/** What a sandbox keeps from commands in the folders that it shows, as real paths. */
export interface Withheld {
  hidden: string[];
  readOnly: string[];
  /** Files of settings, with the text that stands in for each. */
  masked: Map<string, string>;
  /** The `.git` folders of repositories inside them. */
  repositories: string[];
}

/** Whether the project's `.worktreeinclude` names the path, and so says that its programs need it. */
export function includedBy(policy: Policy): (path: string) => boolean {
  // Not the copy's, which its agent can change.
  const top = (policy.ceiling ? undefined : policy.copy?.mainRoot) ?? topOf(policy.cwd) ?? policy.cwd;
  const isIncluded = includedIn(top);
  return (path) => {
    const own = inMainCheckout(path, policy);
    return own !== top && isInside(top, own) && isIncluded(relative(top, own));
  };
}

export function withheldIn(folders: readonly string[], policy: Policy): Withheld {
  const withheld: Withheld = { hidden: [], readOnly: [], masked: new Map(), repositories: [] };
  // A rule with an exception comes with `hiddenPaths` of its own.
  const onPaths = (rules: readonly Rule[]): Rule[] =>
    rules.filter(({ scope }) => scope.kind === "path" && !scope.except);
  const unreadable = onPaths(rulesFor([...policy.deny, ...policy.ask], "Read"));
  const unwritable = onPaths(rulesFor(policy.deny, "Edit"));
  const isIncluded = includedBy(policy);
  const mask = (path: string): void => {
    const values = hiddenValuesOf(path, policy);
    if (values.length === 0 || isIncluded(path)) return;
    const text = new Mask(values).apply(Buffer.from(textAt(path) ?? "")).toString();
    if (text.length > MAX_MASKED_BYTES || text.includes("\0")) withheld.hidden.push(realPath(path));
    else withheld.masked.set(realPath(path), text);
  };
  /** Whether what is under it is still to be looked at. */
  const visit = (path: string, isInner: boolean): boolean => {
    const matches = (rule: Rule): boolean => matchesPath(rule, isInner ? `${path}/` : path, policy);
    const isSecret = isBarredSecret(isInner ? `${path}/` : path, policy);
    if (
      (isSecret || unreadable.some(matches)) &&
      !isIncluded(path) &&
      !folders.some((folder) => isInside(path, folder))
    ) {
      withheld.hidden.push(path);
      return false;
    }
    if (unwritable.some(matches) && !withheld.readOnly.some((above) => isInside(above, path)))
      withheld.readOnly.push(path);
    if (!isInner) mask(path);
    return isInner;
  };

  const ruled = unreadable
    .flatMap((rule) => startOf(rule, policy))
    .filter((start) => !folders.some((folder) => isInside(folder, start)));
  const pending = new Set([...folders, ...ruled.filter((start) => visit(start, isFolder(start)))]);
  for (const folder of pending) {
    for (const entry of entriesOf(folder)) {
      const path = `${folder}/${entry.name}`;
      if (entry.name === ".git" && entry.isDirectory()) withheld.repositories.push(path);
      else if (entry.isDirectory() && INSTALLED.includes(entry.name)) visit(path, true);
      else if (!entry.isSymbolicLink()) {
        if (visit(path, entry.isDirectory())) pending.add(path);
      } else if (isBarredSecret(path, policy) && !isIncluded(path) && textAt(path) !== undefined)
        withheld.hidden.push(realPath(path));
    }
  }
  for (const git of withheld.repositories) for (const name of ["config", "logs/HEAD"]) mask(join(git, name));
  for (const name of HOME_CONFIGS) mask(join(homedir(), name));
  return withheld;
}

/** The path that a rule names before its first wildcard. The whole system or home would take too long to look through. */
function startOf({ scope }: Rule, policy: Policy): string[] {
  if (scope.kind !== "path") return [];
  const base = isAbsolute(scope.base) ? scope.base : resolve(inMainCheckout(policy.cwd, policy), scope.base);
  const literal = /^(?:\/(?:\\.|[^*?[\\/])+(?=\/|$))*/.exec(scope.pattern)?.[0] ?? "";
  const start = join(base, literal.replace(/\\(.)/g, "$1"));
  return existsSync(start) && !isInside(start, homedir()) ? [realPath(start)] : [];
}
