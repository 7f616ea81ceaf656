// Bedrock wraps each event in a binary frame: its length, its headers' length, a checksum, headers, JSON, a checksum.
import { parseJson } from "../../transcript/jsonl.js";
import { ApiError } from "../http/api-error.js";
import type { Assembler } from "../http/endpoint.js";
import type { ReplyAssembler } from "./stream.js";

const PRELUDE_BYTES = 12;
const CHECKSUM_BYTES = 4;
const MAX_FRAME_BYTES = 32 * 1024 * 1024;
const STATUSES: [RegExp, number][] = [
  [/throttling/i, 429],
  [/validation/i, 400],
];

function numberAt(bytes: string, at: number): number {
  return [0, 1, 2, 3].reduce((sum, index) => sum * 256 + bytes.charCodeAt(at + index), 0);
}

function eventIn(frame: string): string {
  const start = PRELUDE_BYTES + numberAt(frame, 4);
  const payload = frame.slice(start, -CHECKSUM_BYTES);
  const encoded = /"bytes": ?"([^"]*)"/.exec(payload)?.[1];
  if (encoded !== undefined) return Buffer.from(encoded, "base64").toString();
  const headers = frame.slice(PRELUDE_BYTES, start);
  const json = Buffer.from(payload, "latin1").toString();
  // Imitations of Bedrock leave an event bare.
  if (headers.includes(":event-type")) return json;
  const type = /[a-z]+Exception/i.exec(headers)?.[0] ?? "error";
  const said = parseJson(json) as { message?: string } | undefined;
  const code = STATUSES.find(([name]) => name.test(type))?.[1];
  throw new ApiError({ type, code, message: said?.message ?? "Bedrock ended the stream." });
}

export function unwrapFrames(assembler: ReplyAssembler): Assembler {
  let unread = "";
  return {
    encoding: "latin1",
    feed: (bytes) =>
      assembler.take((onEvent) => {
        for (unread += bytes; unread.length >= PRELUDE_BYTES; ) {
          const length = numberAt(unread, 0);
          if (length < PRELUDE_BYTES + CHECKSUM_BYTES || length > MAX_FRAME_BYTES)
            throw new Error("It is no stream of Bedrock's: is the address right?");
          if (unread.length < length) return;
          onEvent(eventIn(unread.slice(0, length)));
          unread = unread.slice(length);
        }
      }),
    get readState() {
      return assembler.readState;
    },
    finish: () => assembler.finish(),
    usageSoFar: () => assembler.usageSoFar(),
  };
}
