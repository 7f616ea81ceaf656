const SECRET_NAMES = [
  /^\.env([.-].*)?$/,
  /\.env$/,
  /^\.(envrc|dev\.vars|npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials|vault-token|s3cfg|boto|my\.cnf)$/,
  /^id_(rsa|dsa|ecdsa|ed25519)(_[\w-]+)?$/,
  /\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate|tfstate\.backup)$/,
  /^\.?(credentials|secrets?)\.(json|ya?ml|toml|ini)$/,
  /^(service[-_]?account|client_secret).*\.json$/,
  /^(_netrc|kubeconfig|viewer-token(-\d+\.html)?)$/,
];

/** Files that show the shape of a secret without holding one. */
const TEMPLATE = /(^|[.-])(example|sample|template|dist)(\.|$)/;

const SECRET_PLACES =
  /(^|\/)(brood-history|\.ssh|\.aws|\.gnupg|\.kube|\.docker\/config\.json|\.config\/(gcloud|gh))(\/|$)/;

/** Whether the name alone marks a file of secrets. Letter case is ignored, as some file systems ignore it. */
export function isSecretPath(path: string): boolean {
  const lowered = path.toLowerCase();
  if (SECRET_PLACES.test(lowered)) return true;
  const name = lowered.slice(lowered.lastIndexOf("/") + 1);
  return SECRET_NAMES.some((pattern) => pattern.test(name)) && !TEMPLATE.test(name);
}
