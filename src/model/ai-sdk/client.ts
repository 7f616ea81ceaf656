// The library builds the request and reads the stream. Brood's own transport carries both, with its limits and its faults.
import type { LanguageModelV3, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { messageOf } from "../../base/errors.js";
import type { ModelClient, ModelRequest } from "../client.js";
import { type RequestRules, sendFitted } from "../fit.js";
import { ApiError } from "../http/api-error.js";
import type { Endpoint, OpenResponse } from "../http/endpoint.js";
import { EventJoiner, type EventShapes } from "./events.js";
import { streamError, streamReply } from "./reply.js";

/** One of the AI SDK's providers, and what brood must know of its protocol. */
export interface SdkAdapter extends EventShapes {
  rules: RequestRules;
  model(name: string, settings: { baseURL: string; apiKey: string; fetch: typeof fetch }): LanguageModelV3;
  options(request: ModelRequest): SharedV3ProviderOptions;
}

/** The library makes its address and key into a request, of which only the path and the body are used. */
const PLACEHOLDERS = { baseURL: "http://provider.invalid", apiKey: "unused" };

/** A stream that breaks simply ends. The library then finishes a reply that had arrived whole, which is paid for. */
function bodyOf(response: OpenResponse, adapter: SdkAdapter, isWatched: boolean): ReadableStream<Uint8Array> {
  const events = new EventJoiner(adapter);
  let isWanted = true;
  return new ReadableStream({
    start(controller) {
      const passOn = (all: boolean): void => {
        const text = events.take(all);
        if (text && isWanted) controller.enqueue(Buffer.from(text));
      };
      const onText = (text: string): boolean => {
        const hasProgressed = events.feed(text);
        passOn(isWatched);
        return hasProgressed;
      };
      const close = (): void => {
        passOn(true);
        if (isWanted) controller.close();
      };
      response.read(onText, () => (events.hasEnded ? "ending" : "open")).then(close, close);
    },
    cancel: () => void (isWanted = false),
  });
}

export function sendThroughSdk(
  endpoint: Endpoint,
  adapter: SdkAdapter,
  nameOf: (model: string) => string,
): ModelClient["send"] {
  const send: ModelClient["send"] = (request, watcher) =>
    endpoint.converse(watcher, async (post) => {
      let stage = "building" as "building" | "sending" | "streaming";
      let refusal: unknown;
      const fetch = async (url: unknown, init?: RequestInit): Promise<Response> => {
        // A library may want to continue a reply with a second request, for which there is no permit.
        if (stage !== "building") return new Response("");
        stage = "sending";
        const path = String(url).slice(PLACEHOLDERS.baseURL.length);
        const response = await post(path, [Buffer.from(init?.body as string)]).catch((error: unknown) => {
          throw (refusal = error);
        });
        stage = "streaming";
        response.begin();
        return new Response(bodyOf(response, adapter, watcher.onDelta !== undefined));
      };
      try {
        const model = adapter.model(nameOf(request.model.id), { ...PLACEHOLDERS, fetch });
        return await streamReply(model, request, { providerOptions: adapter.options(request) }, watcher);
      } catch (error) {
        if (stage === "building")
          return {
            fault: "invalid",
            message: `The request could not be built: ${messageOf(error)}`,
            maybeBilled: false,
          };
        throw refusal ?? (error instanceof ApiError ? error : streamError(error));
      }
    });
  return (request, watcher) => sendFitted(adapter.rules, send, request, watcher);
}
