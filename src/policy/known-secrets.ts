import { statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Policy } from "./access.js";
import { hiddenValuesOf } from "./files.js";
import { isInside, topOf } from "./paths.js";
import { mayHoldSecretsUnder } from "./secret-search.js";
import { isDistinctive, secretsIn } from "./secret-values.js";
import { isConfigPath, isSecretFile, textAt } from "./secrets.js";

type Environment = Readonly<Record<string, string>>;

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

/** Where agents send a program's output. */
const LOG = /\.(log|out)$|(log|out|output|results?)\.txt$/i;
/** A search may meet many logs, and need not look through the project for each. */
const LOG_SECRETS_MS = 2000;
const MAX_FILES_REMEMBERED = 1000;

const valuesByFile = new Map<string, { version: string; values: string[] }>();
const lastKnown = new WeakMap<Policy, { at: number; values: string[] }>();

/** The values in a file of secrets, but for those that its template shows too. */
export function valuesOfFile(path: string): string[] {
  let version: string;
  try {
    // Most are not there, and an error costs far more than the look.
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    version = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  } catch {
    return [];
  }
  const known = valuesByFile.get(path);
  if (known?.version === version) return known.values;
  const shown = ["example", "sample", "template"].map((kind) => textAt(`${path}.${kind}`)).join();
  const values = secretsIn(textAt(path) ?? "").filter((value) => isDistinctive(value) && !shown.includes(value));
  if (valuesByFile.size >= MAX_FILES_REMEMBERED) valuesByFile.clear();
  valuesByFile.set(path, { version, values });
  return values;
}

/** What a program could print from its environment, from the files of secrets and settings in `folders`, and from the home's. */
export function secretsAround(folders: readonly string[], env: Environment): string[] {
  const files = HOME_FILES.map((name) => join(homedir(), name));
  for (const folder of new Set(folders)) {
    files.push(join(folder, ".git/config"));
    for (const path of mayHoldSecretsUnder(folder)) if (isSecretFile(path) || isConfigPath(path)) files.push(path);
  }
  const variables = Object.entries(env).map(([name, value]) => `${name.toLowerCase()}=${value}`);
  return [...files.flatMap(valuesOfFile), ...secretsIn(variables.join("\n")).filter(isDistinctive)];
}

/** What an agent's programs could print. A copy has no secret that the checkout lacks, unless its agent was shown it. */
export function knownSecrets(policy: Policy, env: Environment): string[] {
  const { cwd, copy, addedDirs, ceiling } = policy;
  const values = secretsAround([(ceiling ? copy?.root : copy?.mainRoot) ?? topOf(cwd) ?? cwd, ...addedDirs], env);
  lastKnown.set(policy, { at: Date.now(), values });
  return values;
}

/** Outside a scratch folder, `maskedValuesOf` has none for any other file. */
export function mayBeMasked(path: string): boolean {
  return LOG.test(path) || isConfigPath(path);
}

/** The values to mask when the file at this real path is shown: those of a file of settings, or what a program left in a log. */
export function maskedValuesOf(path: string, policy: Policy, env: Environment): string[] {
  if (!LOG.test(path) && !(policy.scratchDir && isInside(policy.scratchDir, path))) return hiddenValuesOf(path, policy);
  const last = lastKnown.get(policy);
  const values = last && Date.now() - last.at < LOG_SECRETS_MS ? last.values : knownSecrets(policy, env);
  const text = values.length > 0 ? (textAt(path) ?? "") : "";
  return values.filter((value) => text.includes(value));
}
