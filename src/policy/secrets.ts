import { readFileSync, statSync } from "node:fs";
import { attempt } from "../base/errors.js";
import { secretsIn } from "./secret-values.js";

const SECRET_NAMES = [
  /^\.env(rc)?([._-].*)?$/,
  /\.env$/,
  /^\.(dev\.vars|npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials|vault-token|s3cfg|boto|my\.cnf)$/,
  /^id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]+)?$/,
  /^(deploy|ssh)[_-]?key$/,
  /\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfvars\.json|tfstate)$/,
  /^\.?(credentials|secrets?)\.(json|ya?ml|toml|ini)$/,
  /^(service[-_]?account|client_secret).*\.json$/,
  /^(_netrc|kubeconfig|viewer-token(-\d+\.html)?)$/,
];
/** As one pattern, since a search tests every file of a project. */
const SECRET_NAME = new RegExp(SECRET_NAMES.map(({ source }) => source).join("|"));

/** Files that show the shape of a secret without holding one. */
const TEMPLATE = /(^|[._-])(example|sample|template|dist)(\.|$)/;

/** What people and editors add to the name of a copy: `.env~`, `server.key.bak`, `#.env#`, `..env.swp`. */
const BACKUP = /(~|\.~\d+~|\.(bak|backup|copy|old|orig|save)[\d._-]*| copy( \d+)?)$/i;
const AUTOSAVE = /^(?:#([^/]+)#|\.([^/]+)\.sw[a-p])$/;

function originalOf(path: string): string {
  const name = path.slice(path.lastIndexOf("/") + 1);
  const original = name.replace(AUTOSAVE, "$1$2").replace(BACKUP, "");
  return original === name ? path : path.slice(0, -name.length) + original;
}

const SECRET_PLACES =
  /(^|\/)(brood-history|\.ssh|\.aws|\.gnupg|\.kube|\.docker\/config\.json|\.config\/(gcloud|gh))(\/|$)/;

/** Whether the name alone marks a file of secrets. Letter case is ignored, as some file systems ignore it. */
export function isSecretPath(path: string): boolean {
  const lowered = path.toLowerCase();
  if (SECRET_PLACES.test(lowered)) return true;
  const name = lowered.slice(lowered.lastIndexOf("/") + 1);
  const original = originalOf(name);
  return (SECRET_NAME.test(name) || (original !== name && SECRET_NAME.test(original))) && !TEMPLATE.test(name);
}

/** Files of settings that are mostly harmless, but in which people keep tokens. */
const CONFIG_FILE = new RegExp(
  `(^|/)(${[
    String.raw`\.git/(.*/)?(config|config\.worktree|logs/head|logs/refs/.*)`,
    String.raw`\.(gitconfig|gitmodules|claude\.json|yarnrc|yarnrc\.yml)`,
    String.raw`\.?mcp\.json|claude_desktop_config\.json|local\.settings\.json`,
    String.raw`\.(claude|brood|vscode|gemini)/(settings(\.local)?|launch)\.json`,
    String.raw`\.(cargo|bundle|codex|config/git)/config(\.toml)?`,
    String.raw`pip\.(conf|ini)|bunfig\.toml|gradle\.properties|auth\.json`,
  ].join("|")})$`,
  "i",
);

/** Larger files of secrets are databases or archives, whose bytes no program prints as they are. */
const MAX_READ_BYTES = 16 * 1024 * 1024;

export function isConfigPath(path: string): boolean {
  return CONFIG_FILE.test(originalOf(path));
}

export function textAt(path: string): string | undefined {
  const stats = attempt(() => statSync(path));
  return stats?.isFile() && stats.size <= MAX_READ_BYTES ? attempt(() => readFileSync(path, "utf8")) : undefined;
}

/** Like `isSecretPath`, but not for an `.npmrc` with no credential or a `.pem` with only certificates. */
export function isSecretFile(path: string): boolean {
  if (!isSecretPath(path)) return false;
  const text = /(\/\.npmrc|\.pem)$/.test(path) && !SECRET_PLACES.test(path) ? textAt(path) : undefined;
  if (text === undefined) return true;
  if (path.endsWith(".pem")) return !/-BEGIN (CERTIFICATE|PUBLIC KEY)-/.test(text) || text.includes("PRIVATE KEY");
  return !text.includes("=") || secretsIn(text).length > 0;
}
