import { claudePrice, MODEL_ALIASES } from "../catalog.js";
import { messagesClient } from "../messages/client.js";
import { messagesHeaders } from "../messages/headers.js";
import type { Provider } from "../provider.js";

const ADDRESS = "https://api.anthropic.com";
/** For a gateway's id that begins like one of brood's own prefixes. Any other id is sent whole. */
const PREFIX = "anthropic-messages";

export const anthropic: Provider = {
  name: "anthropic",
  otherPrefixes: [PREFIX],
  keyVariable: "ANTHROPIC_API_KEY",
  addressVariable: "ANTHROPIC_BASE_URL",
  modelChoices: `${MODEL_ALIASES.join(", ")} or a model's id, which for an OpenAI-compatible server is openai/ID`,
  marksCache: true,
  screensEffort: true,
  searchesWeb: true,
  batches: {
    priceShare: 0.5,
    open: async (transport) => (await import("../messages/batches.js")).messageBatches(transport),
  },
  usualAddress: () => ADDRESS,
  baseOf: (address) => address.replace(/\/v1$/, ""),
  keyFor(baseURL) {
    const { ANTHROPIC_API_KEY: key, ANTHROPIC_AUTH_TOKEN: token } = process.env;
    // With both set, the token is the gateway's, and the key is for Anthropic's eyes only.
    return baseURL === ADDRESS ? key || token : token || key;
  },
  extrasFor() {
    const workspace = process.env.ANTHROPIC_WORKSPACE_ID?.trim();
    return workspace ? { settings: { workspace } } : {};
  },
  // The list is large, and most runs need only the newest models.
  factsOf: async (model, { baseURL }, list) =>
    claudePrice(model)
      ? {}
      : list({ name: model.slice(model.lastIndexOf("/") + 1), seller: "anthropic", address: baseURL }),
  authorize: messagesHeaders,
  open: async (transport) =>
    messagesClient(transport, (model) => {
      // Gateways take `anthropic/ID` as it is, and Anthropic only the id.
      const own = transport.connection.baseURL === ADDRESS ? model.replace(/^anthropic\//, "") : model;
      return own.replace(new RegExp(`^${PREFIX}/`), "");
    }),
};
