import { messageOf } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { Isolation, LeftWork } from "../../workspace/isolation.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";

interface Held {
  entry: LeftWork;
  wake: (trial: { landed: Promise<string[]> }) => void;
}

/**
 * Changes that the check refused one by one may pass as a whole, as a rename and its callers do. Their agents wait
 * here, holding no slot and no copy, until no sibling is at work. Then the changes are tried together.
 */
export class RefusedWork {
  readonly #run: RunContext;
  readonly #isAtWork: (node: AgentNode) => boolean;
  readonly #open: () => Promise<Isolation>;
  readonly #onWait: () => void;
  /** By parent. */
  readonly #held = new Map<AgentNode | undefined, Map<AgentNode, Held>>();

  constructor(
    run: RunContext,
    isAtWork: (node: AgentNode) => boolean,
    open: () => Promise<Isolation>,
    onWait: () => void,
  ) {
    this.#run = run;
    this.#isAtWork = isAtWork;
    this.#open = open;
    this.#onWait = onWait;
  }

  /** Whether the work landed. Rejects if the agent is stopped, or the run pauses, while it waits. */
  async hold(agent: LiveAgent, entry: LeftWork): Promise<boolean> {
    const { node } = agent;
    const { landed } = await agent.withoutSlot<{ landed: Promise<string[]> }>((wake) => {
      const siblings = this.#held.get(node.parent) ?? new Map<AgentNode, Held>();
      this.#held.set(node.parent, siblings.set(node, { entry, wake }));
      this.reconsider(node.parent);
      this.#onWait();
      return () => siblings.delete(node);
    });
    return (await landed).includes(node.name);
  }

  /** To be called when a child of `parent` has ended. */
  reconsider(parent: AgentNode | undefined): void {
    const held = this.#held.get(parent);
    if (!held?.size || this.#run.halt) return;
    const mayYetHandIn = (node: AgentNode): boolean =>
      node.spawn?.isolated === true && !held.has(node) && this.#isAtWork(node);
    if (parent?.children.findLast(mayYetHandIn)) return;
    this.#held.delete(parent);
    const group = [...held].sort(([a], [b]) => a.number - b.number).map(([, each]) => each);
    if (group.length > 1)
      this.#run.emit({
        type: "notice",
        message: `Trying together ${plural(group.length, "change")} that the check refused one by one.`,
      });
    const landed = this.#open()
      .then((isolation) => isolation.landTogether(group.map(({ entry }) => entry)))
      .catch((error: unknown) => {
        this.#run.pause("workspace", `Work could not be merged: ${messageOf(error)}`);
        throw error;
      });
    for (const { wake } of group) wake({ landed });
  }
}
