import { join } from "node:path";
import ignore from "ignore";
import type { Policy } from "../policy/access.js";
import { matchesPath } from "../policy/path-rules.js";
import { rulesFor } from "../policy/rules.js";
import { secretsIn } from "../policy/secret-values.js";
import { isConfigPath, isSecretFile, textAt } from "../policy/secrets.js";
import { type BytePath, toText } from "./byte-paths.js";
import { isGitFolder, staysOutOfCopies } from "./relocate.js";

/** Whether a file, by its path in a folder that workers mirror, must stay on this machine. */
export type Withholds = (path: BytePath) => boolean;

/** Files of secrets stay, and those that `policy` denies reading in `root`, unless a pattern of `--queue-send` names them. */
export function withholding(
  policy: Policy,
  root: string,
  sent: readonly string[],
  isSecret: Withholds = staysOutOfCopies,
): Withholds {
  const denials = rulesFor(policy.deny, "Read").filter(({ scope }) => scope.kind === "path");
  const named = ignore({ allowRelativePaths: true }).add([...sent]);
  const isDenied = (path: string): boolean => denials.some((rule) => matchesPath(rule, join(root, path), policy));
  return (path) => (isSecret(path) || isDenied(toText(path))) && !named.ignores(toText(path));
}

/** For files that are at hand in `root`: an `.npmrc` without a token is no secret, and a file of settings with one is. */
export function secretByContent(root: string): Withholds {
  return (path) => {
    const file = join(root, toText(path));
    if (staysOutOfCopies(path)) return isGitFolder(path) || isSecretFile(file);
    return isConfigPath(file) && secretsIn(textAt(file) ?? "").length > 0;
  };
}
