import { createHash } from "node:crypto";
import { asSettings, defined } from "../base/records.js";
import { AgentNode, Batch } from "./agent-node.js";
import { ProviderBatches } from "./batch-records.js";
import { type Kind, kindOf } from "./kinds.js";
import { isFinal } from "./outcome.js";
import { Questions } from "./questions.js";
import { RunClock } from "./run-clock.js";
import { ROOT_ID, type RunRecord, type RunRecordOf, USER_KEY } from "./run-records.js";
import { SuiteState } from "./suite-records.js";
import { addUsage, addUsd, emptyUsage, totalTokens, totalUsd, type Usage, weightedTokens } from "./usage.js";
import { WorkflowState } from "./workflow-records.js";
import { WorkspaceState } from "./workspace-records.js";

/** The same call and item always give the same child, so a replay finds it or starts it, never both. */
function childId(callKey: string, position: number): string {
  const digest = createHash("sha256").update(`${callKey}/${position}`).digest();
  // The letter keeps an id from being read as a child's number.
  return `a${digest.readBigUInt64BE().toString(36).padStart(10, "0").slice(-10)}`;
}

/** A run, as the records of `run.jsonl` make it. A live run and a replay both go through `apply`. */
export class RunState {
  readonly header: RunRecordOf<"run">;
  /** The options and models in force. */
  session: RunRecordOf<"run" | "resume">;
  readonly root = new AgentNode(ROOT_ID, 0);
  readonly agents = new Map<string, AgentNode>([[ROOT_ID, this.root]]);
  readonly batches = new Map<string, Batch>();
  /** Keys of the calls that sent a message, which must not send it again. */
  readonly messageKeys = new Set<string>();
  /** Who has taken each child of an earlier run, by `RUN/AGENT`. */
  readonly reused = new Map<string, AgentNode | undefined>();
  /** Permits that nothing has settled: requests in flight, and those whose cost was never learned. */
  readonly openPermits = new Map<number, RunRecordOf<"permit">>();
  readonly byModel = new Map<string, { usage: Usage; searches: number; costUsd: number | null }>();
  readonly providerBatches = new ProviderBatches();
  readonly questions = new Questions();
  readonly workspace = new WorkspaceState();
  readonly suite = new SuiteState();
  /** By the id of each one's node. */
  readonly workflows = new Map<string, WorkflowState>();
  /** Used, or reserved by a permit. */
  committedTokens = 0;
  /** The same for models with no known price, and with cache reads at a tenth. */
  unpricedTokens = 0;
  /** Children that models and scripts started, which `maxAgents` limits. */
  delegated = 0;
  apiMs = 0;
  /** What the run cost less than with no cache. */
  savedUsd: number | null = 0;
  readonly clock: RunClock;
  end: RunRecordOf<"run_end"> | undefined;
  lastRecord: number;

  constructor(header: RunRecordOf<"run">) {
    this.header = header;
    this.session = header;
    this.lastRecord = header.n;
    this.clock = new RunClock(header.at);
  }

  get kind(): Kind {
    return kindOf(this.header);
  }

  get costUsd(): number | null {
    return totalUsd([...this.byModel.values()].map(({ costUsd }) => costUsd));
  }

  /** The most that requests can have cost whose reply has not arrived whole. */
  get unconfirmedUsd(): number | null {
    return totalUsd([...this.openPermits.values()].map(({ usd }) => usd));
  }

  /** The children that a map was started for. */
  get items(): readonly AgentNode[] {
    return this.kind.hasItems ? (this.root.children[0]?.origin?.members ?? []) : [];
  }

  /** What `run_end` keeps, so that a list of runs needs no replay. */
  get totals(): Pick<RunRecordOf<"run_end">, "costUsd" | "unconfirmedUsd" | "children" | "itemsLeft"> {
    const { costUsd, unconfirmedUsd, agents, items } = this;
    const itemsLeft = items.filter(({ status }) => !isFinal(status)).length;
    return { costUsd, unconfirmedUsd, children: agents.size - 1, itemsLeft };
  }

