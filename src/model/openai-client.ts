import { OpenAI } from "openai/client";
import type { Connection } from "./provider.js";

export function clientFor({ apiKey, baseURL }: Connection): OpenAI {
  // The SDK insists on a key, which a local server does not need.
  return new OpenAI({ apiKey: apiKey || "none", adminAPIKey: null, baseURL, logLevel: "off" });
}
