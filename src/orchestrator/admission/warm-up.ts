import { createHash } from "node:crypto";
import { getOrAdd } from "../../base/lists.js";
import { FORK_TYPE } from "../../config/agent-types.js";
import { parseCallKey } from "../../tools/task.js";
import type { AgentNode, Batch } from "../../transcript/agent-node.js";
import type { RunRecordOf } from "../../transcript/run-records.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";

/** A shorter prefix saves too little to be worth the wait for a first token. */
const WORTH_WAITING_CHARS = 6000;

/** Siblings that begin with the same long prefix. */
interface Group {
  leader?: LiveAgent;
  followers: Set<() => void>;
  isWarm: boolean;
}

/**
 * Lets the first child of a long shared prefix go ahead alone. A cache entry can be read only once the response that
 * writes it has begun, so children that all start at once would each pay to write the prefix.
 */
export class WarmUp {
  readonly #run: Pick<RunContext, "sessionOf">;
  readonly #byPrefix = new Map<string, Group>();
  readonly #byBatch = new WeakMap<Batch, Group | undefined>();

  constructor(run: Pick<RunContext, "sessionOf">) {
    this.#run = run;
  }

  wait(agent: LiveAgent): Promise<void> | undefined {
    const { origin, spawn } = agent.node;
    if (!origin || !spawn) return undefined;
    if (!this.#byBatch.has(origin)) this.#byBatch.set(origin, this.#groupOf(agent.node, spawn));
    const group = this.#byBatch.get(origin);
    if (!group || group.isWarm || (group.leader ??= agent) === agent) return undefined;
    return agent.offTheClock((resolve) => {
      group.followers.add(resolve);
      return () => group.followers.delete(resolve);
    });
  }

  /** The agent's response has begun, or never will. */
  release(agent: LiveAgent): void {
    const { origin } = agent.node;
    const group = origin && this.#byBatch.get(origin);
    if (group?.leader !== agent) return;
    group.isWarm = true;
    group.leader = undefined;
    for (const follower of group.followers) follower();
  }

  #groupOf(node: AgentNode, spawn: RunRecordOf<"spawn">): Group | undefined {
    const { key, prompt, items, sharedChars = 0, agentType, model, scope } = spawn;
    const brief = items ? prompt : prompt.slice(0, sharedChars);
    // A fork has its instructions from its parent's cache, and attempts of a suite may differ in any way.
    const instructions = agentType === FORK_TYPE || scope ? "" : this.#run.sessionOf(node).plan.files.instructions;
    if (instructions.length + brief.length < WORTH_WAITING_CHARS) return undefined;
    const { agentName, reply } = parseCallKey(key);
    const prefix = [agentName, reply, agentType, model, createHash("sha256").update(brief).digest("base64")].join(" ");
    return getOrAdd(this.#byPrefix, prefix, () => ({ followers: new Set(), isWarm: false }));
  }
}
