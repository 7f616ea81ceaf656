import type { McpServerConfig } from "../../config/user-files.js";

/** Anything shorter is no secret, and hiding it would garble the message. */
const SHORTEST_SECRET = 4;
const SHORTEST_CREDENTIAL = 12;
const ANY_NAME = /^/;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH/i;

/** Servers and the platform both quote what they were sent when they reject it. */
export function redact(text: string, config: McpServerConfig, tokens: Iterable<string> = []): string {
  return hide(text, [...secretsOf(config, ANY_NAME), ...tokens], SHORTEST_SECRET);
}

/** For what a tool returns, which is data, so only what is plainly a credential is hidden. */
export function redactResult(text: string, config: McpServerConfig, tokens: Iterable<string> = []): string {
  return hide(text, [...secretsOf(config, SECRET_NAME), ...tokens], SHORTEST_CREDENTIAL);
}

function hide(text: string, secrets: string[], shortest: number): string {
  return secrets
    .map((secret) => secret.trim())
    .filter((secret) => secret.length >= shortest)
    .sort((a, b) => b.length - a.length)
    .reduce((safe, secret) => safe.replaceAll(secret, "[hidden]"), text);
}

/** `names` picks among headers and parameters. */
function secretsOf(config: McpServerConfig, names: RegExp): string[] {
  const valuesOf = (entries: Iterable<[string, string]>, pattern: RegExp): string[] =>
    [...entries].flatMap(([name, value]) => (pattern.test(name) ? [value] : []));
  if (config.type === "stdio") return valuesOf(Object.entries(config.env), SECRET_NAME);
  const withoutScheme = (value: string): string => value.replace(/^\s*\w+ /, "");
  const inHeaders = valuesOf(Object.entries(config.headers), names).flatMap((value) => [value, withoutScheme(value)]);
  if (!URL.canParse(config.url)) return inHeaders;
  const { password, searchParams } = new URL(config.url);
  return [...inHeaders, password, ...valuesOf(searchParams, names)];
}
