import { COMMON_RULES, type RequestRules, SHORT_IDS } from "../fit.js";
import type { Lesson } from "../lessons.js";

/** How one server's chat completions differ from another's. */
export interface ChatDialect {
  rules: RequestRules;
  /** OpenAI's reasoning models refuse the older name, and several other servers ignore the newer. */
  limitField: "max_tokens" | "max_completion_tokens";
  maxTokens: number;
  asksForUsage: boolean;
  /** `required` also where a reply had none, as when another model wrote it. */
  reasoningBack: "never" | "as_given" | "required";
  /** Every reply's first call must carry a signature. */
  signsCalls: boolean;
  /** Only the assistant may speak after a tool. */
  strictTurns: boolean;
  /** Fields for a request that is part of a conversation. */
  fields(model: string, effort: string | undefined): object;
}

export const PLAIN_CHAT: ChatDialect = {
  rules: COMMON_RULES,
  limitField: "max_tokens",
  maxTokens: Number.POSITIVE_INFINITY,
  asksForUsage: true,
  reasoningBack: "as_given",
  signsCalls: false,
  strictTurns: false,
  fields: (_model, effort) => ({ reasoning_effort: effort }),
};

const NOT_TAKEN = "(?:unsupported|not (?:supported|permitted|allowed)|unknown|unrecognized|extra.forbidden)";
const refuses = (field: string): RegExp => new RegExp(`${field}.{0,80}${NOT_TAKEN}|${NOT_TAKEN}.{0,80}${field}`, "i");

export const CHAT_LESSONS: readonly Lesson<ChatDialect>[] = [
  [/use .?max_completion_tokens/i, () => ({ limitField: "max_completion_tokens" })],
  [
    /max_(?:completion_)?tokens.*?(?:supports at most|range of max_tokens is \[1,|less than or equal to) .?(\d+)/i,
    ([, most]) => ({ maxTokens: Number(most) }),
  ],
  [refuses("stream_options"), () => ({ asksForUsage: false })],
  [refuses("reasoning(?:_content|_details)?\\b(?!.effort)"), () => ({ reasoningBack: "never" })],
  [
    /missing .?reasoning_content|reasoning_content.{0,60}(must be passed back|is missing)/i,
    () => ({ reasoningBack: "required" }),
  ],
  [/missing a thought_signature/i, () => ({ signsCalls: true })],
  [/role .user. after role .tool|roles must alternate/i, () => ({ strictTurns: true })],
  [/call id.{0,120}length of 9|call ids should be.{0,40}length 9/i, () => ({ rules: SHORT_IDS })],
];
