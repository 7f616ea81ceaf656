import { servedName } from "../catalog.js";
import { withVersion } from "../connection.js";
import { SHORT_IDS } from "../fit.js";
import type { Provider } from "../provider.js";

export const mistral: Provider = {
  name: "mistral",
  keyVariable: "MISTRAL_API_KEY",
  addressVariable: "MISTRAL_BASE_URL",
  usualAddress: () => "https://api.mistral.ai",
  baseOf: withVersion,
  factsOf: (model, _connection, list) => list({ name: servedName(model), seller: "mistral" }),
  open: async (transport) =>
    (await import("../chat/client.js")).chatClient(transport, {
      givesFinishReasons: true,
      rules: SHORT_IDS,
      strictTurns: true,
      // It reports usage unasked, and refuses any field that it does not know.
      asksForUsage: false,
      fields: (_model, effort) => ({ reasoning_effort: effort && (effort === "low" ? "none" : "high") }),
    }),
};