  /** Whether it is an agent with a loop, which can be sent reports. A workflow, or the root of a map or a suite, is none. */
  hasModel(node: AgentNode | undefined): boolean {
    return node !== undefined && (node.spawn ? !node.spawn.workflow : this.kind.hasParent);
  }

  isWorkflow(node: AgentNode): boolean {
    return node.spawn ? node.spawn.workflow === true : this.kind.hasScript;
  }

  /** The model that the agent will run on when it next starts. */
  modelFor(node: AgentNode): string {
    return node.spawn ? (node.spawn.model ?? this.session.childModel) : this.session.model;
  }

  /** A record about an agent whose `spawn` line was damaged changes nothing but the totals. */
  apply(record: RunRecord): void {
    this.lastRecord = Math.max(this.lastRecord, record.n);
    this.clock.apply(record);
    const node = "agentId" in record ? this.agents.get(record.agentId) : undefined;
    switch (record.type) {
      case "run":
        return;
      case "resume":
        if (record.byCaller && !this.session.byCaller) this.#endGrants();
        this.session = record;
        this.end = undefined;
        return;
      case "spawn":
        return this.#spawn(record);
      case "skill":
        if (node)
          (node.skills ??= new Map()).set(record.name, record.allows || (node.skills.get(record.name) ?? false));
        if (node && record.brief !== undefined) node.promptOverride = record.brief;
        return;
      case "reuse":
        if (record.from) this.reused.set(`${record.from.run}/${record.from.agent}`, node);
        if (node) node.reuse = record;
        return;
      case "continue":
        return node && this.#continue(node, record);
      case "status":
        return node && this.#setStatus(node, record);
      case "permit":
        this.openPermits.set(record.n, record);
        if (node?.reuse?.from) node.reuse = undefined;
        if (record.batch) this.providerBatches.claims.set(record.agentId, { ...record.batch, permit: record.n });
        node?.setClock(record.runningMs, node.status === "running" ? record.at : undefined);
        if (record.usd === null) this.unpricedTokens += record.tokens;
        return this.#commit(node, record.usd, record.tokens);
      case "settle":
        return this.#settle(node, record);
      case "bound": {
        const permit = this.openPermits.get(record.permit);
        if (!permit) return;
        this.openPermits.set(record.permit, { ...permit, usd: record.usd, tokens: record.tokens });
        if (permit.usd === null) this.unpricedTokens += record.tokens - permit.tokens;
        return this.#commit(node, (record.usd ?? 0) - (permit.usd ?? 0), record.tokens - permit.tokens);
      }
      case "message":
        if (node && record.key.startsWith(USER_KEY)) node.hasHeardFromUser = true;
        return this.#deliver(node, record, record.text);
      case "reports": {
        const batch = this.batches.get(record.key);
        if (batch?.owner.awaited?.delete(batch)) batch.owner.mail.push({ id: record.n, batch });
        return;
      }
      case "compact":
        node?.mail.push({ id: record.n, compact: true });
        return;
      case "limits": {
        const { options, asked } = this.session;
        const limits = asSettings(record.limits);
        this.session = {
          ...this.session,
          options: defined({ ...options, ...limits }),
          asked: defined({ ...asked, ...limits }),
        };
        return this.suite.changeLimits(limits);
      }
      case "question":
      case "answer":
        return this.questions.apply(record);
      case "batch":
        return this.providerBatches.apply(record);
      case "workspace":
        return this.workspace.apply(record.step);
      case "suite":
      case "score":
        return this.suite.apply(record);
      case "workflow_pass":
        if (this.workflows.has(record.agentId)) return this.workflows.get(record.agentId)?.apply(record);
        return void this.workflows.set(record.agentId, new WorkflowState(record));
      case "workflow_result":
      case "workflow_command":
      case "workflow_log":
        return this.workflows.get(record.agentId)?.apply(record);
      case "stop":
        if (node) node.stopOrder = record;
        return;
      case "agent_end":
        return node && this.#end(node, record);
      case "run_end":
        this.end = record;
        return;
    }
  }

