import { findAgent } from "../runs/stored-runs.js";
import { parseCallKey } from "../tools/task.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { AgentDetail } from "./protocol.js";
import { Recent } from "./recent.js";
import { RunFeed } from "./run-feed.js";
import { readSavedOutput } from "./saved-output.js";
import { TranscriptIndex } from "./transcript-index.js";

const TRANSCRIPTS_KEPT = 32;

/** All that the page can ask about one run. Files are found through the run's records, never by a given name. */
export class RunReader {
  readonly feed: RunFeed;
  readonly #indexes = new Recent<TranscriptIndex>(TRANSCRIPTS_KEPT);

  constructor(dir: string) {
    this.feed = new RunFeed(dir);
  }

  transcript(agent: string, attempt: number): TranscriptIndex {
    const { id } = this.#find(agent);
    return this.#index(attempt === 1 ? id : `${id}.${attempt}`);
  }

  detail(agent: string): AgentDetail {
    const node = this.#find(agent);
    const { id, origin, outcome, spawn, promptOverride } = node;
    const whole = outcome?.reportPath ? readSavedOutput(this.feed.dir, outcome.reportPath, node.head?.id) : undefined;
    const caller = origin && parseCallKey(origin.key).agentName;
    // The parent may have been redone since, and the attempt that made the call is the one that was told.
    const parentName = origin && (caller?.match(/^(\w+)\.\d+$/)?.[1] === origin.owner.id ? caller : origin.owner.id);
    return {
      brief: promptOverride ?? spawn?.prompt ?? this.feed.state.header.prompt,
      outcome: outcome ? { ...outcome, summary: whole ?? outcome.summary } : null,
      told: origin && parentName ? this.#index(parentName).told(id, origin.key) : [],
      score: this.feed.suite?.scoreOf(node),
    };
  }

  #find(agent: string): AgentNode {
    return this.feed.state.agents.get(agent) ?? findAgent(this.feed.state, agent);
  }

  #index(name: string): TranscriptIndex {
    return this.#indexes.get(name, () => new TranscriptIndex(this.feed.dir, name)).refresh();
  }
}
