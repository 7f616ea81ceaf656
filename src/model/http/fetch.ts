import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Transport } from "../provider.js";

/**
 * A `fetch` for an SDK, with the transport's sockets, proxy and headers. Whatever address it is given, it asks for the
 * part from `root` on at the transport's own, so that a URL in a response cannot lead the key elsewhere. A body must be
 * a stream, with its length in the headers.
 */
export function fetchThrough(transport: Transport, root: string): typeof fetch {
  return async (input, { method: verb = "GET", body, headers: given, signal } = {}) => {
    const { pathname, search } = new URL(input instanceof Request ? input.url : input);
    const [method, path] = [verb.toUpperCase(), pathname.slice(pathname.lastIndexOf(root)) + search];
    const asked = new Map(given as Iterable<[string, string]>);
    const headers = {
      ...(await transport.authorize({ method, path, body: [] })),
      accept: asked.get("accept") ?? "application/json",
      ...(body && { "content-type": "application/json" }),
    };
    signal?.throwIfAborted();
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const start = transport.sockets.prepare(method, path, headers);
      const request = start(Number(asked.get("content-length") ?? 0), resolve).on("error", reject);
      signal?.addEventListener("abort", () => request.destroy(signal.reason as Error), { once: true });
      if (body) pipeline(body as AsyncIterable<Uint8Array>, request).catch(reject);
      else request.end();
    });
    const fields = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
    return new Response(Readable.toWeb(response) as ReadableStream, { status: response.statusCode, headers: fields });
  };
}
