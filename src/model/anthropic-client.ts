import { BaseAnthropic } from "@anthropic-ai/sdk/client";
import type { Connection } from "./provider.js";

export function clientFor({ apiKey, baseURL }: Connection): BaseAnthropic {
  return new BaseAnthropic({ apiKey, baseURL, logLevel: "off", openTelemetry: false });
}
