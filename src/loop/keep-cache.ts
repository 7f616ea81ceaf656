import { BYTES_PER_TOKEN } from "../base/text.js";
import { providerOf } from "../model/providers.js";
import { type Block, text, toolResult } from "../transcript/content.js";
import type { CachedPrefix } from "../transcript/conversation.js";
import { blocksOf, type Entry, makeEntry } from "../transcript/entry.js";
import type { Agent } from "./agent.js";
import { planRenewal, RENEWAL_OUTPUT_TOKENS } from "./renewal-plan.js";
import { attempt, conversationRequest } from "./request.js";

/** Before the cache lapses: time for a permit, for the upload, and for a few more tries. */
const LEAD_MS = 40_000;
const RETRY_MS = 10_000;
const FILLER = "Not ready yet.";
/** A renewal that read less than this share of what was cached shows that the server keeps no cache as expected. */
const MIN_HIT_SHARE = 0.9;

/** What must follow a reply for a request to be valid. It is sent, and never recorded. */
function fillerFor(reply: Entry): Entry {
  const results = blocksOf(reply).flatMap((block) => (block.type === "tool_use" ? [toolResult(block.id, FILLER)] : []));
  return results.length > 0 ? makeEntry(reply.n, "result", results) : makeEntry(reply.n, "notice", [text(FILLER)]);
}

/**
 * `entries` with a one-hour breakpoint after each of `ends`, and no other: the API takes none after a five-minute one,
 * such as that of a shared brief. It bills the hour's premium only for what follows the part that is cached already.
 */
function heldForAnHour(entries: readonly Entry[], ends: readonly number[]): Entry[] {
  return entries.map((entry, index) => {
    if (entry.kind !== "prompt" && !ends.includes(index)) return entry;
    const blocks = blocksOf(entry);
    for (const block of blocks) delete block.cache_control;
    if (ends.includes(index)) (blocks.at(-1) as Block).cache_control = { type: "ephemeral", ttl: "1h" };
    return makeEntry(entry.n, entry.kind, blocks);
  });
}

/** One request that renews the cache. Whether it did, may yet, or is not worth another try. */
async function renew(agent: Agent, cache: CachedPrefix): Promise<"renewed" | "later" | "never"> {
  const { setup, transcript, host } = agent;
  const { conversation } = transcript.state;
  const { model } = setup;
  const history = [...conversation.entries];
  const reply = history.at(-1);
  if (reply?.kind !== "reply" || Date.now() >= cache.until) return "never";
  const filler = fillerFor(reply);
  const tokensOf = (entry: Entry): number => Math.ceil(entry.size / BYTES_PER_TOKEN);
  // The count includes thinking, of which the reply holds only a summary.
  const replyTokens = cache.ttl === "1h" ? 0 : Math.max(tokensOf(reply), conversation.tokens - cache.tokens);
  const fillerTokens = tokensOf(filler);
  const ttl = planRenewal({ model, cache, replyTokens, fillerTokens });
  if (!ttl) return "never";

  const permit = await host.permit({
    model: model.id,
    mostInputTokens: conversation.mostTokens(model.id) + filler.size,
    newInputTokens: ttl === "1h" ? replyTokens + fillerTokens : 0,
    maxTokens: RENEWAL_OUTPUT_TOKENS,
    renewal: ttl,
  });
  if (permit.kind !== "granted") return "later";
  const lastSent = history.findLastIndex(({ kind }) => kind !== "reply");
  const entries =
    ttl === "1h" ? [...heldForAnHour(history, [lastSent, history.length - 1]), filler] : history.slice(0, lastSent + 1);
  const result = await attempt(
    agent,
    {
      request: { ...conversationRequest(agent, permit.maxTokens), entries, ownBreakpoints: ttl === "1h" },
      renewal: { ttl, stallMs: LEAD_MS },
      record: (_reply, paid) => transcript.append({ type: "cache_renewal", ttl, ...paid }),
    },
    permit,
  );
  if ("fault" in result) return result.maybeBilled ? "never" : "later";
  return result.usage.cache_read_input_tokens >= cache.tokens * MIN_HIT_SHARE ? "renewed" : "never";
}

/** Awaits a wait for children, and meanwhile keeps the agent's history in the cache for as long as that pays. */
export async function keepingCache<Value>(agent: Agent, wait: Promise<Value>): Promise<Value> {
  const { conversation } = agent.transcript.state;
  const { id } = agent.setup.model;
  let isOver = false;
  let timer: NodeJS.Timeout | undefined;
  let renewing: Promise<void> | undefined;
  const schedule = (notBeforeMs: number): void => {
    const { cache } = conversation;
    if (isOver || cache?.model !== id || !providerOf(id).marksCache) return;
    const begin = (): void => {
      renewing = renew(agent, cache).then(
        (outcome) => (outcome === "never" ? undefined : schedule(outcome === "later" ? RETRY_MS : 0)),
        // A pause, a stop or a full disk. The agent meets it again by itself, and loses at most its cache.
        () => undefined,
      );
    };
    timer = setTimeout(begin, Math.max(notBeforeMs, cache.until - LEAD_MS - Date.now()));
  };
  schedule(0);
  try {
    return await wait;
  } finally {
    isOver = true;
    clearTimeout(timer);
    // It is paid for, so it must be on record before the agent goes on.
    await renewing;
  }
}
