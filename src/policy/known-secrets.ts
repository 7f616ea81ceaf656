import { homedir } from "node:os";
import { join } from "node:path";
import { Mask } from "./mask.js";
import { isDistinctive, secretsIn } from "./secret-values.js";
import { isConfigPath, isSecretFile, textAt } from "./secrets.js";
import { findInTree, INSTALLED } from "./shell/tree.js";

/** Under the home folder. */
export const HOME_CREDENTIALS =
  `.aws .azure .cargo/credentials.toml .claude.json .claude/.credentials.json .config/gcloud .config/gh
  .docker .git-credentials .gnupg .kube .netrc .npmrc .password-store .pgpass .pypirc .ssh .vault-token`.split(/\s+/);
export const HOME_CONFIGS = [
  ".gitconfig",
  ".config/git/config",
  ".claude/settings.json",
  ".brood/settings.json",
  ".yarnrc.yml",
];
const HOME_FILES = [
  ...HOME_CONFIGS,
  ...HOME_CREDENTIALS,
  ".aws/credentials",
  ".config/gh/hosts.yml",
  ".docker/config.json",
];

/** The values in a file of secrets, but for those that its template shows too. */
export function valuesOfFile(path: string): string[] {
  const values = secretsIn(textAt(path) ?? "");
  const shown =
    values.length > 0 ? ["example", "sample", "template"].map((kind) => textAt(`${path}.${kind}`)).join() : "";
  return values.filter((value) => isDistinctive(value) && !shown.includes(value));
}

/** Hides what a program could print from its environment, from the files of secrets and settings in `folders`, and from the home's. */
export function maskForPrograms(
  folders: readonly string[],
  env: Readonly<Record<string, string>>,
  known: readonly string[] = [],
): Mask {
  const files = HOME_FILES.map((name) => join(homedir(), name));
  for (const folder of new Set(folders)) {
    files.push(join(folder, ".git/config"));
    findInTree({ path: folder, reach: "tree", skipped: [...INSTALLED, ".git"] }, (path, _isLink, isFolder) => {
      if (!isFolder && (isSecretFile(path) || isConfigPath(path))) files.push(path);
    });
  }
  const variables = Object.entries(env).map(([name, value]) => `${name.toLowerCase()}=${value}`);
  return new Mask([...known, ...files.flatMap(valuesOfFile), ...secretsIn(variables.join("\n")).filter(isDistinctive)]);
}
