// The library builds the request and reads the reply. brood's own transport carries both, and gathers the stream into
// the body that a request with no stream would have got: the library's own streaming costs more than all the rest of a run.
import type { LanguageModelV3, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { createParser } from "eventsource-parser";
import { messageOf } from "../../base/errors.js";
import type { ModelClient, ModelRequest, RequestWatcher } from "../client.js";
import { type RequestRules, sendFitted } from "../fit.js";
import type { Endpoint, OpenResponse } from "../http/endpoint.js";
import { callOptionsOf } from "./prompt.js";
import { replyOf } from "./reply.js";

export interface Gatherer {
  /** Takes an event, and says whether it was more than a ping. An error in it is thrown as an `ApiError`. */
  add(event: object): boolean;
  /** The response's body, once its last event has come. */
  whole: object | undefined;
}

/** One of the AI SDK's providers, and what brood must know of its protocol. */
export interface SdkAdapter {
  rules: RequestRules;
  model(name: string, settings: { baseURL: string; apiKey: string; fetch: typeof fetch }): LanguageModelV3;
  options(request: ModelRequest): SharedV3ProviderOptions;
  /** The same request, for a stream. */
  streamed(path: string, body: string): [path: string, body: string[]];
  gather(watcher: Pick<RequestWatcher, "onDelta" | "onCall">): Gatherer;
}

/** The library makes its address and key into a request, of which only the path and the body are used. */
const PLACEHOLDERS = { baseURL: "http://provider.invalid", apiKey: "unused" };

async function readWhole(response: OpenResponse, gatherer: Gatherer): Promise<object | undefined> {
  let hasBegun = false;
  let hasProgressed = false;
  const parser = createParser({
    onEvent({ data }) {
      // Gateways keep a stream alive with data that is no event.
      if (!data.startsWith("{") || !gatherer.add(JSON.parse(data) as object)) return;
      if (!hasBegun) response.begin();
      hasBegun = hasProgressed = true;
    },
  });
  const feed = (text: string): boolean => {
    hasProgressed = false;
    parser.feed(text);
    return hasProgressed;
  };
  await response
    .read(feed, () => (gatherer.whole ? "ending" : "open"))
    .catch((error: unknown) => {
      // A reply that arrived whole is paid for, whatever then became of the connection.
      if (!gatherer.whole) throw error;
    });
  return gatherer.whole;
}

export function sendThroughSdk(
  endpoint: Endpoint,
  adapter: SdkAdapter,
  nameOf: (model: string) => string,
): ModelClient["send"] {
  const send: ModelClient["send"] = (request, watcher) =>
    endpoint.converse(watcher, async (post) => {
      let answer: Promise<object | undefined> | undefined;
      const fetch = async (url: unknown, init?: RequestInit): Promise<Response> => {
        if (answer) throw new Error("The library began a second request, which has no permit.");
        const [path, body] = adapter.streamed(String(url).slice(PLACEHOLDERS.baseURL.length), init?.body as string);
        const pieces = body.map((piece) => Buffer.from(piece));
        answer = post(path, pieces).then((response) => readWhole(response, adapter.gather(watcher)));
        return Response.json(await answer);
      };
      try {
        const model = adapter.model(nameOf(request.model.id), { ...PLACEHOLDERS, fetch });
        const options = {
          ...callOptionsOf(request, model.specificationVersion),
          providerOptions: adapter.options(request),
        };
        return replyOf(await model.doGenerate(options), request);
      } catch (error) {
        if (!answer)
          return {
            fault: "invalid",
            message: `The request could not be built: ${messageOf(error)}`,
            maybeBilled: false,
          };
        // What went wrong on the way comes first, as the library only wraps it.
        if (await answer) throw error;
        return undefined;
      }
    });
  return (request, watcher) => sendFitted(adapter.rules, send, request, watcher);
}
