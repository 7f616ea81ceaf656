import { setTimeout as sleep } from "node:timers/promises";
import {
  isJSONRPCRequest,
  type JSONRPCMessage,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { MAX_MESSAGE_BYTES } from "./limits.js";

const FAREWELL_MS = 1000;

export function httpTransport(type: "http" | "sse", url: string, headers: Record<string, string>): Transport {
  if (!URL.canParse(url)) throw new Error("its url is not valid");
  const options = { requestInit: { headers }, fetch: cappedFetch };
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

/** Fails a body, or one event of a stream, that is too large to hold. */
async function cappedFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  if (!response.body) return response;
  const isStream = response.ok && response.headers.get("content-type")?.startsWith("text/event-stream");
  let size = 0;
  const cap = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller): void {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      const endsEvent = isStream && (bytes.includes("\n\n") || bytes.includes("\n\r\n"));
      size = endsEvent ? 0 : size + bytes.length;
      if (size > MAX_MESSAGE_BYTES) throw new Error(`it sent a message of over ${MAX_MESSAGE_BYTES} bytes`);
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(cap), response);
}
