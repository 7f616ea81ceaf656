import { createGoogleGenerativeAI } from "@ai-sdk/google";
import * as z from "zod";
import { assumedInfo, servedName } from "../catalog.js";
import type { ModelClient } from "../client.js";
import { COMMON_RULES } from "../fit.js";
import { Endpoint } from "../http/endpoint.js";
import type { Transport } from "../provider.js";
import { type SdkAdapter, sendThroughSdk } from "./client.js";
import { CandidateGatherer } from "./gemini-stream.js";

const size = z.int().positive().optional();
const modelSchema = z.object({ inputTokenLimit: size, outputTokenLimit: size });

const nameOf = (model: string): string => servedName(model).replace(/^models\//, "");

/** What Gemini's schemas cannot say becomes words. The tool checks its own input. */
function mendSchema(schema: Record<string, unknown>): Record<string, unknown> {
  const { $ref, enum: choices, ...rest } = COMMON_RULES.mendSchema(schema);
  const refersElsewhere = typeof $ref === "string" && !/^#\/(\$defs|definitions)\/[^/]+$/.test($ref);
  const isMixed = Array.isArray(choices) && choices.some((choice) => typeof choice !== "string");
  if (!refersElsewhere && !isMixed) return COMMON_RULES.mendSchema(schema);
  const note = refersElsewhere ? `The same form as ${$ref}.` : `One of ${JSON.stringify(choices)}.`;
  return { ...rest, description: [rest.description, note].filter((part) => typeof part === "string").join(" ") };
}

const ADAPTER: SdkAdapter = {
  rules: { ...COMMON_RULES, mendSchema },
  model: (name, settings) => createGoogleGenerativeAI(settings).languageModel(name),
  options({ model, effort, conversational }): ReturnType<SdkAdapter["options"]> {
    const name = nameOf(model.id);
    if (!name.startsWith("gemini") || /^gemini-(1|2\.0)/.test(name)) return {};
    // Gemini 2.5 has no levels, and not every later model has one above `high`.
    const level = effort &&
      !name.startsWith("gemini-2") && { thinkingLevel: /low|medium/.test(effort) ? effort : "high" };
    return { google: { thinkingConfig: { includeThoughts: conversational, ...level } } };
  },
  streamed: (path, body) => [path.replace(/:generateContent$/, ":streamGenerateContent?alt=sse"), [body]],
  gather: (watcher) => new CandidateGatherer(watcher),
};

export function geminiClient(transport: Transport): ModelClient {
  const endpoint = new Endpoint(transport);
  return {
    send: sendThroughSdk(endpoint, ADAPTER, nameOf),
    async lookUp(model, signal, assumed = assumedInfo(model)) {
      const found = await endpoint.lookUp(`/models/${encodeURIComponent(nameOf(model))}`, signal);
      if ("fault" in found) return found;
      const { inputTokenLimit = assumed.window, outputTokenLimit = assumed.maxOutputTokens } =
        modelSchema.safeParse(found.answer).data ?? {};
      return { ...assumed, window: inputTokenLimit, maxOutputTokens: outputTokenLimit };
    },
  };
}
