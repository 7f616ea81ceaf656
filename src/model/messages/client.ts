import * as z from "zod";
import { servedModel } from "../served-models.js";
import { batchParams } from "./batch-params.js";
import { requestBody } from "./request.js";
import { ReplyAssembler } from "./stream.js";
import { assumedInfo } from "../catalog.js";
import type { ModelClient } from "../client.js";
import type { Transport } from "../provider.js";
import { Endpoint } from "../http/endpoint.js";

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

export function messagesClient(transport: Transport): ModelClient {
  const endpoint = new Endpoint(transport);
  return {
    send: (request, watcher) =>
      endpoint.stream(
        "/v1/messages",
        requestBody(request, { model: request.model.id, stream: true }),
        watcher,
        (onStart) => new ReplyAssembler(watcher, onStart),
      ),

    batchParams: (request, marks) => batchParams(request, marks, request.model.id),

    async lookUp(model, signal) {
      const found = await endpoint.lookUp(`/v1/models/${encodeURIComponent(model)}`, signal);
      if ("fault" in found) return found;
      const assumed = assumedInfo(model);
      const { max_input_tokens, max_tokens, capabilities } = modelSchema.safeParse(found.answer).data ?? {};
      // It may be a server of the user's own, which lists its models in OpenAI's way.
      const served = max_input_tokens ? undefined : await servedModel(endpoint, model, signal, "/v1");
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
