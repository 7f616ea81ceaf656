import { messageOf } from "../base/errors.js";
import { takeFirst } from "../base/lists.js";
import type { Lock } from "../base/lock.js";
import { rewriting } from "../base/rewrite-paths.js";
import type {
  BatchAnswer,
  CheckUse,
  HandIn,
  Host,
  Letter,
  Mailbox,
  MergeFailure,
  Permit,
  PermitRequest,
  Question,
  Settlement,
} from "../loop/host.js";
import { resolveModelName } from "../model/catalog.js";
import type { Fault, RateLimit } from "../model/faults.js";
import type { Policy } from "../policy/access.js";
import type { HookEventInput } from "../policy/hooks/protocol.js";
import type { HookOutcome } from "../policy/hooks/runner.js";
import { skillNamedIn } from "../tools/skill.js";
import type { CallPlace, TaskInput } from "../tools/task.js";
import type { HostedTool, Resource, ToolOutput, Watched, WatchRequest } from "../tools/tool.js";
import type { WorkflowHost, WorkflowRequest } from "../tools/workflow.js";
import { StorageError } from "../transcript/jsonl.js";
import type { Gate } from "./admission/gate.js";
import type { Recovery } from "./admission/recovery.js";
import type { WarmUp } from "./admission/warm-up.js";
import type { Approvals } from "./approvals.js";
import { commandRules, isAllowedBy } from "./command-grants.js";
import type { BatchedChild } from "./batches/batched-child.js";
import type { Delegation } from "./delegation.js";
import { callHostedTool } from "./hosted-call.js";
import type { LiveAgent } from "./live-agent.js";
import type { Copies } from "./merging/copies.js";
import type { Edits } from "./merging/edits.js";
import type { Merging } from "./merging/merging.js";
import { acquireResource } from "./resources.js";
import type { RunContext } from "./run-context.js";

/** What all agents of a run take turns at. */
export interface Services {
  gate: Gate;
  recovery: Recovery;
  shells: Lock;
  warmUp: WarmUp;
  approvals: Approvals;
  copies: Copies;
  merging: Merging;
  edits: Edits;
  /** The agent's own, in a run with batches. */
  batched?: BatchedChild | undefined;
}

/** The run, as one agent may use it. */
export class AgentHost implements Host, WorkflowHost {
  readonly #run: RunContext;
  readonly #services: Services;
  readonly #agent: LiveAgent;
  readonly #delegation: Delegation;
  readonly #policy: Policy;
  readonly #hostedTools: ReadonlyMap<string, HostedTool> | undefined;
  /** What ends the work of each request in flight. */
  readonly #requests = new Map<number, () => void>();
  readonly #locks: { resource: Resource; release(): void }[] = [];

  constructor(
    run: RunContext,
    services: Services,
    agent: LiveAgent,
    delegation: Delegation,
    policy: Policy,
    hostedTools?: ReadonlyMap<string, HostedTool>,
  ) {
    this.#hostedTools = hostedTools;
    this.#policy = policy;
    this.#run = run;
    this.#services = services;
    this.#agent = agent;
    this.#delegation = delegation;
  }

  /** The turn whose reply a batch has brought, or will. */
  get turnInBatch(): number | undefined {
    return this.#services.batched?.claim?.turn;
  }

