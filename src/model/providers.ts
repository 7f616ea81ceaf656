import { getOrAdd } from "../base/lists.js";
import { assumedInfo, type ListedFacts, type Listing, type ModelInfo } from "./catalog.js";
import type { ModelClient } from "./client.js";
import { identityOf } from "./http/headers.js";
import { openSocketPool } from "./http/sockets.js";
import type { Connection, Provider, Transport } from "./provider.js";
import { anthropic } from "./providers/anthropic.js";
import { bedrock } from "./providers/bedrock.js";
import { isOn } from "./providers/cloud.js";
import { custom } from "./providers/custom.js";
import { deepseek } from "./providers/deepseek.js";
import { foundry } from "./providers/foundry.js";
import { google } from "./providers/google.js";
import { mistral } from "./providers/mistral.js";
import { ollama } from "./providers/ollama.js";
import { openai } from "./providers/openai.js";
import { openrouter } from "./providers/openrouter.js";
import { vertex } from "./providers/vertex.js";

export const PROVIDERS: readonly Provider[] = [
  anthropic,
  openai,
  google,
  deepseek,
  mistral,
  openrouter,
  ollama,
  bedrock,
  vertex,
  foundry,
  custom,
];
/** It serves every model whose name begins with no other's. */
export const DEFAULT_PROVIDER = anthropic;

const BY_PREFIX = new Map(
  PROVIDERS.flatMap((provider) =>
    [provider.name, ...(provider.otherPrefixes ?? [])].map((prefix) => [`${prefix}/`, provider]),
  ),
);

/** The provider that a model's name says. */
export function providerNamedIn(model: string): Provider | undefined {
  return BY_PREFIX.get(model.slice(0, model.indexOf("/") + 1));
}

export function providerOf(model: string): Provider {
  return providerNamedIn(model) ?? DEFAULT_PROVIDER;
}

/** The cloud to which Claude Code's variables send Claude's models, if they do. */
export function chosenCloud(): Provider | undefined {
  return PROVIDERS.find(({ switchVariable }) => switchVariable && isOn(switchVariable));
}

async function list(listing: Listing): Promise<ListedFacts> {
  return (await import("./price-list.js")).listedFacts(listing);
}

/** What is known of a model before its server is asked. */
export async function knownInfo(model: string, connection: Connection): Promise<ModelInfo> {
  const assumed = assumedInfo(model);
  const { window = assumed.window, price } = await providerOf(model).factsOf(model, connection, list);
  return { ...assumed, window, price };
}

const clients = new Map<string, Promise<ModelClient>>();

export async function transportFor(connection: Connection): Promise<Transport> {
  const provider = providerOf(`${connection.provider}/`);
  const sockets = await openSocketPool(connection);
  const bearer = { authorization: `Bearer ${connection.apiKey}` };
  const authorize: Transport["authorize"] = async (request) => provider.authorize?.(connection, request) ?? bearer;
  return { connection, sockets, authorize };
}

async function open(connection: Connection): Promise<ModelClient> {
  return providerOf(`${connection.provider}/`).open(await transportFor(connection));
}

/** One client for each address and key in a thread, so that all its agents share their sockets. */
export function clientFor(connection: Connection): Promise<ModelClient> {
  const identity = identityOf(connection);
  return getOrAdd(clients, identity, () => open(connection));
}
