import type { ClientRequest } from "node:http";
import type { Bytes } from "../../transcript/bytes.js";

const CHUNK_BYTES = 256 * 1024;

/** A socket mostly takes a chunk at once, so one buffer serves nearly every request of a thread. */
let spare: Buffer | undefined;

function borrow(wanted: number): Buffer {
  if (!spare || spare.length < wanted) return Buffer.allocUnsafeSlow(wanted);
  const buffer = spare;
  spare = undefined;
  return buffer;
}

function giveBack(buffer: Buffer): void {
  if (!spare || spare.length < buffer.length) spare = buffer;
}

/** Writes a body and ends the request. One chunk at a time is in memory, and only until the socket has taken it. */
export function upload(
  request: ClientRequest,
  body: readonly Bytes[],
  bytes: number,
  onUnreadable: (error: unknown) => void,
): void {
  let unsent = bytes;
  let index = 0;
  let offset = 0;

  function fill(chunk: Buffer): void {
    for (let filled = 0; filled < chunk.length; ) {
      const piece = body[index] as Bytes;
      const copied = piece.copy(chunk, filled, offset);
      filled += copied;
      offset += copied;
      if (offset < piece.length) continue;
      index++;
      offset = 0;
    }
  }

  function writeChunk(): void {
    if (request.destroyed) return;
    const length = Math.min(unsent, CHUNK_BYTES);
    const buffer = borrow(length);
    const chunk = buffer.subarray(0, length);
    try {
      fill(chunk);
    } catch (error) {
      return onUnreadable(error);
    }
    unsent -= length;
    if (unsent === 0) request.end(chunk, () => giveBack(buffer));
    else {
      request.write(chunk, () => {
        giveBack(buffer);
        setImmediate(writeChunk);
      });
    }
  }

  // A write that is done calls back before the next immediate, so requests that start together share the buffer too.
  request.once("socket", () => setImmediate(writeChunk));
}
