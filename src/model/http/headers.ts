import type { Connection, Connections, RequestHeaders } from "../provider.js";

export type KnownHeaders = [connection: string, headers: RequestHeaders][];
type Sdk = { buildRequest(options: { method: "get"; path: string }): Promise<{ req: { headers: Headers } }> };

const known = new Map<string, RequestHeaders>();

export function identityOf(connection: Connection): string {
  return JSON.stringify(connection);
}

/** What an SDK sends: the key, the API's version, and who is asking. Building them for each request would cost a fifth of it. */
export async function sdkHeaders(
  connection: Connection,
  load: (options: { apiKey: string; baseURL: string; logLevel: "off" }) => Promise<Sdk>,
): Promise<RequestHeaders> {
  const identity = identityOf(connection);
  let headers = known.get(identity);
  if (headers) return headers;
  const sdk = await load({ apiKey: connection.apiKey, baseURL: connection.baseURL, logLevel: "off" });
  headers = Object.fromEntries((await sdk.buildRequest({ method: "get", path: "/" })).req.headers);
  known.set(identity, headers);
  return headers;
}

/** For another thread to adopt, which then has no need to load an SDK's client, or Node's `fetch` for its `Headers`. */
export function knownHeaders(connections: Connections): KnownHeaders {
  const identities = Object.values(connections).map(identityOf);
  return [...known].filter(([identity]) => identities.includes(identity));
}

export function adoptHeaders(given: KnownHeaders): void {
  for (const [identity, headers] of given) known.set(identity, headers);
}
