import { isUtf8 } from "node:buffer";
import type { IncomingMessage } from "node:http";
import { invalid, Refusal } from "./refusal.js";

const MAX_BODY_BYTES = 32 * 1024 * 1024;
const SURROGATE_ESCAPE = /\\u[dD][89a-fA-F]/;

/** The whole body, or undefined for one over the limit. That is drained, so that the client can read the 413. */
export function readBody(request: IncomingMessage, onEnd: (bytes: Buffer | undefined) => void): void {
  const chunks: Buffer[] = [];
  let size = 0;
  request.on("data", (chunk: Buffer) => {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  });
  request.on("end", () => {
    // Emptied, because the listeners live for as long as the reply streams.
    const received = chunks.splice(0);
    onEnd(size > MAX_BODY_BYTES ? undefined : Buffer.concat(received, size));
  });
}

export function parseBody(bytes: Buffer | undefined): unknown {
  if (!bytes) throw new Refusal({ status: 413, message: "Request exceeds the maximum size of 32 MB" });
  if (!isUtf8(bytes)) throw invalid("The request body is not valid JSON: invalid UTF-8");
  const source = bytes.toString();
  try {
    // In valid UTF-8 a lone surrogate can only be an escape, so most bodies skip the slow reviver.
    return JSON.parse(source, SURROGATE_ESCAPE.test(source) ? rejectLoneSurrogates : undefined);
  } catch (error) {
    throw invalid(`The request body is not valid JSON: ${error instanceof Error ? error.message : String(error)}`);
  }
}

function rejectLoneSurrogates(key: string, value: unknown): unknown {
  if (!key.isWellFormed() || (typeof value === "string" && !value.isWellFormed())) {
    throw new Error("no low surrogate in string");
  }
  return value;
}
