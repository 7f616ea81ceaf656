import { getProxyForUrl } from "proxy-from-env";
import { UsageError } from "../base/errors.js";
import type { Connection } from "./provider.js";

const DEFAULT_BASE_URL = "https://api.anthropic.com";
/** Anything shorter is a placeholder, and may well be an ordinary word in a file. */
const SHORTEST_REAL_KEY = 16;

function isWebAddress(address: string): boolean {
  return URL.canParse(address) && /^https?:$/.test(new URL(address).protocol);
}

export function resolveConnection(given: { apiKey?: string; baseURL?: string }): Connection {
  const { ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, ANTHROPIC_BASE_URL } = process.env;
  const apiKey = (given.apiKey ?? (ANTHROPIC_API_KEY || ANTHROPIC_AUTH_TOKEN))?.trim();
  if (!apiKey) {
    throw new UsageError(
      "No API key. Set ANTHROPIC_API_KEY, or pass apiKey to the library. `brood demo` needs no key.",
    );
  }
  if (/[^!-~]/.test(apiKey))
    throw new UsageError(
      "The API key holds a space or a character that no key has. Copy it into ANTHROPIC_API_KEY again.",
    );

  const address = (given.baseURL ?? (ANTHROPIC_BASE_URL || DEFAULT_BASE_URL)).trim();
  if (!isWebAddress(address)) {
    throw new UsageError(
      `The API's address (ANTHROPIC_BASE_URL or baseURL) must start with https:// or http://, as in ${DEFAULT_BASE_URL}.`,
    );
  }
  // Gateways often give their address with the /v1 that the SDK adds.
  const baseURL = address.replace(/(\/v1)?\/*$/, "");

  // A proxy cannot reach this machine's own loopback.
  const isLocal = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(baseURL).hostname);
  const proxyURL = (!isLocal && getProxyForUrl(baseURL)) || undefined;
  if (proxyURL && !isWebAddress(proxyURL)) {
    throw new UsageError(
      "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must start with http:// or https://. Change it, or list the API's host in NO_PROXY.",
    );
  }
  return { provider: "anthropic", apiKey, baseURL, proxyURL };
}

export function redactKey(text: string, apiKey: string): string {
  return apiKey.length < SHORTEST_REAL_KEY ? text : text.replaceAll(apiKey, "[API key removed]");
}
