import { dirname } from "node:path";
import type { Policy, Verdict } from "./access.js";
import { isFolder, isInside, realPath } from "./paths.js";
import { isSecretPath } from "./secrets.js";
import { ACCEPT_EDITS_FLAG, ALLOWED, refuse } from "./verdict.js";

/** What is written here can run code or widen permissions later. A nested repository's hooks run too, hence any depth. */
const PROTECTED = /(^|\/)(\.git|\.brood|\.claude|\.mcp\.json)(\/|$)/iu;

/** What may be read when no rule applies. `grantFlag` is the flag that would allow the calling tool outright. */
export function judgeRead(path: string, policy: Policy, grantFlag: string): Verdict {
  const real = realPath(path);
  if (isSecretPath(real) || (real !== path && isSecretPath(path))) return refuseSecret(path, grantFlag);
  if (workingFolderOf(real, policy) ?? policy.savedDirs.some((saved) => isInside(saved, real))) return ALLOWED;
  return refuse(outsideReason(path, real), addDirFlag(real));
}

/** What may be written when no rule applies. */
export function judgeWrite(path: string, policy: Policy, grantFlag: string): Verdict {
  const real = realPath(path);
  if (isSecretPath(real) || isSecretPath(path)) return refuseSecret(path, grantFlag);
  const folder = workingFolderOf(real, policy);
  // An agent's own copy of the files may lie inside the run's folder.
  if (policy.savedDirs.some((saved) => isInside(saved, real) && !(folder && isInside(saved, folder)))) {
    return refuse(`${path} is among the run's saved outputs, which agents may only read.`, grantFlag);
  }
  if (real === folder || isProtected(real, policy) || isProtected(path, policy)) {
    return refuse(`${path} is protected, since a change there could run code or alter permissions.`, grantFlag);
  }
  const acceptsEdits = policy.mode === "acceptEdits";
  if (folder) return acceptsEdits ? ALLOWED : refuse(`Changing ${path} needs approval.`, ACCEPT_EDITS_FLAG);
  return refuse(outsideReason(path, real), `${acceptsEdits ? "" : `${ACCEPT_EDITS_FLAG} `}${addDirFlag(real)}`);
}

function workingFolderOf(path: string, policy: Policy): string | undefined {
  return isInside(policy.cwd, path) ? policy.cwd : policy.addedDirs.find((added) => isInside(added, path));
}

/** Only the part below the working folder counts, as that folder may itself lie under `~/.brood`. */
function isProtected(path: string, policy: Policy): boolean {
  const folder = workingFolderOf(path, policy);
  return folder !== undefined && PROTECTED.test(path.slice(folder.length));
}

function refuseSecret(path: string, flag: string): Verdict {
  return refuse(`${path} may hold secrets, so using it needs approval.`, flag);
}

function outsideReason(path: string, real: string): string {
  return `${path === real ? path : `${path} leads to ${real}, which`} is outside the working folder.`;
}

function addDirFlag(real: string): string {
  const folder = isFolder(real) ? real : dirname(real);
  return `--add-dir ${/^[\w./@+-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", "'\\''")}'`}`;
}
