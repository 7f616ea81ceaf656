import type { ModelClient } from "./client.js";
import { identityOf } from "./http/headers.js";
import { openSocketPool } from "./http/sockets.js";
import type { Connection, Provider, Transport } from "./provider.js";
import { anthropic } from "./providers/anthropic.js";
import { openai } from "./providers/openai.js";

export const PROVIDERS: readonly Provider[] = [anthropic, openai];
/** It serves every model whose name begins with no other's. */
export const DEFAULT_PROVIDER = anthropic;

export function providerOf(model: string): Provider {
  return PROVIDERS.find(({ name }) => model.startsWith(`${name}/`)) ?? DEFAULT_PROVIDER;
}

const clients = new Map<string, Promise<ModelClient>>();

export async function transportFor(connection: Connection): Promise<Transport> {
  const provider = providerOf(`${connection.provider}/`);
  const sockets = await openSocketPool(connection);
  return { connection, sockets, authorize: (request) => provider.authorize(connection, request) };
}

async function open(connection: Connection): Promise<ModelClient> {
  return providerOf(`${connection.provider}/`).open(await transportFor(connection));
}

/** One client for each address and key in a thread, so that all its agents share their sockets. */
export function clientFor(connection: Connection): Promise<ModelClient> {
  const identity = identityOf(connection);
  const client = clients.get(identity) ?? open(connection);
  clients.set(identity, client);
  return client;
}
