import { servedName } from "../catalog.js";
import type { Provider } from "../provider.js";

export const deepseek: Provider = {
  name: "deepseek",
  keyVariable: "DEEPSEEK_API_KEY",
  addressVariable: "DEEPSEEK_BASE_URL",
  usualAddress: () => "https://api.deepseek.com",
  factsOf: (model, _connection, list) => list({ name: servedName(model), seller: "deepseek" }),
  open: async (transport) =>
    (await import("../chat/client.js")).chatClient(transport, {
      givesFinishReasons: true,
      reasoningBack: "required",
      fields: (_model, effort = "") => ({
        reasoning_effort: { medium: "high", xhigh: "max" }[effort] ?? (effort || undefined),
      }),
    }),
};
