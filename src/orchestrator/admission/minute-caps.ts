import type { PermitRequest, Settlement } from "../../loop/host.js";
import { totalTokens } from "../../transcript/usage.js";

/** A request reaches the server a little after its permit, so the minute is made a little longer. */
const WINDOW_MS = 61_000;
/** A reply with less room than this is seldom of use. */
export const USEFUL_TOKENS = 1024;

/** One request's share of the minute: its input and all that it may write, until `settle` gives the real figure. */
export interface MinuteUse {
  settle(now: number, settlement: Settlement): void;
}

interface Caps {
  readonly maxRpm?: number;
  readonly maxTpm?: number;
}

type Sizes = Pick<PermitRequest, "newInputTokens" | "maxTokens" | "wasCut">;

/** `waitMs` is infinite while only a settlement can make room. `isCeiling` if no wait would allow a longer reply. */
export type Fit = { waitMs: number } | { maxTokens: number; isCeiling: boolean };

/** Nothing if it is not known. */
function tokensOf(settlement: Settlement): number | undefined {
  if ("fault" in settlement && !settlement.maybeBilled) return 0;
  const usage = "fault" in settlement ? settlement.usageSoFar : settlement.usage;
  return usage && totalTokens(usage) - usage.cache_read_input_tokens;
}

/** The user's own caps on any one minute of a run. */
export class MinuteCaps {
  readonly #caps: Caps;
  /** Both oldest first. A reply's tokens count until a minute after its end, since it may have written them last. */
  readonly #starts: number[] = [];
  readonly #ended: { at: number; tokens: number }[] = [];
  #endedTokens = 0;
  #reservedTokens = 0;

  /** `caps` is read anew each time, as it may change. */
  constructor(caps: Caps) {
    this.#caps = caps;
  }

  /** Whether even an empty minute has no room for the request and a reply of any use. */
  isTooLarge({ newInputTokens, maxTokens }: Sizes): boolean {
    return newInputTokens + Math.min(maxTokens, USEFUL_TOKENS) > (this.#caps.maxTpm ?? Infinity);
  }

  /** How long the request must wait, or else how much it may write. One that is too large gets a minute to itself. */
  fit({ newInputTokens, maxTokens, wasCut }: Sizes, now: number): Fit {
    const { maxRpm = Infinity, maxTpm = Infinity } = this.#caps;
    this.#forgetBefore(now - WINDOW_MS);
    const blocking = this.#starts[this.#starts.length - maxRpm];
    if (blocking !== undefined) return { waitMs: blocking + WINDOW_MS - now };

    const useful = Math.min(maxTokens, USEFUL_TOKENS);
    const input = Math.min(newInputTokens, maxTpm - useful);
    const ceiling = Math.min(maxTokens, maxTpm - input);
    // Most replies are short, so a lower limit beats waiting, unless a settlement is about to free the room.
    const needed = wasCut || this.#reservedTokens > 0 ? ceiling : useful;
    const room = maxTpm - this.#endedTokens - this.#reservedTokens - input;
    if (room >= needed)
      return { maxTokens: Math.min(room, ceiling), isCeiling: room >= ceiling && ceiling < maxTokens };
    let lacking = needed - room;
    const freeing = this.#ended.find(({ tokens }) => (lacking -= tokens) <= 0);
    return { waitMs: freeing ? freeing.at + WINDOW_MS - now : Infinity };
  }

  take(reserved: number, now: number): MinuteUse {
    this.#forgetBefore(now - WINDOW_MS);
    this.#starts.push(now);
    this.#reservedTokens += reserved;
    return {
      settle: (at, settlement) => {
        const tokens = tokensOf(settlement) ?? reserved;
        this.#reservedTokens -= reserved;
        this.#endedTokens += tokens;
        this.#ended.push({ at, tokens });
      },
    };
  }

  #forgetBefore(time: number): void {
    while ((this.#starts[0] ?? Infinity) <= time) this.#starts.shift();
    while ((this.#ended[0]?.at ?? Infinity) <= time) this.#endedTokens -= this.#ended.shift()?.tokens ?? 0;
  }
}
