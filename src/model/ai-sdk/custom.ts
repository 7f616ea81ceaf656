import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3Content } from "@ai-sdk/provider";
import { messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/records.js";
import { oneLine } from "../../base/text.js";
import { parseJson } from "../../transcript/jsonl.js";
import type { ModelClient, ModelRequest, Reply, RequestWatcher } from "../client.js";
import { classify, type Fault, incomplete } from "../faults.js";
import { SHORT_IDS, sendFitted } from "../fit.js";
import { ApiError } from "../http/api-error.js";
import { StallWatch } from "../http/stall-watch.js";
import { callOptionsOf } from "./prompt.js";
import { callOf, replyOf } from "./reply.js";

type Passage = Extract<LanguageModelV3Content, { type: "text" | "reasoning" }>;

/** Nothing if the stream ended before the reply was whole. */
async function streamReply(
  model: LanguageModelV3,
  request: ModelRequest,
  options: Partial<LanguageModelV3CallOptions>,
  watcher: Pick<RequestWatcher, "onDelta" | "onCall"> & { onPart(): void },
): Promise<Reply | undefined> {
  const { stream } = await model.doStream({ ...callOptionsOf(request, model.specificationVersion), ...options });
  const content: LanguageModelV3Content[] = [];
  const passages = new Map<string, Passage>();
  for await (const part of stream) {
    watcher.onPart();
    if (part.type === "error") {
      const { message = part.error, statusCode, code } = isRecord(part.error) ? part.error : {};
      throw new ApiError({ message, type: code, code: statusCode });
    }
    // The libraries finish a stream that merely closed, with no reason.
    if (part.type === "finish")
      return part.finishReason.unified === "other" && !part.finishReason.raw
        ? undefined
        : replyOf({ ...part, content }, request);
    if (part.type === "tool-call" && !part.providerExecuted) {
      content.push(part);
      watcher.onCall?.(callOf(part.toolCallId, part.toolName, part.input));
    }
    const type = /^(text|reasoning)-(start|delta|end)$/.exec(part.type)?.[1] as Passage["type"] | undefined;
    if (!type) continue;
    const { id, delta = "", providerMetadata } = part as Partial<Extract<typeof part, { type: "text-delta" }>>;
    const passage: Passage = passages.get(`${type} ${id}`) ?? { type, text: "" };
    if (!passages.has(`${type} ${id}`)) content.push(passage);
    passages.set(`${type} ${id}`, passage);
    passage.text += delta;
    passage.providerMetadata = providerMetadata ?? passage.providerMetadata;
    if (delta) watcher.onDelta?.(type === "text" ? "text" : "thinking", delta);
  }
  return undefined;
}

function faultOf(error: unknown, hasBegun: boolean): Fault {
  const { name, statusCode, responseBody, responseHeaders } = isRecord(error) ? error : ({} as Record<string, unknown>);
  const message = oneLine(messageOf(error), 600);
  if (error instanceof ApiError) return classify({ ...error.report, message });
  if (typeof statusCode === "number" && statusCode >= 300) {
    const headers = (responseHeaders ?? {}) as Record<string, string>;
    const { report } = new ApiError(parseJson(String(responseBody)), statusCode, (header) => headers[header]);
    return classify({ ...report, message });
  }
  if (name === "AI_LoadAPIKeyError") return { fault: "bad_key", message, maybeBilled: false };
  const wasSent = hasBegun || name === "AI_APICallError" || name === "TypeError";
  return { fault: wasSent ? "connection" : "invalid", message, maybeBilled: wasSent };
}

/** A model that the user's own code made, which does its own sending. */
export function sendToCustom(model: LanguageModelV3): ModelClient["send"] {
  const send: ModelClient["send"] = async (request, watcher) => {
    const stop = new AbortController();
    let hasBegun = false;
    let breakOff: (fault: Fault) => void = () => undefined;
    // Such a model may not heed a signal.
    const brokenOff = new Promise<Fault>((resolve) => (breakOff = resolve));
    const watch = new StallWatch(
      watcher.stallMs,
      (message) => breakOff({ fault: "stall", message, maybeBilled: true }),
      watcher.patience,
    );
    const onAbort = (): void => breakOff({ fault: "aborted", message: "The request was stopped.", maybeBilled: true });
    const onPart = (): void => {
      stop.signal.throwIfAborted();
      watch.heard(true);
      if (!hasBegun) watcher.onStart([]);
      hasBegun = true;
    };
    watcher.signal.addEventListener("abort", onAbort);
    if (watcher.signal.aborted) onAbort();
    // Version 3 has no common option for effort, and ignores this one.
    const options = { abortSignal: stop.signal, reasoning: request.conversational ? request.effort : undefined };
    const reply = streamReply(model, request, options, { ...watcher, onPart }).then(
      (whole) => whole ?? incomplete("The stream ended before the reply was whole."),
      (error: unknown) => faultOf(error, hasBegun),
    );
    const result = await Promise.race([reply, brokenOff]);
    watch.stop();
    watcher.signal.removeEventListener("abort", onAbort);
    stop.abort();
    return result;
  };
  // Nothing is known of its provider, so it gets the strictest rules of any.
  return (request, watcher) => sendFitted(SHORT_IDS, send, request, watcher);
}
