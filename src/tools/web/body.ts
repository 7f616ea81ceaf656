import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";
import zlib from "node:zlib";
import { codeOf } from "../../base/errors.js";

const MEGABYTE = 1024 * 1024;
const MAX_SENT_BYTES = 15 * MEGABYTE;
const MAX_UNPACKED_BYTES = 20 * MEGABYTE;

function tooLarge(mostBytes: number): Error {
  return new Error(`The page is larger than ${mostBytes / MEGABYTE} MB, which is the most that is read.`);
}

function unpackerOf(encoding: string, bytes: Buffer): typeof zlib.gunzip {
  if (encoding === "gzip" || encoding === "x-gzip") return zlib.gunzip;
  if (encoding === "br") return zlib.brotliDecompress;
  // Some servers leave out the header that `deflate` calls for.
  if (encoding === "deflate") return ((bytes[0] ?? 0) & 0x0f) === 8 ? zlib.inflate : zlib.inflateRaw;
  throw new Error(`The page has the content encoding ${encoding}, which cannot be read.`);
}

/** A response's bytes, decompressed off this thread. */
export async function readBody(response: IncomingMessage): Promise<Buffer> {
  if (Number(response.headers["content-length"]) > MAX_SENT_BYTES) throw tooLarge(MAX_SENT_BYTES);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_SENT_BYTES) throw tooLarge(MAX_SENT_BYTES);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const encoding = response.headers["content-encoding"]?.trim().toLowerCase() || "identity";
  if (encoding === "identity" || size === 0) return bytes;
  try {
    return await promisify(unpackerOf(encoding, bytes))(bytes, { maxOutputLength: MAX_UNPACKED_BYTES });
  } catch (error) {
    throw codeOf(error) === "ERR_BUFFER_TOO_LARGE" ? tooLarge(MAX_UNPACKED_BYTES) : error;
  }
}
