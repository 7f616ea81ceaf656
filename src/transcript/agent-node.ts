import { type AgentStatus, isFinal, type Outcome } from "./outcome.js";
import type { RunRecordOf } from "./run-records.js";
import { emptyUsage, type Usage } from "./usage.js";

/** The children that one call waits for, or hears from later. */
export class Batch {
  readonly key: string;
  readonly owner: AgentNode;
  readonly background: boolean;
  readonly members: AgentNode[] = [];
  #ended = 0;

  constructor(key: string, owner: AgentNode, background: boolean) {
    this.key = key;
    this.owner = owner;
    this.background = background;
  }

  get done(): boolean {
    // Counting on from where it stood keeps a batch of thousands linear.
    while (this.#ended < this.members.length && isFinal((this.members[this.#ended] as AgentNode).status)) this.#ended++;
    return this.#ended === this.members.length;
  }
}

/** `id` is the number of the record in `run.jsonl` that sent it. */
export type Mail =
  { id: number; text: string; isPrompt?: boolean } | { id: number; batch: Batch } | { id: number; compact: true };

/** One agent of a run's tree, as `run.jsonl` tells it. */
export class AgentNode {
  readonly id: string;
  /** Its place in the order of starting; the parent of all is 0. */
  readonly number: number;
  /** A workflow is no level of its own. */
  readonly depth: number;
  /** The call that started it and the record of that call; neither exists for the parent of all. */
  readonly origin: Batch | undefined;
  readonly spawn: RunRecordOf<"spawn"> | undefined;
  readonly item: string | undefined;
  status: AgentStatus = "queued";
  /** The model that it last ran on. */
  model: string | undefined;
  /** How it last stopped. */
  outcome: Outcome | undefined;
  /** The number of the record that says so. */
  endRecord = 0;
  /** The batch that awaits its next report. */
  batch: Batch | undefined;
  readonly children: AgentNode[] = [];
  /** Its background batches whose reports are still to be sent. */
  awaited: Set<Batch> | undefined;
  mail: Mail[] = [];
  /** The skills whose hooks bind it and all below it, each with whether its `allowed-tools` apply too. */
  skills: Map<string, boolean> | undefined;
  hasHeardFromUser = false;
  /** What `--reuse` made of it. One that goes on to ask its model no longer counts as reused. */
  reuse: Pick<RunRecordOf<"reuse">, "from" | "why"> | undefined;
  /** Why it was told to stop, until it has. */
  stopOrder: Pick<RunRecordOf<"stop">, "cause" | "reason"> | undefined;
  /** Counts from 1, and goes up when the agent is redone. */
  attempt = 1;
  /** How many landings the run had when it was last redone. */
  landingsBeforeRedo = 0;
  promptOverride: string | undefined;
  /** Whether this attempt ever held a slot, and so may have a transcript. */
  started = false;
  readonly usage: Usage = emptyUsage();
  costUsd: number | null = 0;
  /** Spent, or reserved by a permit, by it and all below it. */
  treeUsd = 0;
  /** The part of that which earlier attempts spent. */
  earlierUsd = 0;
  /** As of its last request or end. */
  runningMs = 0;
  /** For looking at a live run: the time that it has run since then, and when it last began to, if it still does. */
  laterMs = 0;
  runningSince: number | undefined;
  /** When it was last set to work again after an end. */
  continuedAt = 0;

  constructor(id: string, number: number, origin?: Batch, spawn?: RunRecordOf<"spawn">, item?: string) {
    this.id = id;
    this.number = number;
    this.depth = origin ? origin.owner.depth + (spawn?.workflow ? 0 : 1) : 0;
    this.origin = origin;
    this.batch = origin;
    this.spawn = spawn;
    this.item = item;
  }

  get parent(): AgentNode | undefined {
    return this.origin?.owner;
  }

  /** Unique to the attempt: the stem of its files' names and of its calls' keys. */
  get name(): string {
    return this.nameOf(this.attempt);
  }

  nameOf(attempt: number): string {
    return attempt === 1 ? this.id : `${this.id}.${attempt}`;
  }

  /** In a suite, the agent that opened the scope that it works in, which may be itself. */
  get head(): AgentNode | undefined {
    return this.spawn?.scope ? this : this.parent?.head;
  }

  /** Its depth as `maxDepth` counts it: from its head, if it has one. */
  get level(): number {
    return this.depth - (this.head?.depth ?? 0);
  }

  setClock(runningMs: number, runningSince?: number): void {
    Object.assign(this, { runningMs, laterMs: 0, runningSince });
  }

  /** Its running time in a run that is live at `now`. A wait for a rate limit counts, until its next request corrects that. */
  runningMsAt(now: number): number {
    return this.runningMs + this.laterMs + Math.max(0, now - (this.runningSince ?? now));
  }

  /** It and all below it. */
  subtree(): AgentNode[] {
    return [this, ...this.children.flatMap((child) => child.subtree())];
  }

  /** It and its ancestors, nearest first. */
  lineage(): AgentNode[] {
    return [this, ...(this.parent?.lineage() ?? [])];
  }
}
