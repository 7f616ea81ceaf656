import { hostOf, withVersion } from "../connection.js";
import { NO_KEY, type Provider } from "../provider.js";

const FREE = { input: 0, output: 0, cacheRead: 0 };

/** The server reads the same variable, so it may lack a scheme or a port, or name every interface. */
function baseOf(address: string): string {
  const [, host, port = ":11434", path] = /^(\[[^\]]*\]|[^:/]*)(:\d+)?(\/.*)?$/.exec(address) ?? [];
  const whole = host === undefined ? address : `http://${host || "127.0.0.1"}${port}${path ?? ""}`;
  return withVersion(whole.replace(/\/\/(0\.0\.0\.0|\[::\])/, "//127.0.0.1"));
}

export const ollama: Provider = {
  name: "ollama",
  keyVariable: "OLLAMA_API_KEY",
  addressVariable: "OLLAMA_HOST",
  modelChoices: "ollama/ and a name that `ollama list` shows",
  usualAddress: () => "127.0.0.1",
  baseOf,
  keyFor: () => process.env.OLLAMA_API_KEY || NO_KEY,
  factsOf: async (model, { baseURL }) =>
    /[:-]cloud$/.test(model) || hostOf(baseURL).endsWith("ollama.com") ? {} : { price: FREE },
  open: async (transport) =>
    (await import("../chat/client.js")).chatClient(transport, {
      fields: (_model, effort) => ({ reasoning_effort: effort && (/low|medium/.test(effort) ? effort : "high") }),
    }),
};
