import type { Connection } from "./provider.js";

/** What a provider's SDK sends with every request: the key, the API's version, and who is asking. It is never saved. */
export type SdkHeaders = Record<string, string>;
export type KnownHeaders = [connection: string, headers: SdkHeaders][];

const known = new Map<string, SdkHeaders>();

export function identityOf({ provider, apiKey, baseURL, proxyURL }: Connection): string {
  return JSON.stringify([provider, apiKey, baseURL, proxyURL]);
}

/** The SDK builds them once for a connection. Doing so for each request would cost a fifth of it. */
export async function headersFor(connection: Connection): Promise<SdkHeaders> {
  const identity = identityOf(connection);
  let headers = known.get(identity);
  if (headers) return headers;
  const { clientFor } = await (connection.provider === "openai"
    ? import("./openai-client.js")
    : import("./anthropic-client.js"));
  const { req } = await clientFor(connection).buildRequest({ method: "get", path: "/" });
  headers = Object.fromEntries(req.headers);
  known.set(identity, headers);
  return headers;
}

/** For another thread to adopt, which then has no need to load an SDK's client, or Node's `fetch` for its `Headers`. */
export function knownHeaders(connections: readonly Connection[]): KnownHeaders {
  const identities = connections.map(identityOf);
  return [...known].filter(([identity]) => identities.includes(identity));
}

export function adoptHeaders(given: KnownHeaders): void {
  for (const [identity, headers] of given) known.set(identity, headers);
}
