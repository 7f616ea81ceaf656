// Claude through the AI SDK's provider, for the two peers that use it.
import { createAnthropic } from "@ai-sdk/anthropic";
import { baseUrl } from "./job.js";

export const anthropic = createAnthropic({ baseURL: `${baseUrl}/v1` });

export const CACHING = { providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } } };
