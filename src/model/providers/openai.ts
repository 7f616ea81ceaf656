import { servedName } from "../catalog.js";
import type { ModelClient } from "../client.js";
import { hostOf, withVersion } from "../connection.js";
import { sdkHeaders } from "../http/headers.js";
import { NO_KEY, type Provider, type Transport } from "../provider.js";

const ADDRESS = "https://api.openai.com/v1";
const isAzure = (address: string): boolean =>
  /\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$/.test(hostOf(address));
const isOwnHost = (address: string): boolean => /(^|\.)api\.openai\.com$/.test(hostOf(address)) || isAzure(address);

export function usesResponses(model: string, baseURL: string): boolean {
  return model.startsWith("openai/") ? isOwnHost(baseURL) : model.startsWith("openai-responses/");
}

async function open(transport: Transport): Promise<ModelClient> {
  const { baseURL } = transport.connection;
  const { chatClient } = await import("../chat/client.js");
  const chat = chatClient(
    transport,
    isOwnHost(baseURL) ? { limitField: "max_completion_tokens", givesFinishReasons: true } : {},
  );
  let responses: Promise<ModelClient["send"]> | undefined;
  return {
    ...chat,
    async send(request, watcher) {
      if (!usesResponses(request.model.id, baseURL)) return chat.send(request, watcher);
      responses ??= import("../ai-sdk/responses.js").then(({ sendResponses }) => sendResponses(transport));
      return (await responses)(request, watcher);
    },
  };
}

export const openai: Provider = {
  name: "openai",
  otherPrefixes: ["openai-chat", "openai-responses"],
  keyVariable: "OPENAI_API_KEY",
  addressVariable: "OPENAI_BASE_URL",
  usualAddress: () => ADDRESS,
  baseOf: (address) => withVersion(address, isAzure(address) ? "/openai/v1" : "/v1"),
  keyFor(baseURL) {
    const { OPENAI_API_KEY: key, AZURE_OPENAI_API_KEY: azureKey } = process.env;
    if (isAzure(baseURL)) return azureKey || key;
    return key || (baseURL === ADDRESS ? undefined : NO_KEY);
  },
  factsOf(model, { baseURL }, list) {
    const name = servedName(model);
    // At an unknown address, a model of OpenAI's is behind a gateway. Its open ones may run anywhere, at any price.
    return list({ name, address: baseURL, seller: /^(gpt-\d|o\d)/.test(name) ? "openai" : undefined });
  },
  authorize: (connection) =>
    sdkHeaders(connection, async (options) => {
      const { OpenAI } = await import("openai/client");
      return new OpenAI({ ...options, apiKey: options.apiKey || NO_KEY, adminAPIKey: null });
    }),
  open,
};
