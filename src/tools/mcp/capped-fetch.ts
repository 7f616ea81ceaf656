import { MAX_MESSAGE_BYTES } from "./limits.js";

const EXCHANGE_MS = 30_000;

/** Fails a body, or one event of a stream, that is too large to hold. */
export async function cappedFetch(url: string | URL, init?: RequestInit): Promise<Response> {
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

/** For the short exchanges of a login. */
export function timedFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  return cappedFetch(url, { ...init, signal: AbortSignal.timeout(EXCHANGE_MS) });
}
