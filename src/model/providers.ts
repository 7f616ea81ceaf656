import { anthropicProvider } from "./anthropic.js";
import { identityOf } from "./headers.js";
import type { Connection, Provider } from "./provider.js";
import { openRoute } from "./route.js";

const byAddress = new Map<string, Promise<Provider>>();
const byConnection = new WeakMap<Connection, Promise<Provider>>();

async function open(connection: Connection): Promise<Provider> {
  const make = connection.provider === "openai" ? (await import("./openai.js")).openaiProvider : anthropicProvider;
  return make(connection, await openRoute(connection));
}

/** One provider for each address and key in a thread, so that all its agents share their sockets. */
export function providerFor(connection: Connection): Promise<Provider> {
  let provider = byConnection.get(connection);
  if (provider) return provider;
  const key = identityOf(connection);
  provider = byAddress.get(key) ?? open(connection);
  byAddress.set(key, provider);
  byConnection.set(connection, provider);
  return provider;
}
