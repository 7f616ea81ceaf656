import { createHash } from "node:crypto";
import { getOrAdd } from "../../base/lists.js";
import { FORK_TYPE } from "../../config/agent-types.js";
import { parseCallKey } from "../../tools/task.js";
import type { AgentNode, Batch } from "../../transcript/agent-node.js";
import type { RunRecordOf } from "../../transcript/run-records.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";

/** With less in common, a few siblings save too little to be worth the wait for a first token. */
const LONG_PREFIX_CHARS = 6000;
/** So many save enough on their tools and system prompt alone, if the wait is short. */
const MANY_SIBLINGS = 10;
const SHORT_WAIT_MS = 3000;

/** Siblings that begin with the same prefix. */
interface Group {
  isLong: boolean;
  leader?: LiveAgent;
  followers: Set<() => void>;
  isWarm: boolean;
}

function warm(group: Group): void {
  group.isWarm = true;
  group.leader = undefined;
  for (const follower of group.followers) follower();
}

/**
 * Lets the first child of a shared prefix go ahead alone. A cache entry can be read only once the response that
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
      const timer = group.isLong ? undefined : setTimeout(warm, SHORT_WAIT_MS, group);
      group.followers.add(resolve);
      return () => {
        clearTimeout(timer);
        group.followers.delete(resolve);
      };
    });
  }

  /** The agent's response has begun, or never will. */
  release(agent: LiveAgent): void {
    const { origin } = agent.node;
    const group = origin && this.#byBatch.get(origin);
    if (group?.leader === agent) warm(group);
  }

  #groupOf(node: AgentNode, spawn: RunRecordOf<"spawn">): Group | undefined {
    const { key, prompt, items, sharedChars = 0, agentType, model, scope } = spawn;
    const brief = items ? prompt : prompt.slice(0, sharedChars);
    // A fork has its instructions from its parent's cache, and attempts of a suite may differ in any way.
    const instructions = agentType === FORK_TYPE || scope ? "" : this.#run.sessionOf(node).plan.files.instructions;
    const isLong = instructions.length + brief.length >= LONG_PREFIX_CHARS;
    const areMany = !scope && (node.parent?.children.length ?? 0) >= MANY_SIBLINGS;
    if (!isLong && !areMany) return undefined;
    const shared = isLong ? createHash("sha256").update(brief).digest("base64") : "";
    const { agentName, reply } = parseCallKey(key);
    const prefix = [agentName, reply, agentType, model, shared].join(" ");
    return getOrAdd(this.#byPrefix, prefix, () => ({ isLong, followers: new Set(), isWarm: false }));
  }
}
