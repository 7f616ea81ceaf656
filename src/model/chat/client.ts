import { assumedInfo, type ModelInfo } from "../catalog.js";
import type { Fault } from "../faults.js";
import { servedModel } from "../served-models.js";
import { chatRequestBody, servedName } from "./request.js";
import { ChatAssembler } from "./stream.js";
import type { ModelClient } from "../client.js";
import type { Transport } from "../provider.js";
import { Endpoint } from "../http/endpoint.js";

async function lookUp(endpoint: Endpoint, model: string, signal: AbortSignal): Promise<ModelInfo | Fault> {
  const served = await servedModel(endpoint, servedName(model), signal);
  return "fault" in served ? served : { ...assumedInfo(model), ...served };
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
