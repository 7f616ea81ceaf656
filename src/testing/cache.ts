import type { Model } from "./models.js";
import type { Part, Prompt } from "./prompt.js";
import { invalid } from "./refusal.js";
import type { CacheControl, RequestBody } from "./wire.js";

const MAX_BREAKPOINTS = 4;
const LOOK_BACK_POSITIONS = 20;
const FIVE_MINUTES = 300_000;
const ONE_HOUR = 3_600_000;

/** The first `length` parts of a prompt. */
export interface Prefix {
  length: number;
  last: Part;
}

export interface Breakpoint extends Prefix {
  ttlMs: number;
}

/** How a prompt's tokens are billed. */
export interface InputSplit {
  uncached: number;
  read: number;
  written5m: number;
  written1h: number;
}

export interface CacheLookup {
  split: InputSplit;
  /** Makes the request's entries readable. Called when its response begins. */
  commit: () => void;
}

interface Address {
  tokens: number;
  key: string;
}

interface Entry {
  ttlMs: number;
  expiresAt: number;
}

/** The breakpoints that are long enough to be cached. Throws the 400 for too many, or for the wrong order. */
export function findBreakpoints(body: RequestBody, { parts }: Prompt, model: Model): Breakpoint[] {
  const automatic = parts.findLast((part) => part.type !== "thinking" && part.type !== "redacted_thinking");
  const breakpoints: Breakpoint[] = [];
  const add = (last: Part, length: number, { ttl }: CacheControl): void => {
    const ttlMs = ttl === "1h" ? ONE_HOUR : FIVE_MINUTES;
    if (ttlMs > (breakpoints.at(-1)?.ttlMs ?? ONE_HOUR)) {
      throw invalid("cache_control: a ttl='1h' block must not come after a ttl='5m' block");
    }
    breakpoints.push({ last, length, ttlMs });
  };
  for (const [index, part] of parts.entries()) {
    for (const marker of part.markers) add(part, index + 1, marker);
    if (part === automatic && body.cache_control) add(part, index + 1, body.cache_control);
  }
  if (breakpoints.length > MAX_BREAKPOINTS) {
    throw invalid(`A maximum of 4 blocks with cache_control may be provided. Found ${breakpoints.length}.`);
  }
  return breakpoints.filter(({ last }) => last.prefixTokens >= model.minCacheTokens);
}

export class PromptCache {
  /** Grouped by size in tokens, so that a prefix of a size never cached needs no digest. */
  readonly #bySize = new Map<number, Map<string, Entry>>();
  #nextSweep = 0;

  /** The prefixes within reach of a breakpoint that may have an entry, longest first. */
  candidates({ parts }: Prompt, breakpoints: Breakpoint[]): Prefix[] {
    const found: Prefix[] = [];
    for (const breakpoint of breakpoints) {
      let positions = 0;
      for (let length = breakpoint.length; positions < LOOK_BACK_POSITIONS; length--) {
        const last = parts[length - 1];
        if (!last) break;
        if (this.#bySize.has(last.prefixTokens)) found.push({ length, last });
        const withinRun =
          (last.type === "tool_use" || last.type === "tool_result") && parts[length - 2]?.type === last.type;
        if (!withinRun) positions++;
      }
    }
    return found.sort((a, b) => b.length - a.length);
  }

  lookUp(
    request: { body: RequestBody; prompt: Prompt; breakpoints: Breakpoint[]; candidates: Prefix[] },
    digests: Map<number, string>,
    now: number,
  ): CacheLookup {
    this.#sweep(now);
    const { body, prompt, breakpoints, candidates } = request;
    const scopes = sectionScopes(body, prompt);
    const addressOf = ({ length, last }: Prefix): Address => ({
      tokens: last.prefixTokens,
      key: scopes[last.section] + digests.get(length),
    });

    const hit = candidates.find((prefix) => this.#liveEntry(addressOf(prefix), now));
    const read = hit?.last.prefixTokens ?? 0;
    const longLived = Math.max(read, breakpoints.findLast(({ ttlMs }) => ttlMs === ONE_HOUR)?.last.prefixTokens ?? 0);
    const cached = Math.max(read, breakpoints.at(-1)?.last.prefixTokens ?? 0);
    const touched = hit ? [{ ...hit, ttlMs: FIVE_MINUTES }, ...breakpoints] : breakpoints;
    const writes = touched.map((prefix) => ({ address: addressOf(prefix), ttlMs: prefix.ttlMs }));
    return {
      split: { read, written1h: longLived - read, written5m: cached - longLived, uncached: prompt.tokens - cached },
      // Not a closure, which would keep the prompt in memory until the reply ends.
      commit: this.#write.bind(this, writes, now),
    };
  }

  #liveEntry({ tokens, key }: Address, now: number): Entry | undefined {
    const entry = this.#bySize.get(tokens)?.get(key);
    return entry && entry.expiresAt > now ? entry : undefined;
  }

  #write(writes: { address: Address; ttlMs: number }[], now: number): void {
    for (const { address, ttlMs: askedMs } of writes) {
      // A lifetime runs from the start of the request, and a read renews it.
      const live = this.#liveEntry(address, now);
      const ttlMs = Math.max(askedMs, live?.ttlMs ?? 0);
      const expiresAt = Math.max(now + ttlMs, live?.expiresAt ?? 0);
      const entries = this.#bySize.get(address.tokens) ?? new Map<string, Entry>();
      this.#bySize.set(address.tokens, entries.set(address.key, { ttlMs, expiresAt }));
    }
  }

  #sweep(now: number): void {
    if (now < this.#nextSweep) return;
    this.#nextSweep = now + FIVE_MINUTES;
    for (const [size, entries] of this.#bySize) {
      for (const [key, { expiresAt }] of entries) if (expiresAt <= now) entries.delete(key);
      if (entries.size === 0) this.#bySize.delete(size);
    }
  }
}

/** The settings that are no part of the prompt, yet invalidate a section of it when they change. */
function sectionScopes(body: RequestBody, prompt: Prompt): Record<Part["section"], string> {
  const system = JSON.stringify([body.model, body.speed === "fast"]);
  const { tool_choice, thinking, output_config } = body;
  const settings = [tool_choice, thinking?.type, thinking?.budget_tokens, output_config?.effort];
  return { tools: body.model, system, messages: system + JSON.stringify([...settings, prompt.images.length > 0]) };
}
