const SECRET_KEY =
  /token(?!s)|secret|pass(w|phrase|$|_)|pwd$|credential|(api|access|private|[_-])key|^key$|auth(?!or(s|_|$))|cookie|dsn|extraheader|webhook|[_-]pat$|salt/i;
/** What such a key holds says where or how, not what. */
const PLAIN_KEY =
  /(helper|command|model|host|ur[il]|path|dir|file|region|version|name|user|env|port|sock|type|_id)$|^(old)?pwd$/i;
const ADDRESS = /\b([a-z][\w+]{0,20}):\/\/([^\s/:@"']{0,500})(?::([^\s/"']{1,500}))?@/gi;
/** What comes before the value in `key = value`, `"key": "value"`, `"--key", "value"`, `--key value`, and a `.netrc`. */
const KEY =
  /(?<![\w.-])([\w.-]{1,100})(?:["']?[ \t]{0,100}[:=][ \t]*|(?<=--[\w-]+)",[\s+-]{0,100}(?="[^-])|(?<=--[\w-]+|password)[ \t]+)/g;
const VALUE = /"((?:\\.|[^"\\\n]){1,8000})"|'([^'\n]{1,8000})'|([^\s"'&]+)([^\n"']{0,200})/y;
const SCHEME = /^(?:[\w-]+: *)?(?:bearer|basic|token) +(\S+)/i;
const KNOWN_TOKEN =
  /\b(gh[opsur]_|github_pat_|glpat-|npm_|pypi-|sk-|[sr]k_live_|xox[abprs]-|AKIA|AIza|hf_)(?=[\w-]{0,200}[\dA-Z])[\w-]{16,}/g;
/** A line of a private key, or a file that is only a token. */
const BARE_LINE = /^[+ -]?([\w+/.-]{20,}={0,2})\r?$/gm;
const NO_SECRET = /^(\$|[{[<]|true\b|false\b|null\b|\*+$|~?\.{0,2}\/[\w.-]+\/)/i;

function looksRandom(text: string): boolean {
  return /^[\w+/=.-]{12,}$/.test(text) && /\d/.test(text) && /[a-z]/i.test(text);
}

function* settingValues(text: string): Generator<string> {
  const keys = new RegExp(KEY);
  for (let match = keys.exec(text); match; match = keys.exec(text)) {
    const [, key = ""] = match;
    const isSecret = SECRET_KEY.test(key);
    if ((PLAIN_KEY.test(key) && !/webhook/i.test(key)) || !(isSecret || /^[A-Z][A-Z\d_]*$/.test(key))) continue;
    VALUE.lastIndex = keys.lastIndex;
    const [, double, single, word = "", rest = ""] = VALUE.exec(text) ?? [];
    keys.lastIndex += word.length;
    const quoted = double ?? single;
    const credential = SCHEME.exec(quoted ?? word + rest)?.[1];
    if (credential) yield credential;
    else if (!isSecret) yield* [quoted ?? word].filter(looksRandom);
    // Unquoted, it may end at a comment, or at the next field of an address or a command.
    else
      yield* quoted
        ? [quoted]
        : [word, (word + rest.replace(/\s#.*/, "")).trim()].map((value) => value.replace(/,$/, ""));
  }
}

/** The values in a file of settings or of secrets that look like credentials. The text may be a patch of such a file. */
export function secretsIn(text: string): string[] {
  const values: string[] = [];
  for (const [, scheme = "", user = "", password] of text.matchAll(ADDRESS)) {
    if (password) values.push(password);
    if (looksRandom(user) || (!password && scheme.includes("http") && user.length >= 16)) values.push(user);
  }
  for (const value of settingValues(text)) values.push(value);
  for (const [token] of text.matchAll(KNOWN_TOKEN)) values.push(token);
  for (const [, line = ""] of text.matchAll(BARE_LINE)) if (looksRandom(line)) values.push(line);
  return [...new Set(values)].filter((value) => value.length >= 4 && !NO_SECRET.test(value));
}

/** Whether a value is unlikely to turn up in a program's output by chance, as `postgres` or `3000` would. */
export function isDistinctive(value: string): boolean {
  if (/^([a-z]+|\d+)$/i.test(value)) return value.length >= 12;
  return value.length >= (/\d/.test(value) ? 6 : 8);
}
