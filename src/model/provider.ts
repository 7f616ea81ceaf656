import type { Bytes } from "../transcript/bytes.js";
import type { BatchClient } from "./batches.js";
import type { ModelClient } from "./client.js";
import type { SocketPool } from "./http/sockets.js";

export type Credentials = { apiKey?: string; baseURL?: string };

/** Where requests go, and with what key. Plain data, so that it crosses threads. It is never saved. */
export interface Connection extends Required<Credentials> {
  provider: string;
  proxyURL: string | undefined;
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

/** All that the rest of brood knows of a provider. */
export interface Provider {
  /** A model named `NAME/ID` goes to it. */
  name: string;
  keyVariable: string;
  addressVariable: string;
  usualAddress: string;
  /** What a user can write as one of its models. */
  modelChoices: string;
  /** Its cache is written where a request marks it, and lapses unless renewed. */
  marksCache?: boolean;
  searchesWeb?: boolean;
  /** It takes requests in batches, for that share of the price. Its `ModelClient` then has `batchParams`. */
  batches?: { priceShare: number; open(transport: Transport): Promise<BatchClient> };
  /** An address as its paths need it, from one as people write it. */
  baseOf(address: string): string;
  /** The key that the environment holds for that address. */
  keyFor(baseURL: string): string | undefined;
  /** Asked for each request, so that it can be signed, or carry a token that expires. */
  authorize(connection: Connection, request: OutgoingRequest): Promise<RequestHeaders>;
  open(transport: Transport): Promise<ModelClient>;
}
