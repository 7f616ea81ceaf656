import { sdkHeaders } from "../http/headers.js";
import type { Provider } from "../provider.js";

export const openai: Provider = {
  name: "openai",
  keyVariable: "OPENAI_API_KEY",
  addressVariable: "OPENAI_BASE_URL",
  usualAddress: "https://api.openai.com/v1",
  modelChoices: "openai/ and the id of one that the server has",
  baseOf: (address) => (new URL(address).pathname === "/" ? `${address}/v1` : address),
  // A local server needs no key, but the SDK must send one.
  keyFor: (baseURL) => process.env.OPENAI_API_KEY || (baseURL === openai.usualAddress ? undefined : "none"),
  authorize: (connection) =>
    sdkHeaders(connection, async (options) => {
      const { OpenAI } = await import("openai/client");
      return new OpenAI({ ...options, apiKey: options.apiKey || "none", adminAPIKey: null });
    }),
  open: async (transport) => (await import("../chat/client.js")).chatClient(transport),
};
