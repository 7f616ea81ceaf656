import { servedName } from "../catalog.js";
import { withVersion } from "../connection.js";
import type { Provider } from "../provider.js";

export const google: Provider = {
  name: "google",
  keyVariable: "GEMINI_API_KEY",
  addressVariable: "GOOGLE_GEMINI_BASE_URL",
  usualAddress: () => "https://generativelanguage.googleapis.com",
  baseOf: (address) => withVersion(address, "/v1beta"),
  keyFor: () => process.env.GEMINI_API_KEY || process.env.GOOGLE_GENERATIVE_AI_API_KEY || process.env.GOOGLE_API_KEY,
  factsOf: (model, _connection, list) => list({ name: servedName(model).replace(/^models\//, ""), seller: "google" }),
  authorize: async ({ apiKey }) => ({ "x-goog-api-key": apiKey }),
  open: async (transport) => (await import("../ai-sdk/gemini.js")).geminiClient(transport),
};
