import type { Policy, Refusal } from "../access.js";
import { isBarredSecret, isInWorkingFolder, judgeRead } from "../files.js";
import { entryAt, realPath } from "../paths.js";
import { includedBy } from "../sandbox-secrets.js";
import { ask, refuse } from "../verdict.js";
import type { ShellEffects } from "./effects.js";
import { judgeShellWrite } from "./judge-files.js";
import type { Footprint } from "./ledger.js";
import { lossIn } from "./losses.js";

/** Why a line needs more than the sandbox, which confines it but lets it change the working folder. */
export async function judgeSandboxed(
  pieces: readonly Footprint[],
  effects: ShellEffects,
  policy: Policy,
): Promise<Refusal | undefined> {
  const secret = pieces
    .flatMap(({ reads }) => reads)
    .find(({ path }) => isBarredSecret(path, policy) && !entryAt(path)?.isDirectory());
  const reading = secret && judgeRead(secret.path, policy);
  if (secret && reading && !reading.allowed) {
    // A yes would not bring it into view.
    const isHidden = entryAt(secret.path) && !includedBy(policy)(realPath(secret.path));
    return isHidden ? refuse(`${secret.path} may hold secrets, so the sandbox hides it.`, reading.flag) : reading;
  }
  const editing: Policy = { ...policy, mode: "acceptEdits" };
  for (const path of new Set(pieces.flatMap(({ writes }) => writes))) {
    const writing = isInWorkingFolder(path, policy) ? judgeShellWrite(path, editing) : undefined;
    if (writing && !writing.allowed) return writing;
  }
  const loss = pieces.length > 1 && (await lossIn(effects, policy));
  return loss ? ask(`This command needs approval, because ${loss}.`, null, []) : undefined;
}