  async permit(request: PermitRequest): Promise<Permit> {
    const { gate, batched } = this.#services;
    if (request.renewal) return gate.admitRenewal(this.#agent, request);
    return batched ? batched.permit(request, (routed) => this.#permit(routed)) : this.#permit(request);
  }

  async #permit(request: PermitRequest): Promise<Permit> {
    const slot = this.#agent.beginWork();
    // It may be the last that could have gone on, and now waits for a slot that an asking agent holds.
    this.#services.approvals.checkProgress();
    const endWork = await slot;
    let permit: Permit | undefined;
    try {
      permit = await this.#storing(() => this.#admit(request));
      return permit;
    } finally {
      if (permit?.kind === "granted" && !permit.batch) this.#requests.set(permit.id, endWork);
      else {
        // It may lose its slot before it asks again, and those who wait for it hold theirs.
        this.#services.warmUp.release(this.#agent);
        endWork();
      }
    }
  }

  responseStarted(permit: number, limits: RateLimit[]): void {
    this.#services.gate.responseStarted(permit, limits);
    this.#services.warmUp.release(this.#agent);
  }

  async patience(permit: number, stallMs: number): Promise<number> {
    return this.#services.gate.patience(permit, stallMs);
  }

  settle(permit: number, settlement: Settlement): void {
    const { gate, warmUp, recovery } = this.#services;
    gate.settle(permit, settlement);
    this.#services.batched?.settle(permit, settlement);
    const endWork = this.#requests.get(permit);
    // A renewal held no slot, and is no progress that should put off the pause for an outage.
    if (!endWork) return;
    endWork();
    this.#requests.delete(permit);
    warmUp.release(this.#agent);
    if (!("fault" in settlement)) recovery.succeeded(this.#agent);
  }

  async awaitBatch(permit: number, params: string | null): Promise<BatchAnswer | Fault> {
    const { batched, recovery } = this.#services;
    if (!batched) throw new Error("This run has no batches.");
    const answer = await this.#storing(() => batched.awaitBatch(permit, params));
    if (!("fault" in answer)) recovery.succeeded(this.#agent);
    return answer;
  }

  awaitRetry(fault: Fault, attempt: number): Promise<void> {
    return this.#services.recovery.awaitRetry(this.#agent, fault, attempt);
  }

  awaitMail(mailbox: Mailbox): Promise<Letter[]> {
    return this.#storing(() => this.#delegation.awaitMail(mailbox));
  }

  async runHooks(input: HookEventInput): Promise<HookOutcome> {
    const agent = this.#agent;
    const { hooks, models, plan } = this.#run.sessionOf(agent.node);
    // The other hooks have run when the user spoke.
    const onlyModels = input.hook_event_name === "UserPromptSubmit";
    const outcome = await this.#storing(() =>
      hooks.run(this.#run, agent.node, this.#policy, input, agent.signal, onlyModels),
    );
    for (const check of outcome.checks ?? []) {
      const model = check.modelName && resolveModelName(check.modelName, plan.settings.modelAliases);
      if (model && (await models.isUsable(model))) check.model = models.info(model);
    }
    // A guard that was cut off has not said no, and is asked again at a resume.
    if (agent.signal.aborted) agent.throwIfHalted();
    for (const message of outcome.warnings) this.#run.emit({ type: "warning", agentId: agent.node.id, message });
    const endsAnyway = input.hook_event_name === "Stop" || input.hook_event_name === "SubagentStop";
    if (outcome.stop !== undefined && !endsAnyway)
      agent.stop({ status: "cancelled", cause: "stopped_by_hook", error: `A hook stopped it: ${outcome.stop}` });
    return outcome;
  }

  async ask(question: Question): ReturnType<Host["ask"]> {
    const { session, state } = this.#run;
    const isCoveredBy = (rules: readonly string[]): Promise<boolean> =>
      isAllowedBy(rules, session, this.#agent.node, this.#policy, question);
    if (state.root.skills && (await isCoveredBy(commandRules(session, state.root)))) return "allowed";
    return this.#services.approvals.ask(this.#agent, question, isCoveredBy);
  }

  land(handIn: HandIn): Promise<MergeFailure | undefined> {
    return this.#usingGit(() => this.#services.merging.land(this.#agent, this.#policy, handIn));
  }

  objectionToCheck(use: CheckUse): Promise<string | undefined> {
    return this.#usingGit(() => this.#services.merging.objectionToCheck(this.#agent, this.#policy, use));
  }

  async lock(resource: Resource): Promise<void> {
    const endWork = await this.#agent.beginWork();
    let held = false;
    let release = (): void => undefined;
    const giveBack = (): void => {
      release();
      endWork();
    };
    await this.#agent.offTheClock<void>((resolve) => {
      release = acquireResource(resource, this.#services.shells, () => {
        held = true;
        this.#locks.push({ resource, release: giveBack });
        resolve();
      });
      return () => held || giveBack();
    }, true);
  }

  unlock(resource: Resource): void {
    takeFirst(this.#locks, (lock) => lock.resource === resource)?.release();
  }

  watch(request: WatchRequest): Promise<number | undefined> {
    return this.#services.edits.watch(this.#agent.node, request);
  }

  unwatch(id: number, goesOn?: boolean): Promise<Watched> {
    return this.#services.edits.unwatch(id, goesOn);
  }

  startChildren(input: TaskInput, place: CallPlace): Promise<ToolOutput> {
    return this.#storing(() => this.#delegation.start(this.#forChildren(input), place));
  }

  runWorkflow(request: WorkflowRequest, place: CallPlace): Promise<ToolOutput> {
    return this.#storing(() => this.#delegation.runWorkflow(request, place));
  }

  messageChild(agentId: string, message: string, place: CallPlace): Promise<ToolOutput> {
    return this.#storing(() => this.#delegation.message(agentId, message, place));
  }

  stopChild(agentId: string, place: CallPlace): Promise<ToolOutput> {
    return this.#storing(() => this.#delegation.stop(agentId, place));
  }

  async hasCall(key: string): Promise<boolean> {
    return this.#run.state.batches.has(key);
  }

  async listChildren(): Promise<string> {
    return this.#delegation.list();
  }

  async callTool(name: string, input: unknown, toolUseId: string): Promise<ToolOutput> {
    const { node } = this.#agent;
    const { hooks } = this.#run.sessionOf(node);
    const tool = this.#hostedTools?.get(name);
    if (!tool) throw new Error(`There is no tool named ${name}.`);
    const endWork = await this.#agent.beginWork();
    try {
      // It knows nothing of an agent's copy, so what it changes is in the user's own files.
      const id = tool.readOnly
        ? undefined
        : await this.watch({ targets: [], anywhere: true, hint: JSON.stringify(input) });
      const output = await callHostedTool(this.#agent, tool, input, toolUseId).finally(
        () => id !== undefined && this.unwatch(id),
      );
      const skill = name === "Skill" && !output.isError && skillNamedIn(input);
      if (skill && hooks.comeWith(skill)) this.#run.record({ type: "skill", agentId: node.id, name: skill });
      return output;
    } finally {
      endWork();
    }
  }

  /** Gives back all that the agent still holds, which is something only if its thread was lost. */
  close(): void {
    const { gate, warmUp, recovery } = this.#services;
    this.#agent.rejectWaits(new Error("The agent's loop has ended."));
    for (const lock of this.#locks.splice(0)) lock.release();
    for (const endWork of this.#requests.values()) endWork();
    gate.abandon(this.#agent.node);
    this.#services.batched?.close();
    warmUp.release(this.#agent);
    recovery.forget(this.#agent);
  }

  async #admit(request: PermitRequest): Promise<Permit> {
    const agent = this.#agent;
    const { turn } = request;
    if (turn?.stage === "first") await this.#services.warmUp.wait(agent);
    if (turn && this.#policy.copy) await this.#usingGit(() => this.#services.merging.updateParentsCopy(agent));
    agent.throwIfHalted();
    const letters = turn ? this.#delegation.unreadMail(turn.mailbox) : [];
    if (letters.length > 0) return { kind: "mail", letters };
    if (turn?.stage === "middle" && agent.isNearTimeout) return { kind: "wrap_up", limit: "timeout" };
    return this.#services.gate.admit(agent, request);
  }

  async #usingGit<Answer>(work: () => Promise<Answer>): Promise<Answer> {
    try {
      return await work();
    } catch (error) {
      // Git fails for the whole run, as on a full disk. The work is safe in its copy, and a resume hands it in again.
      if (!this.#agent.signal.aborted) this.#run.pause("workspace", `Work could not be merged: ${messageOf(error)}`);
      this.#agent.throwIfHalted();
      throw error;
    }
  }

  /** A path in the parent's copy means nothing to a child, and in a check it would lead out of the work that is checked. */
  #forChildren(input: TaskInput): TaskInput {
    const { cwd, copy } = this.#policy;
    const verify = input.verify && rewriting(new Map([[cwd, "."]]))(input.verify);
    const isParentsCopy = copy && !this.#agent.node.parent;
    return { ...(isParentsCopy ? rewriting(new Map([[copy.root, copy.mainRoot]]))(input) : input), verify };
  }

  /** Reports may be saved to files on their way. A full disk then pauses the run, and is no error of the call's. */
  async #storing<Answer>(work: () => Promise<Answer>): Promise<Answer> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof StorageError)) throw error;
      this.#run.pause("storage", error.message);
      this.#agent.throwIfHalted();
      throw error;
    }
  }
}
