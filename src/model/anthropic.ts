import { APIError } from "@anthropic-ai/sdk/core/error";
import * as z from "zod";
import { requestBody } from "./anthropic-request.js";
import { ReplyAssembler } from "./anthropic-stream.js";
import { assumedInfo } from "./catalog.js";
import type { ErrorReport } from "./faults.js";
import type { Connection, Provider } from "./provider.js";
import type { Route } from "./route.js";
import { Endpoint, type Refusal } from "./transport.js";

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

function errorOf({ status, body, text, headers, request }: Refusal): APIError {
  return APIError.generate(status, body, text, headers, { request });
}

function reportOf(error: unknown): ErrorReport | undefined {
  if (!(error instanceof APIError)) return undefined;
  const { status, type, errorCode: code, apiMessage, headers } = error as APIError;
  const message = apiMessage ?? error.message.replace(/^\d+ /, "");
  return { status, type, code, message, header: (name) => headers?.get(name) };
}

export function anthropicProvider(connection: Connection, route: Route): Provider {
  const endpoint = new Endpoint({ streamPath: "/v1/messages", errorOf, reportOf }, connection, route);
  return {
    send: (request, watcher) =>
      endpoint.stream(requestBody(request), watcher, (onStart) => new ReplyAssembler(watcher, onStart)),

    async lookUp(model, signal) {
      const found = await endpoint.lookUp(`/v1/models/${encodeURIComponent(model)}`, signal);
      if ("fault" in found) return found;
      const assumed = assumedInfo(model);
      const { max_input_tokens, max_tokens, capabilities } = modelSchema.safeParse(found.answer).data ?? {};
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
