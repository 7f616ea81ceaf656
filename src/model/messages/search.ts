import type { WebSearchTool20260318 } from "@anthropic-ai/sdk/resources/messages/messages";
import * as z from "zod";
import type { Source } from "../../transcript/outcome.js";
import type { Reply, WebSearch } from "../client.js";

const failureSchema = z.object({ error_code: z.string() });
const resultSchema = z.object({ url: z.string(), title: z.string().nullish() });

export function searchTool({ maxUses, allowedDomains, blockedDomains }: WebSearch): WebSearchTool20260318 {
  // The API takes one list or the other.
  const domains = allowedDomains?.length
    ? { allowed_domains: allowedDomains }
    : blockedDomains?.length
      ? { blocked_domains: blockedDomains }
      : {};
  // Left to itself, this version searches from a code sandbox, which small models may lack.
  return {
    type: "web_search_20260318",
    name: "web_search",
    allowed_callers: ["direct"],
    max_uses: maxUses,
    ...domains,
  };
}

/** What a reply's searches found, or nothing if it made none. `billed` is the count in its usage. */
export function searchOf(blocks: Record<string, unknown>[], billed: number | undefined): Reply["search"] {
  const outcomes = blocks.filter(({ type }) => type === "web_search_tool_result").map(({ content }) => content);
  if (outcomes.length === 0 && !billed) return undefined;
  const successes = outcomes.filter((outcome): outcome is unknown[] => Array.isArray(outcome));
  const sources = new Map<string, Source>();
  for (const result of successes.flat()) {
    const { url, title } = resultSchema.safeParse(result).data ?? {};
    if (url) sources.set(url, { url, ...(title && { title }) });
  }
  const errors = outcomes.flatMap((outcome) => failureSchema.safeParse(outcome).data?.error_code ?? []);
  // A gateway may leave out the count, and the searches are paid for all the same.
  return { count: billed ?? successes.length, sources: [...sources.values()], errors };
}
