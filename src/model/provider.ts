import type { Bytes } from "../transcript/bytes.js";
import type { BatchClient } from "./batches.js";
import type { ListedFacts, Listing } from "./catalog.js";
import type { ModelClient } from "./client.js";
import type { SocketPool } from "./http/sockets.js";

export type Credentials = { apiKey?: string; baseURL?: string };

/** Where requests go, and with what key. Plain data, so that it crosses threads. It is never saved. */
export interface Connection extends Required<Credentials> {
  provider: string;
  proxyURL: string | undefined;
  /** What else its provider needs, such as a region. */
  settings?: Record<string, string>;
  /** Credentials beside the key, which are kept from agents as the key is. */
  secrets?: Record<string, string>;
}
/** By the name of their provider. */
export type Connections = Record<string, Connection>;

export type RequestHeaders = Record<string, string>;
export type OutgoingRequest = { method: string; path: string; body: readonly Bytes[] };

/** A thread's open way to one address. */
export interface Transport {
  connection: Connection;
  sockets: SocketPool;
  authorize(request: OutgoingRequest): Promise<RequestHeaders>;
}

/** Stands for the key of a provider that needs none, or that has credentials of another kind. */
export const NO_KEY = "none";

/** All that the rest of brood knows of a provider. */
export interface Provider {
  /** A model named `NAME/ID` goes to it. */
  name: string;
  otherPrefixes?: readonly string[];
  keyVariable: string;
  addressVariable: string;
  /** Claude Code's variable that sends Claude's models here. */
  switchVariable?: string;
  /** What a user can write as one of its models, if there is more to say than `NAME/ID`. */
  modelChoices?: string;
  /** Its cache is written where a request marks it, and lapses unless renewed. */
  marksCache?: boolean;
  searchesWeb?: boolean;
  /** It takes requests in batches, for that share of the price. Its `ModelClient` then has `batchParams`. */
  batches?: { priceShare: number; open(transport: Transport): Promise<BatchClient> };
  /** An effort is sent only to a model that is known to take one. Other providers are sent it, and have the say. */
  screensEffort?: boolean;
  /** Its models are objects of the user's program, which no other thread or machine can reach. */
  staysOnMainThread?: boolean;
  /** Where requests go if no address is given. Throws a `UsageError` if that takes a setting which is missing. */
  usualAddress(): string;
  /** An address as its paths need it, from one as people write it. */
  baseOf?(address: string): string;
  /** The key for that address, if it is not simply what `keyVariable` holds. */
  keyFor?(baseURL: string): string | undefined;
  /** The rest of a connection. Throws a `UsageError` for what is missing. */
  extrasFor?(apiKey: string): Pick<Connection, "settings" | "secrets">;
  /** What is known of a model without asking its server. `list` looks it up in the price list. */
  factsOf(
    model: string,
    connection: Connection,
    list: (listing: Listing) => Promise<ListedFacts>,
  ): Promise<ListedFacts>;
  /** Asked for each request, so that it can be signed, or carry a token that expires. The default is the key as a bearer. */
  authorize?(connection: Connection, request: OutgoingRequest): Promise<RequestHeaders>;
  open(transport: Transport): Promise<ModelClient>;
}
