import { isUtf8 } from "node:buffer";
import type { IncomingMessage } from "node:http";
import { invalid, Refusal } from "./refusal.js";

const MAX_BODY_BYTES = 32 * 1024 * 1024;

/** The whole body, or undefined for one over the limit. That is drained, so that the client can read the 413. */
export function readBody(
  request: IncomingMessage,
  onEnd: (bytes: Buffer | undefined) => void,
  maxBytes = MAX_BODY_BYTES,
): void {
  const chunks: Buffer[] = [];
  let size = 0;
  request.on("data", (chunk: Buffer) => {
    size += chunk.length;
    if (size <= maxBytes) chunks.push(chunk);
  });
  request.on("end", () => {
    // Emptied, because the listeners live for as long as the reply streams.
    const received = chunks.splice(0);
    onEnd(size > maxBytes ? undefined : Buffer.concat(received, size));
  });
}

export function parseBody(bytes: Buffer | undefined): unknown {
  if (!bytes) throw new Refusal({ status: 413, message: "Request exceeds the maximum size of 32 MB" });
  if (!isUtf8(bytes)) throw invalid("The request body is not valid JSON: invalid UTF-8");
  try {
    const json: unknown = JSON.parse(bytes.toString());
    if (hasLoneSurrogate(json)) throw new Error("no low surrogate in string");
    return json;
  } catch (error) {
    throw invalid(`The request body is not valid JSON: ${error instanceof Error ? error.message : String(error)}`);
  }
}

function hasLoneSurrogate(value: unknown): boolean {
  if (typeof value === "string") return !value.isWellFormed();
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value)) return value.some(hasLoneSurrogate);
  for (const key in value) if (!key.isWellFormed() || hasLoneSurrogate(Reflect.get(value, key))) return true;
  return false;
}
