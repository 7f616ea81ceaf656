import type { McpServerConfig } from "../../config/user-files.js";

/** Anything shorter is no secret, and hiding it would garble the message. */
const SHORTEST_SECRET = 4;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH/i;

/** Servers and the platform both quote what they were sent when they reject it. */
export function redact(text: string, config: McpServerConfig): string {
  return secretsOf(config)
    .map((secret) => secret.trim())
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length)
    .reduce((safe, secret) => safe.replaceAll(secret, "[hidden]"), text);
}

function secretsOf(config: McpServerConfig): string[] {
  if (config.type === "stdio") {
    return Object.entries(config.env).flatMap(([name, value]) => (SECRET_NAME.test(name) ? [value] : []));
  }
  const withoutScheme = (value: string): string => value.replace(/^\s*\w+ /, "");
  const inHeaders = Object.values(config.headers).flatMap((value) => [value, withoutScheme(value)]);
  if (!URL.canParse(config.url)) return inHeaders;
  const { password, searchParams } = new URL(config.url);
  return [...inHeaders, password, ...searchParams.values()];
}
