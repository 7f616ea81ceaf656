import { getProxyForUrl } from "proxy-from-env";
import { UsageError } from "../base/errors.js";
import { getOrAdd } from "../base/lists.js";
import { modelKeysIn } from "../process/environment.js";
import type { Connection, Connections, Credentials, Provider } from "./provider.js";

/** Anything shorter is a placeholder, and may well be an ordinary word in a file. */
const SHORTEST_REAL_KEY = 16;

function isWebAddress(address: string): boolean {
  return URL.canParse(address) && /^https?:$/.test(new URL(address).protocol);
}

function addressOf(provider: Provider, given: string | undefined): string {
  const { addressVariable } = provider;
  const written = (given ?? (process.env[addressVariable] || provider.usualAddress())).trim().replace(/\/+$/, "");
  const address = provider.baseOf?.(written) ?? written;
  if (isWebAddress(address)) return address;
  throw new UsageError(`The API's address (${addressVariable} or baseURL) must start with https:// or http://.`);
}

/** People give an address with or without the version that its paths begin with. */
export function withVersion(address: string, version = "/v1"): string {
  return URL.canParse(address) && new URL(address).pathname === "/" ? address + version : address;
}

export function hostOf(address: string): string {
  return URL.canParse(address) ? new URL(address).hostname : "";
}

function keyOf(provider: Provider, given: string | undefined, baseURL: string): string {
  const apiKey = (given ?? (provider.keyFor ? provider.keyFor(baseURL) : process.env[provider.keyVariable]))?.trim();
  if (!apiKey)
    throw new UsageError(
      `No API key. Set ${provider.keyVariable}, or pass apiKey to the library. \`brood demo\` needs no key.`,
    );
  if (/[^!-~]/.test(apiKey))
    throw new UsageError(
      `The API key holds a space or a character that no key has. Copy it into ${provider.keyVariable} again.`,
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

export function resolveConnection(provider: Provider, given: Credentials): Connection {
  const baseURL = addressOf(provider, given.baseURL);
  const apiKey = keyOf(provider, given.apiKey, baseURL);
  return { provider: provider.name, apiKey, baseURL, proxyURL: proxyFor(baseURL), ...provider.extrasFor?.(apiKey) };
}

export function redactKey(text: string, apiKey: string): string {
  return apiKey.length < SHORTEST_REAL_KEY ? text : text.replaceAll(apiKey, "[API key removed]");
}

function secretsOf({ apiKey, secrets = {} }: Connection): string[] {
  return [apiKey, ...Object.values(secrets)];
}

export function redactSecrets(text: string, connection: Connection): string {
  return secretsOf(connection).reduce(redactKey, text);
}

const knownKeys = new WeakMap<Connections, readonly string[]>();

/** Also those of providers that the run does not use: a file that holds one would take it to another provider. */
export function keysOf(connections: Connections): readonly string[] {
  return getOrAdd(knownKeys, connections, () => {
    const keys = new Set([...Object.values(connections).flatMap(secretsOf), ...modelKeysIn(process.env)]);
    return [...keys].filter((key) => key.length >= SHORTEST_REAL_KEY);
  });
}

export function redactKeys(text: string, connections: Connections): string {
  return keysOf(connections).reduce(redactKey, text);
}
