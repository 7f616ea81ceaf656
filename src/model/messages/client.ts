import * as z from "zod";
import { servedModel } from "../served-models.js";
import { withEstimates } from "../usage.js";
import { batchParams } from "./batch-params.js";
import { requestBody } from "./request.js";
import { ReplyAssembler } from "./stream.js";
import { assumedInfo } from "../catalog.js";
import type { ModelClient } from "../client.js";
import type { Transport } from "../provider.js";
import { fitRequest, type RequestRules, sendFitted } from "../fit.js";
import { type Assembler, Endpoint } from "../http/endpoint.js";

const supportSchema = z.object({ supported: z.boolean() }).nullish();
const modelSchema = z.object({
  max_input_tokens: z.number().positive().nullish(),
  max_tokens: z.number().positive().nullish(),
  capabilities: z
    .object({
      effort: supportSchema,
      thinking: z.object({ types: z.object({ adaptive: supportSchema }).nullish() }).nullish(),
    })
    .nullish(),
});

const RULES: RequestRules = { toolName: /^[\w-]{1,128}$/, callId: /^[\w-]+$/, maxTools: Number.POSITIVE_INFINITY };

/** What differs between the places that serve the Messages API. */
export interface MessagesHost {
  /** Where a model's requests go, and the fields of their bodies that name it and ask for a stream. */
  route(model: string): { path: string; fields: object };
  /** For a stream that is framed in another way than as server-sent events. */
  unwrap?(assembler: ReplyAssembler): Assembler;
}

export function sendMessages(endpoint: Endpoint, host: MessagesHost): ModelClient["send"] {
  const send: ModelClient["send"] = async (request, watcher) => {
    const { path, fields } = host.route(request.model.id);
    const result = await endpoint.stream(path, requestBody(request, fields), watcher, (onStart) => {
      const assembler = new ReplyAssembler(watcher, onStart);
      return host.unwrap?.(assembler) ?? assembler;
    });
    return "fault" in result ? result : withEstimates(result, request);
  };
  return (request, watcher) => sendFitted(RULES, send, request, watcher);
}

/** Anthropic's own API, and the gateways and local servers that copy it. */
export function messagesClient(transport: Transport, nameOf: (model: string) => string): ModelClient {
  const endpoint = new Endpoint(transport);
  return {
    send: sendMessages(endpoint, {
      route: (model) => ({ path: "/v1/messages", fields: { model: nameOf(model), stream: true } }),
    }),

    batchParams: (request, marks) => batchParams(fitRequest(request, RULES), marks, nameOf(request.model.id)),

    async lookUp(model, signal, assumed = assumedInfo(model)) {
      const found = await endpoint.lookUp(`/v1/models/${encodeURIComponent(nameOf(model))}`, signal);
      if ("fault" in found) return found;
      const { max_input_tokens, max_tokens, capabilities } = modelSchema.safeParse(found.answer).data ?? {};
      // It may be a server of the user's own, which lists its models in OpenAI's way.
      const served = max_input_tokens ? undefined : await servedModel(endpoint, nameOf(model), signal, "/v1");
      if (served && !("fault" in served) && (served.window || served.server))
        return { ...assumed, adaptiveThinking: false, takesEffort: false, ...served };
      return {
        ...assumed,
        window: max_input_tokens ?? assumed.window,
        maxOutputTokens: max_tokens ?? assumed.maxOutputTokens,
        adaptiveThinking: capabilities?.thinking?.types?.adaptive?.supported ?? assumed.adaptiveThinking,
        takesEffort: capabilities?.effort?.supported ?? assumed.takesEffort,
      };
    },
  };
}
