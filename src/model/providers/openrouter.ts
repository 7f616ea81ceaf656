import { servedName } from "../catalog.js";
import { withVersion } from "../connection.js";
import type { Provider } from "../provider.js";

export const openrouter: Provider = {
  name: "openrouter",
  keyVariable: "OPENROUTER_API_KEY",
  addressVariable: "OPENROUTER_BASE_URL",
  modelChoices: "openrouter/MAKER/ID",
  usualAddress: () => "https://openrouter.ai",
  baseOf: (address) => withVersion(address, "/api/v1"),
  factsOf: (model, _connection, list) => list({ name: servedName(model), seller: "openrouter" }),
  open: async (transport) =>
    (await import("../chat/client.js")).chatClient(transport, {
      givesFinishReasons: true,
      fields: (model, effort) => ({
        ...(effort && { reasoning: { effort } }),
        // Other makers cache unasked.
        ...(model.startsWith("anthropic/") && { cache_control: { type: "ephemeral" } }),
      }),
    }),
};
