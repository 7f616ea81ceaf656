import { setTimeout as sleep } from "node:timers/promises";
import {
  type AuthProvider,
  isJSONRPCRequest,
  type JSONRPCMessage,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import type { RemoteServerConfig } from "../../config/mcp-servers.js";
import { cappedFetch } from "./capped-fetch.js";

const FAREWELL_MS = 1000;

export function httpTransport(
  { type, url, headers }: RemoteServerConfig,
  authProvider: AuthProvider | undefined,
): Transport {
  if (!URL.canParse(url)) throw new Error("its url is not valid");
  const options = { requestInit: { headers }, fetch: cappedFetch, authProvider };
  if (type === "http") return new StreamableTransport(new URL(url), options);

  const transport = new SSEClientTransport(new URL(url), options);
  // The session dies with its stream. Left alone, the stream would reopen as a session that was never initialised.
  transport.onerror = (error) => {
    if (error instanceof SseError) setImmediate(() => void transport.close());
  };
  return transport;
}

/** Fails a request whose stream ends with no answer. The client alone would wait until the call's timeout. */
class StreamableTransport extends StreamableHTTPClientTransport {
  readonly #awaitingAnswer = new Map<unknown, () => void>();

  // The client keeps this handler, and calls it before its own.
  override onmessage = (message: JSONRPCMessage): void => {
    if (!("method" in message)) this.#awaitingAnswer.get(message.id)?.();
  };

  override send(message: JSONRPCMessage | JSONRPCMessage[], options?: TransportSendOptions): Promise<void> {
    if (Array.isArray(message) || !isJSONRPCRequest(message)) return super.send(message, options);
    return new Promise<void>((resolve, reject) => {
      this.#awaitingAnswer.set(message.id, resolve);
      const onRequestStreamEnd = (): void => reject(new Error("the connection ended before the answer"));
      super.send(message, { ...options, onRequestStreamEnd }).catch(reject);
    }).finally(() => this.#awaitingAnswer.delete(message.id));
  }

  override async close(): Promise<void> {
    await Promise.race([this.terminateSession().catch(() => {}), sleep(FAREWELL_MS, undefined, { ref: false })]);
    await super.close();
  }
}