  #openBatch(key: string, owner: AgentNode, background: boolean): Batch {
    const batch = new Batch(key, owner, background);
    this.batches.set(key, batch);
    if (background) (owner.awaited ??= new Set()).add(batch);
    return batch;
  }

  #spawn(record: RunRecordOf<"spawn">): void {
    const parent = this.agents.get(record.parentId);
    if (!parent || this.batches.has(record.key)) return;
    const batch = this.#openBatch(record.key, parent, record.background);
    for (const [position, item] of (record.items ?? [undefined]).entries()) {
      const node = new AgentNode(childId(record.key, position), this.agents.size, batch, record, item);
      this.agents.set(node.id, node);
      batch.members.push(node);
      parent.children.push(node);
    }
    if (record.call || (this.hasModel(parent) && !record.workflow)) this.delegated += batch.members.length;
  }

  #setStatus(node: AgentNode, { status, model, at }: RunRecordOf<"status">): void {
    node.laterMs = node.runningMsAt(at) - node.runningMs;
    Object.assign(node, { status, model, started: true, runningSince: status === "running" ? at : undefined });
  }

  /** What the user allowed in a run of their own does not pass to a caller, who can give it any task. */
  #endGrants(): void {
    this.questions.endGrants();
    for (const name of this.root.skills?.keys() ?? []) this.root.skills?.set(name, false);
  }

  #deliver(node: AgentNode | undefined, { n, key }: { n: number; key: string }, text: string): void {
    this.messageKeys.add(key);
    const isPrompt = node === this.root && key.startsWith(USER_KEY);
    // The user has spoken, so the task that a skill was loaded for is over.
    if (isPrompt) this.root.skills = undefined;
    node?.mail.push({ id: n, text, ...(isPrompt && { isPrompt }) });
  }

  #continue(node: AgentNode, record: RunRecordOf<"continue">): void {
    node.status = "queued";
    node.stopOrder = undefined;
    node.setClock(0);
    node.continuedAt = record.at;
    if (record.redo) {
      node.attempt++;
      node.landingsBeforeRedo = this.workspace.landings.length;
      node.earlierUsd = node.treeUsd;
      node.promptOverride = record.redo.prompt ?? node.promptOverride;
      node.started = false;
      node.outcome = undefined;
      node.mail = [];
      node.awaited = undefined;
    }
    if (record.message) this.#deliver(node, record, record.message);
    if (!node.parent) return;
    node.batch = this.#openBatch(record.key, node.parent, record.background);
    node.batch.members.push(node);
  }

  #commit(node: AgentNode | undefined, usd: number | null, tokens: number): void {
    this.committedTokens += tokens;
    for (let payer: AgentNode | undefined = node ?? this.root; payer; payer = payer.parent) payer.treeUsd += usd ?? 0;
  }

  #settle(node: AgentNode | undefined, record: RunRecordOf<"settle">): void {
    const permit = this.openPermits.get(record.permit);
    this.openPermits.delete(record.permit);
    if (permit?.batch) this.providerBatches.settle(record.permit, totalTokens(record.usage) > 0);
    this.#commit(node, (record.usd ?? 0) - (permit?.usd ?? 0), totalTokens(record.usage) - (permit?.tokens ?? 0));
    if (permit?.usd === null) this.unpricedTokens -= permit.tokens;
    if (record.usd === null) this.unpricedTokens += weightedTokens(record.usage);
    this.apiMs += record.durationMs;
    const { savedUsd = 0 } = record;
    this.savedUsd = addUsd(this.savedUsd, savedUsd);
    const model = this.byModel.get(record.model) ?? { usage: emptyUsage(), searches: 0, costUsd: 0 };
    model.searches += record.searches ?? 0;
    this.byModel.set(record.model, model);
    for (const account of node ? [model, node] : [model]) {
      addUsage(account.usage, record.usage);
      account.costUsd = addUsd(account.costUsd, record.usd);
    }
  }

  #end(node: AgentNode, { n, outcome, runningMs }: RunRecordOf<"agent_end">): void {
    node.endRecord = n;
    node.status = outcome.status;
    node.outcome = outcome;
    node.setClock(runningMs);
    node.mail = node.mail.filter(({ id }) => id > outcome.mailRead);
    if (!isFinal(outcome.status)) return;
    node.stopOrder = undefined;
    this.providerBatches.claims.delete(node.id);
    this.questions.withdraw(node.id);
  }
}
