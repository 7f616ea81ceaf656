import { BaseAnthropic } from "@anthropic-ai/sdk/client";
import { APIConnectionError, APIError, APIUserAbortError } from "@anthropic-ai/sdk/core/error";
import { Batches } from "@anthropic-ai/sdk/resources/messages/batches";
import * as z from "zod";
import { messageOf } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import type { Bytes } from "../../transcript/bytes.js";
import { type BatchClient, BatchError, type BatchRequest, type BatchResult, type BatchStatus } from "../batches.js";
import type { Reply } from "../client.js";
import { redactSecrets } from "../connection.js";
import { classify, type Fault } from "../faults.js";
import { ApiError } from "../http/api-error.js";
import { fetchThrough } from "../http/fetch.js";
import type { Transport } from "../provider.js";
import { ReplyAssembler } from "./stream.js";

const PATH = "/v1/messages/batches";
const CHUNK_BYTES = 256 * 1024;
/** Until a response begins. A batch must be uploaded in that time. */
const TIMEOUT_MS = { usual: 60_000, create: 1_800_000 };

const batchSchema = z.object({
  id: z.string().min(1),
  created_at: z.string(),
  processing_status: z.string(),
  request_counts: z.record(z.string(), z.number()),
  results_url: z.string().nullish(),
  archived_at: z.string().nullish(),
});

const messageSchema = z.looseObject({ content: z.array(z.looseObject({})), stop_reason: z.string() });
const lineSchema = z.object({
  custom_id: z.string(),
  result: z.object({ type: z.string(), message: messageSchema.optional(), error: z.unknown().optional() }),
});

function statusOf(answer: unknown): BatchStatus {
  const { id, created_at, processing_status, request_counts, results_url, archived_at } = batchSchema.parse(answer);
  return {
    id,
    createdAt: Date.parse(created_at),
    requests: Object.values(request_counts).reduce((sum, count) => sum + count, 0),
    stage: processing_status !== "ended" ? "working" : results_url && !archived_at ? "ended" : "gone",
  };
}

/** It is read as the stream that would have brought it, so that a reply is the same by either way. */
function replyOf({ content, stop_reason, stop_details, usage }: z.infer<typeof messageSchema>): Reply {
  const events = [
    { type: "message_start", message: { usage } },
    ...content.flatMap((block, index) => [
      { type: "content_block_start", index, content_block: block },
      ...(block.type === "tool_use"
        ? [
            {
              type: "content_block_delta",
              index,
              delta: { type: "input_json_delta", partial_json: JSON.stringify(block.input) },
            },
          ]
        : []),
    ]),
    { type: "message_delta", delta: { stop_reason, stop_details } },
    { type: "message_stop" },
  ];
  const assembler = new ReplyAssembler({ onDelta: undefined }, () => undefined);
  assembler.feed(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
  return assembler.finish() as Reply;
}

function piecesOf(requests: readonly BatchRequest[]): Bytes[] {
  const pieces = requests.flatMap(({ id, params }, index) => [
    Buffer.from(`${index === 0 ? '{"requests":[' : "},"}{"custom_id":${JSON.stringify(id)},"params":`),
    params,
  ]);
  return [...pieces, Buffer.from("}]}")];
}

async function* chunksOf(pieces: readonly Bytes[], onLast: () => void): AsyncGenerator<Buffer> {
  for (const piece of pieces) {
    if (piece === pieces.at(-1)) onLast();
    for (let offset = 0; offset < piece.length; ) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, piece.length - offset));
      offset += piece.copy(chunk, 0, offset);
      yield chunk;
    }
  }
}

/** Anthropic's Message Batches. */
export function messageBatches(transport: Transport): BatchClient {
  const { apiKey, baseURL } = transport.connection;
  const sdk = new BaseAnthropic({
    apiKey,
    baseURL,
    fetch: fetchThrough(transport, PATH),
    maxRetries: 0,
    timeout: TIMEOUT_MS.usual,
    logLevel: "off",
    openTelemetry: false,
  });
  const batches = new Batches(sdk);
  const safe = (message: string): string => oneLine(redactSecrets(message, transport.connection), 600);

  function refusalOf({ report }: ApiError): Fault {
    return { ...classify({ ...report, message: safe(report.message) }), maybeBilled: false };
  }

  /** `wasSent` if the provider may have acted on the call. */
  function failureOf(error: unknown, wasSent = false): BatchError {
    if (error instanceof APIError && typeof error.status === "number") {
      const headers = error.headers as Headers | undefined;
      return new BatchError(
        refusalOf(new ApiError(error.error ?? error.message, error.status, (name) => headers?.get(name))),
      );
    }
    const isCut = error instanceof APIConnectionError;
    const fault = error instanceof APIUserAbortError ? "aborted" : isCut ? "connection" : "incomplete";
    const what = isCut ? `The connection to ${transport.sockets.host} failed` : "The response could not be read";
    const message = `${what}: ${safe(messageOf((isCut && error.cause) || error))}`;
    return new BatchError({ fault, message, maybeBilled: wasSent });
  }

  function fail(error: unknown): never {
    throw failureOf(error);
  }

  function resultOf(line: unknown): BatchResult {
    const { custom_id: id, result } = lineSchema.parse(line);
    if (result.type === "succeeded") return { id, reply: replyOf(messageSchema.parse(result.message)) };
    const ending = { expired: "expired", canceled: "was cancelled" }[result.type];
    if (ending)
      return { id, fault: { fault: "server", message: `Its request in a batch ${ending}.`, maybeBilled: false } };
    const fault = refusalOf(new ApiError(result.error ?? result.type));
    return { id, fault: { ...fault, message: `Its request in a batch failed: ${fault.message}` } };
  }

  return {
    check: (signal) =>
      batches
        .list({ limit: 1 }, { signal })
        .then(({ data }) => void data.map(statusOf))
        .catch(fail),

    // The SDK's own `create` would hold every history in memory at once, and twice.
    async create(requests, signal) {
      const pieces = piecesOf(requests);
      const headers = { "content-length": String(pieces.reduce((sum, { length }) => sum + length, 0)) };
      let wasSent = false;
      const body = chunksOf(pieces, () => (wasSent = true));
      try {
        return statusOf(await sdk.post(PATH, { body, headers, signal, timeout: TIMEOUT_MS.create })).id;
      } catch (error) {
        throw failureOf(error, wasSent);
      }
    },

    status: (id, signal) => batches.retrieve(id, {}, { signal }).then(statusOf).catch(fail),

    cancel: (id, signal) => batches.cancel(id, {}, { signal }).then(() => undefined, fail),

    async *list(signal) {
      try {
        for await (const batch of batches.list({ limit: 100 }, { signal })) yield statusOf(batch);
      } catch (error) {
        fail(error);
      }
    },

    async *results(id, signal) {
      try {
        for await (const line of await batches.results(id, {}, { signal })) yield resultOf(line);
      } catch (error) {
        fail(error);
      }
    },
  };
}
