import { getProxyForUrl } from "proxy-from-env";
import { UsageError } from "../base/errors.js";
import type { Connection } from "./provider.js";

export const PROVIDERS = {
  anthropic: {
    keyVariable: "ANTHROPIC_API_KEY",
    addressVariable: "ANTHROPIC_BASE_URL",
    address: "https://api.anthropic.com",
  },
  openai: { keyVariable: "OPENAI_API_KEY", addressVariable: "OPENAI_BASE_URL", address: "https://api.openai.com/v1" },
} as const;

/** Anything shorter is a placeholder, and may well be an ordinary word in a file. */
const SHORTEST_REAL_KEY = 16;

export interface Credentials {
  apiKey?: string;
  baseURL?: string;
}

function isWebAddress(address: string): boolean {
  return URL.canParse(address) && /^https?:$/.test(new URL(address).protocol);
}

function addressOf(provider: Connection["provider"], given: string | undefined): string {
  const { addressVariable, address: usual } = PROVIDERS[provider];
  const address = (given ?? (process.env[addressVariable] || usual)).trim().replace(/\/+$/, "");
  if (!isWebAddress(address)) {
    throw new UsageError(
      `The API's address (${addressVariable} or baseURL) must start with https:// or http://, as in ${usual}.`,
    );
  }
  // People give either with or without /v1. One SDK adds it, and the other expects it.
  if (provider === "anthropic") return address.replace(/\/v1$/, "");
  return new URL(address).pathname === "/" ? `${address}/v1` : address;
}

function keyOf(provider: Connection["provider"], given: string | undefined, baseURL: string): string {
  const { keyVariable, address: usual } = PROVIDERS[provider];
  // Servers such as Ollama take any key, but the SDK must send one.
  const otherwise =
    provider === "anthropic" ? process.env.ANTHROPIC_AUTH_TOKEN : baseURL === usual ? undefined : "none";
  // With both set, the token is the gateway's, and the key is for Anthropic's eyes only.
  const ofGateway = provider === "anthropic" && baseURL !== usual ? otherwise : undefined;
  const apiKey = (given ?? (ofGateway || process.env[keyVariable] || otherwise))?.trim();
  if (!apiKey)
    throw new UsageError(`No API key. Set ${keyVariable}, or pass apiKey to the library. \`brood demo\` needs no key.`);
  if (/[^!-~]/.test(apiKey))
    throw new UsageError(
      `The API key holds a space or a character that no key has. Copy it into ${keyVariable} again.`,
    );
  return apiKey;
}

function proxyFor(baseURL: string): string | undefined {
  // A proxy cannot reach this machine's own loopback.
  const isLocal = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(baseURL).hostname);
  const proxyURL = (!isLocal && getProxyForUrl(baseURL)) || undefined;
  if (!proxyURL || isWebAddress(proxyURL)) return proxyURL;
  throw new UsageError(
    "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must start with http:// or https://. Change it, or list the API's host in NO_PROXY.",
  );
}

export function resolveConnection(provider: Connection["provider"], given: Credentials): Connection {
  const baseURL = addressOf(provider, given.baseURL);
  return { provider, apiKey: keyOf(provider, given.apiKey, baseURL), baseURL, proxyURL: proxyFor(baseURL) };
}

export function redactKey(text: string, apiKey: string): string {
  return apiKey.length < SHORTEST_REAL_KEY ? text : text.replaceAll(apiKey, "[API key removed]");
}

export function redactKeys(text: string, connections: Partial<Record<string, Connection>>): string {
  return Object.values(connections).reduce((rest, connection) => redactKey(rest, connection?.apiKey ?? ""), text);
}
