import { basename, dirname } from "node:path";
import type { Policy, Rule, Verdict } from "./access.js";
import { allowsPath, pathSpecifier } from "./path-rules.js";
import { isFolder, isInside, realPath } from "./paths.js";
import { isGranted, rulesFor } from "./rules.js";
import { isRealScratch, isScratch } from "./scratch.js";
import { secretsIn } from "./secret-values.js";
import { isConfigPath, isSecretFile, isSecretPath, textAt } from "./secrets.js";
import { ACCEPT_EDITS_FLAG, ALLOWED, allowFlag, ask, shellWord } from "./verdict.js";

/** What is written here can run code or widen permissions later. A nested repository's hooks run too, hence any depth. */
const PROTECTED = /(^|\/)(\.git|\.brood|\.claude|\.mcp\.json)(\/|$)/iu;

/** What "always" grants for ordinary files in the working folder. */
export const EDIT_GRANT = "Edit";

/** What may be read, once deny and ask rules have had their say. */
export function judgeRead(path: string, policy: Policy): Verdict {
  if (isGranted("Read", policy)) return ALLOWED;
  const real = realPath(path);
  if (isRealScratch(real, policy)) return ALLOWED;
  if (isSecretFile(real) || (real !== path && isSecretFile(path))) {
    return judgeSensitive("Read", path, policy, isSecretPath, secretReason(path));
  }
  if (workingFolderOf(real, policy) ?? policy.savedDirs.some((saved) => isInside(saved, real))) return ALLOWED;
  if (allowsPath(rulesFor(policy.allow, "Read"), path, policy)) return ALLOWED;
  // A process's environment lies beside its harmless files.
  const granted = isInside("/proc", real)
    ? pathSpecifier(real, policy)
    : `${pathSpecifier(folderOf(real), policy).replace(/\/$/, "")}/**`;
  return ask(outsideReason(path, real), addDirFlag(real), [`Read(${granted})`]);
}

/** Whether the agent may see the secrets in this file: the whole tool is allowed, or a rule names such a file. */
export function mayReadWhole(path: string, policy: Policy): boolean {
  const isSensitive = (named: string): boolean => isSecretPath(named) || isConfigPath(named);
  return isGranted("Read", policy) || isScratch(path, policy) || isNamedByRule("Read", path, policy, isSensitive);
}

export function isBarredSecret(path: string, policy: Policy): boolean {
  return isSecretFile(path) && !mayReadWhole(path, policy);
}

/** The secrets in a file of settings, which the agent may read only with them masked. `path` is a real path. */
export function hiddenValuesOf(path: string, policy: Policy): string[] {
  return isConfigPath(path) && !mayReadWhole(path, policy) ? secretsIn(textAt(path) ?? "") : [];
}

/** Whether changing it needs more than changing the folder that holds it. */
export function isGuardedName(path: string): boolean {
  return isSecretFile(path) || PROTECTED.test(basename(path));
}

export function isInWorkingFolder(path: string, policy: Policy): boolean {
  return workingFolderOf(realPath(path), policy) !== undefined;
}

/** What may be written, once deny and ask rules have had their say. */
export function judgeWrite(path: string, policy: Policy): Verdict {
  if (isGranted("Edit", policy) || isScratch(path, policy)) return ALLOWED;
  const real = realPath(path);
  if (isSecretPath(real) || isSecretPath(path)) {
    return judgeSensitive("Edit", path, policy, isSecretPath, secretReason(path));
  }
  const folder = workingFolderOf(real, policy);
  const ownGrant = (): string[] => [`Edit(${pathSpecifier(real, policy)})`];
  if (real === folder) return ask(`${path} is the working folder itself.`, allowFlag("Edit"), []);
  if (isProtected(real, policy) || isProtected(path, policy)) {
    const reason = `${path} is protected, since a change there could run code or alter permissions.`;
    return judgeSensitive("Edit", path, policy, (named) => PROTECTED.test(named), reason);
  }
  // An agent's own copy of the files may lie inside the run's folder.
  if (policy.savedDirs.some((saved) => isInside(saved, real) && !(folder && isInside(saved, folder)))) {
    return ask(`${path} is among the run's saved outputs, which agents may only read.`, allowFlag("Edit"), ownGrant());
  }
  const acceptsEdits = policy.mode === "acceptEdits";
  if ((folder && acceptsEdits) || allowsPath(rulesFor(policy.allow, "Edit"), path, policy)) return ALLOWED;
  if (folder) return ask(`Changing ${path} needs approval.`, ACCEPT_EDITS_FLAG, [EDIT_GRANT]);
  const flag = `${acceptsEdits ? "" : `${ACCEPT_EDITS_FLAG} `}${addDirFlag(real)}`;
  return ask(outsideReason(path, real), flag, ownGrant());
}

/** Whether the path is neither secret nor protected, and lies in the working folder. */
export function isOrdinaryPath(path: string, policy: Policy): boolean {
  const real = realPath(path);
  return workingFolderOf(real, policy) !== undefined && !isSecretPath(real) && !isProtected(real, policy);
}

/** A wide pattern such as `**` is not meant for such a file, so only a rule that is itself `isSensitive` allows it. */
function isNamedByRule(
  tool: "Read" | "Edit",
  path: string,
  policy: Policy,
  isSensitive: (named: string) => boolean,
): boolean {
  const namesIt = ({ scope }: Rule): boolean => scope.kind === "path" && isSensitive(scope.pattern.replaceAll("*", ""));
  return allowsPath(rulesFor(policy.allow, tool).filter(namesIt), path, policy);
}

function judgeSensitive(
  tool: "Read" | "Edit",
  path: string,
  policy: Policy,
  isSensitive: (named: string) => boolean,
  reason: string,
): Verdict {
  if (isNamedByRule(tool, path, policy, isSensitive)) return ALLOWED;
  const real = realPath(path);
  const rule = `${tool}(${pathSpecifier(real, policy)})`;
  return ask(reason, allowFlag(real === path ? rule : tool), [rule]);
}

function workingFolderOf(path: string, policy: Policy): string | undefined {
  return isInside(policy.cwd, path) ? policy.cwd : policy.addedDirs.find((added) => isInside(added, path));
}

/** Only the part below the working folder counts, as that folder may itself lie under `~/.brood`. */
function isProtected(path: string, policy: Policy): boolean {
  const root = policy.copy && isInside(policy.copy.root, path) ? policy.copy.root : "";
  return PROTECTED.test(path.slice((workingFolderOf(path, policy) ?? root).length));
}

function secretReason(path: string): string {
  return `${path} may hold secrets, so using it needs approval.`;
}

function outsideReason(path: string, real: string): string {
  return `${path === real ? path : `${path} leads to ${real}, which`} is outside the working folder.`;
}

function folderOf(real: string): string {
  return isFolder(real) ? real : dirname(real);
}

function addDirFlag(real: string): string {
  return `--add-dir ${shellWord(folderOf(real))}`;
}
