import { OpenAIResponsesLanguageModel } from "@ai-sdk/openai/internal";
import { servedName } from "../catalog.js";
import type { ModelClient } from "../client.js";
import { COMMON_RULES } from "../fit.js";
import { Endpoint } from "../http/endpoint.js";
import { Dialects, type Lesson } from "../lessons.js";
import type { Transport } from "../provider.js";
import { type SdkAdapter, sendThroughSdk } from "./client.js";
import { ResponseGatherer } from "./responses-stream.js";

type ResponsesDialect = Record<"reasons" | "summarises", boolean>;

const RULES = { ...COMMON_RULES, callId: /^[\w-]{1,64}$/ };
const LESSONS: readonly Lesson<ResponsesDialect>[] = [
  [/verified to generate reasoning summaries/i, () => ({ summarises: false })],
  [/encrypted content is not supported|unsupported parameter: .reasoning/i, () => ({ reasons: false })],
];

function adapterFor({ reasons, summarises }: ResponsesDialect): SdkAdapter {
  return {
    rules: RULES,
    model: (name, { baseURL, fetch }) =>
      new OpenAIResponsesLanguageModel(name, {
        provider: "openai.responses",
        url: ({ path }) => baseURL + path,
        headers: () => ({}),
        fetch,
        // llama.cpp and some of Azure's hosts need it, and `createOpenAI` cannot set it.
        explicitMessageItemType: true,
      }),
    // With nothing stored at OpenAI, reasoning comes back encrypted, and the transcript stays the whole state.
    options: ({ effort, conversational }) => ({
      openai: {
        store: false,
        forceReasoning: reasons,
        ...(reasons && effort && { reasoningEffort: effort }),
        ...(reasons && summarises && conversational && { reasoningSummary: "auto" }),
      },
    }),
    streamed: (path, body) => [path, [body.slice(0, -1), ',"stream":true}']],
    gather: (watcher) => new ResponseGatherer(watcher),
  };
}

/** OpenAI's Responses API. */
export function sendResponses(transport: Transport): ModelClient["send"] {
  const endpoint = new Endpoint(transport);
  // On Azure a model has whatever name its owner gave it.
  const dialects = new Dialects(
    (model) => ({ reasons: !/gpt-[34]|chat/.test(servedName(model)), summarises: true }),
    LESSONS,
  );
  return (request, watcher) =>
    dialects.speak(request.model.id, (dialect) =>
      sendThroughSdk(endpoint, adapterFor(dialect), servedName)(request, watcher),
    );
}
