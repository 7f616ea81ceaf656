const SECRET_KEY =
  /token(?!s)|secret|pass(w|phrase|$|_)|pwd$|credential|(api|access|private|[_-])key|^key$|auth(?!or(s|_|$))|cookie|dsn|extraheader|webhook|[_-]pat$|salt/i;
/** What such a key holds says where or how, not what. */
const PLAIN_KEY =
  /(helper|command|model|host|ur[il]|path|dir|file|region|version|name|user|env|port|sock|type|_id)$|^(old)?pwd$/i;
const ADDRESS = /\b([a-z][\w+]{0,20}):\/\/([^\s/:@"']{0,500})(?::([^\s/"']{1,500}))?@/gi;
/** `key = value`, `"key": "value"`, `"--key", "value"`, `--key value`, and a `.netrc`'s `password value`. */
const SETTING =
  /(?<![\w.-])(?=([\w.-]{1,100})(?:["']?[ \t]*[:=][ \t]*|(?<=--[\w-]+)",[\s+-]{0,100}(?="[^-])|(?<=--[\w-]+|password)[ \t]+)(?:"((?:\\.|[^"\\\n]){1,8000})"|'([^'\n]{1,8000})'|([^\s"'][^\n"']{0,8000})))/g;
const SCHEME = /^(?:[\w-]+: *)?(?:bearer|basic|token) +(\S+)/i;
const KNOWN_TOKEN =
  /\b(gh[opsur]_|github_pat_|glpat-|npm_|pypi-|sk-|[sr]k_live_|xox[abprs]-|AKIA|AIza|hf_)(?=[\w-]{0,200}[\dA-Z])[\w-]{16,}/g;
/** A line of a private key, or a file that is only a token. */
const BARE_LINE = /^[+ -]?([\w+/.-]{20,}={0,2})\r?$/gm;
const NO_SECRET = /^(\$|[{[<]|true\b|false\b|null\b|\*+$|~?\.{0,2}\/[\w.-]+\/)/i;

function looksRandom(text: string): boolean {
  return /^[\w+/=.-]{12,}$/.test(text) && /\d/.test(text) && /[a-z]/i.test(text);
}

function settingValues(key: string, value: string, isQuoted: boolean): string[] {
  const credential = SCHEME.exec(value)?.[1];
  if (PLAIN_KEY.test(key) && !/webhook/i.test(key)) return [];
  if (!SECRET_KEY.test(key)) return /^[A-Z][A-Z\d_]*$/.test(key) && looksRandom(value.trim()) ? [value.trim()] : [];
  if (credential) return [credential];
  // Unquoted, it may end at a comment, or at the next field of an address or a command.
  return isQuoted ? [value] : [value.replace(/\s+#.*|,?\s*$/, ""), value.replace(/[\s&].*/s, "")];
}

/** The values in a file of settings or of secrets that look like credentials. The text may be a patch of such a file. */
export function secretsIn(text: string): string[] {
  const values: string[] = [];
  for (const [, scheme = "", user = "", password] of text.matchAll(ADDRESS)) {
    if (password) values.push(password);
    if (looksRandom(user) || (!password && scheme.includes("http") && user.length >= 16)) values.push(user);
  }
  for (const [, key = "", double, single, bare] of text.matchAll(SETTING)) {
    values.push(...settingValues(key, double ?? single ?? bare ?? "", bare === undefined));
  }
  for (const [token] of text.matchAll(KNOWN_TOKEN)) values.push(token);
  for (const [, line = ""] of text.matchAll(BARE_LINE)) if (looksRandom(line)) values.push(line);
  return [...new Set(values)].filter((value) => value.length >= 4 && !NO_SECRET.test(value));
}

/** Whether a value is unlikely to turn up in a program's output by chance, as `postgres` or `3000` would. */
export function isDistinctive(value: string): boolean {
  if (/^([a-z]+|\d+)$/i.test(value)) return value.length >= 12;
  return value.length >= (/\d/.test(value) ? 6 : 8);
}
