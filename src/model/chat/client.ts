import * as z from "zod";
import { assumedInfo, type ModelInfo } from "../catalog.js";
import type { Fault } from "../faults.js";
import { ollamaWindow } from "./ollama.js";
import { chatRequestBody, servedName } from "./request.js";
import { ChatAssembler } from "./stream.js";
import type { ModelClient } from "../client.js";
import type { Transport } from "../provider.js";
import { Endpoint } from "../http/endpoint.js";

const size = z.int().positive().nullish().catch(undefined);
const modelSchema = z.object({
  id: z.string(),
  max_model_len: size,
  context_length: size,
  top_provider: z.object({ max_completion_tokens: size }).nullish().catch(undefined),
});
const listSchema = z.object({ data: z.array(modelSchema) });

async function lookUp(endpoint: Endpoint, model: string, signal: AbortSignal): Promise<ModelInfo | Fault> {
  const name = servedName(model);
  const list = await endpoint.lookUp("/models", signal);
  if ("fault" in list && list.fault !== "unknown_model") return list;
  const listed = listSchema.safeParse("answer" in list && list.answer).data?.data ?? [];
  let served = listed.find(({ id }) => id === name || id === `${name}:latest`);
  if (!served) {
    // Servers take names that they do not list, such as one without its tag. Only a refusal of the name is proof.
    const single = await endpoint.lookUp(`/models/${encodeURIComponent(name)}`, signal);
    if ("fault" in single) return single;
    served = modelSchema.safeParse(single.answer).data;
  }
  const assumed = assumedInfo(model);
  const stated = served?.max_model_len ?? served?.context_length;
  // Ollama lists every model with a tag.
  const ofOllama = !stated && served?.id.includes(":") ? await ollamaWindow(endpoint, served.id, signal) : undefined;
  return {
    ...assumed,
    window: stated ?? ofOllama ?? assumed.window,
    ...(ofOllama && { cutsPrompts: true }),
    maxOutputTokens: served?.top_provider?.max_completion_tokens ?? assumed.maxOutputTokens,
  };
}

/** Chat completions, as OpenAI, Ollama, vLLM and OpenRouter serve them. */
export function chatClient(transport: Transport): ModelClient {
  const endpoint = new Endpoint(transport);
  const isOpenAI = /(^|\.)api\.openai\.com$/.test(new URL(transport.connection.baseURL).hostname);
  const habits = { givesFinishReasons: isOpenAI };
  return {
    async send(request, watcher) {
      if (request.webSearch)
        return { fault: "invalid", message: "Web search needs a Claude model.", maybeBilled: false };
      const body = chatRequestBody(request, isOpenAI);
      return endpoint.stream(
        "/chat/completions",
        body,
        watcher,
        (onStart) => new ChatAssembler(request, watcher, onStart, habits),
      );
    },
    lookUp: (model, signal) => lookUp(endpoint, model, signal),
  };
}
