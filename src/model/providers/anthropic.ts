import { MODEL_ALIASES } from "../catalog.js";
import { sdkHeaders } from "../http/headers.js";
import { messagesClient } from "../messages/client.js";
import type { Provider } from "../provider.js";

export const anthropic: Provider = {
  name: "anthropic",
  keyVariable: "ANTHROPIC_API_KEY",
  addressVariable: "ANTHROPIC_BASE_URL",
  usualAddress: "https://api.anthropic.com",
  modelChoices: `${MODEL_ALIASES.join(", ")} or a model's id, which for an OpenAI-compatible server is openai/ID`,
  marksCache: true,
  searchesWeb: true,
  batches: {
    priceShare: 0.5,
    open: async (transport) => (await import("../messages/batches.js")).messageBatches(transport),
  },
  baseOf: (address) => address.replace(/\/v1$/, ""),
  keyFor(baseURL) {
    const { ANTHROPIC_API_KEY: key, ANTHROPIC_AUTH_TOKEN: token } = process.env;
    // With both set, the token is the gateway's, and the key is for Anthropic's eyes only.
    return baseURL === this.usualAddress ? key || token : token || key;
  },
  authorize: (connection) =>
    sdkHeaders(connection, async (options) => {
      const { BaseAnthropic } = await import("@anthropic-ai/sdk/client");
      return new BaseAnthropic({ ...options, openTelemetry: false });
    }),
  open: async (transport) => messagesClient(transport),
};
