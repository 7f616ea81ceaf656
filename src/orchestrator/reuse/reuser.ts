import { messageOf } from "../../base/errors.js";
import type { AgentSetup } from "../../loop/agent.js";
import { changeOfSetup, obstacleTo } from "../../loop/reuse/earlier.js";
import { takeOver } from "../../loop/reuse/take-over.js";
import type { AgentStart } from "../../loop/run-agent.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { ToolDefinition } from "../../transcript/content.js";
import type { EarlierRun } from "./earlier-run.js";

/** What a child's predecessors are asked, and told. */
export interface Claims {
  isTaken(earlier: AgentNode): boolean;
  /** Whether that is on record. */
  take(earlier: AgentNode): boolean;
}

/** Finds each child an earlier one that would do just the same. */
export class Reuser {
  /** Each earlier child is tried once for a setup, so that many with one brief cost no more than as many with their own. */
  readonly #tried = new WeakMap<AgentSetup, Map<readonly AgentNode[], { count: number; why: string }>>();

  constructor(
    readonly earlier: EarlierRun,
    private readonly isKnown: (tool: ToolDefinition) => boolean = () => true,
  ) {}

  /** Gives `node` the transcript of such a child, or says why it has to run. */
  async serve(node: AgentNode, start: AgentStart, claims: Claims): Promise<string | undefined> {
    const alike = this.earlier.like(node);
    if (alike.length === 0)
      return `the earlier run had no child with this ${node.item === undefined ? "brief" : "prompt and item"}`;
    const ofSetup = this.#tried.get(start.setup) ?? new Map();
    const tried = ofSetup.get(alike) ?? { count: 0, why: "" };
    this.#tried.set(start.setup, ofSetup.set(alike, tried));
    while (tried.count < alike.length && !start.signal.aborted) {
      const candidate = alike[tried.count++] as AgentNode;
      if (claims.isTaken(candidate)) continue;
      const why = await this.#try(candidate, start, claims).catch(
        (error: unknown) => `its replay was cut short: ${messageOf(error)}`,
      );
      if (why === undefined) return undefined;
      tried.why = why;
    }
    return tried.why || "each earlier child with this brief serves another";
  }

  async #try(candidate: AgentNode, start: AgentStart, claims: Claims): Promise<string | undefined> {
    const earlier = this.earlier.read(candidate);
    if (typeof earlier === "string") return earlier;
    const origin = { run: this.earlier.id, agent: candidate.id };
    return (
      obstacleTo(earlier) ??
      changeOfSetup(earlier, start.setup, this.isKnown) ??
      takeOver(start, earlier, origin, () => !claims.isTaken(candidate) && claims.take(candidate))
    );
  }
}
