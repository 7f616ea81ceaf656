import { basename } from "node:path";
import { Recent } from "../base/recent.js";
import { stateOfUnread } from "../runs/messages.js";
import { outputPages } from "../runs/saved-output.js";
import { findAgent, nameOfAttempt } from "../runs/stored-runs.js";
import { type OpenedWorkflow, workflowOf } from "../runs/workflows.js";
import { parseCallKey } from "../tools/task.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { runPaths } from "../transcript/run-paths.js";
import type { AgentDetail, ShownMessage, Told } from "./protocol.js";
import { RunFeed } from "./run-feed.js";
import { TranscriptIndex } from "./transcript-index.js";

const TRANSCRIPTS_KEPT = 32;

/** All that the page can ask about one run. Files are found through the run's records, never by a given name. */
export class RunReader {
  feed: RunFeed;
  readonly #indexes = new Recent<TranscriptIndex>(TRANSCRIPTS_KEPT);

  constructor(dir: string) {
    this.feed = new RunFeed(dir);
  }

  async refresh(): Promise<void> {
    if (await this.feed.refresh()) return;
    const feed = new RunFeed(this.feed.dir);
    await feed.refresh();
    this.feed = feed;
  }

  transcript(agent: string, attempt: number): TranscriptIndex {
    return this.#index(nameOfAttempt(this.#find(agent), attempt));
  }

  workflow(agent: string, from = 0): OpenedWorkflow | undefined {
    return workflowOf(this.feed.state, this.#find(agent), from);
  }

  detail(agent: string): AgentDetail {
    const node = this.#find(agent);
    const { outcome, spawn, promptOverride } = node;
    return {
      brief: promptOverride ?? spawn?.prompt ?? this.feed.state.header.prompt,
      outcome: outcome ? { ...outcome, summary: this.#wholeReport(node) || outcome.summary } : null,
      told: this.#told(node),
      messages: this.#messages(node),
      score: this.feed.suite?.scoreOf(node),
    };
  }

  #wholeReport({ outcome, head }: AgentNode): string {
    if (!outcome?.reportPath) return "";
    const pages = outputPages(runPaths.output(this.feed.dir, basename(outcome.reportPath), head?.id));
    return Array.from(pages, ({ text }) => text).join("");
  }

  #told({ id, origin }: AgentNode): Told[] {
    if (!origin) return [];
    const { key, owner } = origin;
    // The parent may have been redone since, and the attempt that made the call is the one that was told.
    const [caller, number = 1] = parseCallKey(key).agentName.split(".");
    const attempt = caller === owner.id ? Number(number) : 1;
    return this.#index(owner.nameOf(attempt))
      .told(id, key)
      .map((told) => ({ ...told, attempt }));
  }

  #messages(node: AgentNode): ShownMessage[] {
    return this.feed.messagesTo(node).map(({ n, key, text, attempt }) => {
      const unread = attempt === node.attempt ? stateOfUnread(node) : "never read";
      return { key, text, state: this.#index(node.nameOf(attempt)).mailRead >= n ? "read" : unread };
    });
  }

  #find(agent: string): AgentNode {
    return this.feed.state.agents.get(agent) ?? findAgent(this.feed.state, agent);
  }

  #index(name: string): TranscriptIndex {
    return this.#indexes.get(name, () => new TranscriptIndex(this.feed.dir, name)).refresh();
  }
}
