import type { Batch } from "../transcript/agent-node.js";
import type { LiveAgent } from "./live-agent.js";

/** A shorter brief saves too little to be worth the wait for a first token. */
const WORTH_WAITING_CHARS = 6000;

/**
 * Lets the first child of a long shared brief go ahead alone. A cache entry can be read only once the response that
 * writes it has begun, so children that all start at once would each pay to write the brief.
 */
export class WarmUp {
  readonly #batches = new WeakMap<Batch, { leader: LiveAgent; followers: Set<() => void> } | "warm">();

  wait(agent: LiveAgent): Promise<void> | undefined {
    const { origin, spawn } = agent.node;
    if (!origin || origin.members.length < 2 || (spawn?.prompt.length ?? 0) < WORTH_WAITING_CHARS) return undefined;
    const warming = this.#batches.get(origin) ?? { leader: agent, followers: new Set() };
    this.#batches.set(origin, warming);
    if (warming === "warm" || warming.leader === agent) return undefined;
    return agent.offTheClock((resolve) => {
      warming.followers.add(resolve);
      return () => warming.followers.delete(resolve);
    });
  }

  /** The agent's response has begun, or never will. */
  release(agent: LiveAgent): void {
    const { origin } = agent.node;
    const warming = origin && this.#batches.get(origin);
    if (!origin || !warming || warming === "warm" || warming.leader !== agent) return;
    this.#batches.set(origin, "warm");
    for (const follower of warming.followers) follower();
  }
}
