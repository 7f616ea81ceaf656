import { labelOf } from "../base/item.js";
import { Lock } from "../base/lock.js";
import { plural } from "../base/text.js";
import { DEFAULT_TYPE, FORK_TYPE } from "../config/agent-types.js";
import type { Letter, Mailbox } from "../loop/host.js";
import { MODEL_ALIASES, resolveModelName } from "../model/catalog.js";
import { citationChecker } from "../runs/sources.js";
import { redactKeys } from "../model/connection.js";
import type { CallPlace, TaskInput } from "../tools/task.js";
import type { ToolOutput } from "../tools/tool.js";
import type { WorkflowRequest } from "../tools/workflow.js";
import type { AgentNode, Batch } from "../transcript/agent-node.js";
import { isFinal } from "../transcript/outcome.js";
import type { RunRecordOf } from "../transcript/run-records.js";
import type { LiveAgent } from "./live-agent.js";
import { reportsOf, rosterOf } from "./reports.js";
import type { RunContext } from "./run-context.js";
import type { Session } from "./setup/session.js";
import type { Tree } from "./tree.js";
import { budgetOf } from "./workflows/results.js";

const MIN_MAIL_BYTES = 400;

type ScriptOptions = RunRecordOf<"spawn">["call"];

export class TooManyAgents extends Error {
  /** A script cannot do the work itself, and goes on once the limit is raised. */
  readonly forScript: string;

  constructor(maxAgents: number, left: number) {
    const limit = `the run's limit is ${plural(maxAgents, "child", "children")} (--max-agents)`;
    const advice = left > 0 ? "Ask for fewer, each with more work." : "Do the work yourself.";
    super(`No child was started: ${limit}, and ${left} more may start. ${advice}`);
    this.forScript = `The script asked for more agents, and ${limit}.`;
  }
}

/** What one agent may do with children of its own. Each call has a key, and one that is repeated takes effect once. */
export class Delegation {
  readonly #run: RunContext;
  readonly #tree: Tree;
  readonly #agent: LiveAgent;
  readonly #session: Session;
  readonly #warnings = new Set<string>();
  readonly #spawning = new Lock();

  constructor(run: RunContext, tree: Tree, agent: LiveAgent) {
    this.#run = run;
    this.#tree = tree;
    this.#agent = agent;
    this.#session = run.sessionOf(agent.node);
  }

  async start(input: TaskInput, place: CallPlace): Promise<ToolOutput> {
    const { batches } = this.#run.state;
    // One at a time, so that children are numbered and queued in the order of their calls.
    await this.#spawning.run(async () => (batches.has(place.key) ? undefined : this.spawn(input, place)));
    const batch = batches.get(place.key) as Batch;
    if (!batch.background) return this.#reportWhenDone(batch, place);
    const promise = `Started in the background. ${batch.members.length > 1 ? "Their reports come together" : "Its report comes"} as a message; end your reply to wait for it.`;
    return {
      text: [
        promise,
        ...batch.members.map(({ id, item }) => `agent_id: ${id}${item ? ` (${labelOf(item)})` : ""}`),
      ].join("\n"),
    };
  }

  async runWorkflow(request: WorkflowRequest, place: CallPlace): Promise<ToolOutput> {
    const { state, plan } = this.#run;
    const { key } = place;
    if (!state.batches.has(key)) {
      const { referenceFor, scriptAskedFor } = await import("./workflows/parents-call.js");
      const wanted = await scriptAskedFor(request, plan);
      const node = request.resumeFromRunId ? this.#child(request.resumeFromRunId) : undefined;
      const earlier = node && state.workflows.get(node.id)?.pass;
      if (node && !(earlier && isFinal(node.status))) throw new Error(`${node.id} is no workflow that has ended.`);
      const { meta, script = null } = wanted ?? earlier ?? {};
      if (!meta) return { text: await referenceFor(plan) };
      const { args = earlier?.args } = request;
      const budget = earlier?.budget ?? budgetOf(state, plan.settings.maxBudgetTokens);
      this.#agent.throwIfHalted();
      const about = { key, description: meta.name, prompt: meta.description, agentType: "workflow", background: false };
      if (!node) this.#tree.spawn({ type: "spawn", ...about, parentId: this.#agent.node.id, workflow: true });
      const agentId = (node ?? state.batches.get(key)?.members[0])?.id ?? "";
      this.#run.record({ type: "workflow_pass", agentId, meta, script, args, budget });
      if (node) this.#tree.continue({ type: "continue", key, agentId, background: false }, node);
    }
    return this.#reportWhenDone(state.batches.get(key) as Batch, place);
  }

  async message(agentId: string, text: string, place: CallPlace): Promise<ToolOutput> {
    const { state } = this.#run;
    const { key } = place;
    const child = this.#child(agentId);
    if (state.isWorkflow(child)) throw new Error("A workflow reads no messages. Call Workflow with resumeFromRunId.");
    if (!state.batches.has(key) && !state.messageKeys.has(key)) {
      this.#agent.throwIfHalted();
      this.#tree.send(child, `A message from your parent:\n${text}`, key, false);
      this.#agent.throwIfHalted();
    }
    const batch = state.batches.get(key);
    return batch
      ? this.#reportWhenDone(batch, place)
      : { text: `${child.id} will read the message before its next turn.` };
  }

  async stop(agentId: string, place: CallPlace): Promise<ToolOutput> {
    const child = this.#child(agentId);
    const hadEnded = isFinal(child.status);
    this.#tree.stop(child, "stopped_by_parent", "Its parent stopped it.");
    if (!isFinal(child.status)) await this.#agent.withoutSlot<void>((resolve) => this.#tree.onEnd(child, resolve));
    const opening = hadEnded ? `${child.id} had already ended.` : `Stopped ${child.id}.`;
    const isInMail = this.#agent.node.mail.some((mail) => "batch" in mail && mail.batch === child.batch);
    return { text: `${opening}\n${isInMail ? `Its status is ${child.status}.` : this.#reports([child], place)}` };
  }

  list(): string {
    return rosterOf(this.#agent.node.children);
  }

  unreadMail({ read, maxBytes }: Mailbox): Letter[] {
    const { node } = this.#agent;
    if (node.mail.length === 0) return [];
    node.mail = node.mail.filter(({ id }) => id > read);
    const share = Math.max(MIN_MAIL_BYTES, Math.floor(maxBytes / node.mail.length));
    return node.mail.map((mail) => {
      if ("compact" in mail) return { id: mail.id, kind: "compact", text: "" };
      if ("text" in mail) return { id: mail.id, kind: "message", text: mail.text, isPrompt: mail.isPrompt };
      const { key, members } = mail.batch;
      const news =
        members[0]?.origin === mail.batch
          ? "Background work has ended."
          : "The user had work redone. This report replaces that child's earlier one: correct what you built on it.";
      return {
        id: mail.id,
        kind: "reports",
        text: `<runtime-notice>${news}</runtime-notice>\n${this.#reports(members, { key, maxBytes: share })}`,
      };
    });
  }

  async awaitMail(mailbox: Mailbox): Promise<Letter[]> {
    const { node } = this.#agent;
    for (;;) {
      const letters = this.unreadMail(mailbox);
      if (letters.length > 0 || !node.awaited?.size) return letters;
      await this.#agent.withoutSlot<void>((resolve) => this.#tree.onMail(node, resolve));
    }
  }

  /** `call` has the options of a workflow's script, and `scriptEnd` is aborted when that no longer wants the child. */
  async spawn(
    input: TaskInput,
    { key, sharedChars }: Omit<CallPlace, "maxBytes">,
    call?: ScriptOptions,
    scriptEnd?: AbortSignal,
  ): Promise<void> {
    const { state } = this.#run;
    const { plan } = this.#session;
    const { maxDepth, maxAgents } = plan.settings;
    const parent = this.#agent.node;
    const { head } = parent;
    const agentType = this.#typeOf(input.subagent_type);
    const definition = this.#session.agentTypes.get(agentType);
    // Another model could read neither the parent's cache nor its thinking.
    const asked = agentType === FORK_TYPE ? "inherit" : input.model;
    // Public scripts name Claude's models, as agent files do, and must run on any provider.
    const isWish = call !== undefined && (MODEL_ALIASES as readonly string[]).includes(asked ?? "");
    const model = await (isWish ? this.#modelOf(undefined, asked) : this.#modelOf(asked, definition?.model));
    const { verify, output_schema: outputSchema } = input;
    const isolated =
      !definition?.readOnly &&
      !call?.readOnly &&
      (plan.isolates || (input.isolation ?? verify ?? definition?.isolation) !== undefined);
    if (isolated && head)
      throw new Error("Children cannot have copies of their own in a suite. Leave out `isolation` and `verify`.");
    if (isolated && !plan.isolates)
      await (await import("../workspace/isolation.js")).checkRepository(plan.settings.cwd);
    this.#agent.throwIfHalted();
    scriptEnd?.throwIfAborted();
    if (state.batches.has(key)) return;

    const count = input.items?.length ?? 1;
    const left = Math.max(0, maxAgents - (head ? head.subtree().length - 1 : state.delegated));
    if (parent.level >= maxDepth)
      throw new Error(`You are at the depth limit of ${maxDepth} (--max-depth). Do the work yourself.`);
    if (count > left) throw new TooManyAgents(maxAgents, left);
    const {
      description,
      prompt,
      items,
      run_in_background: background = (!call && definition?.background) ?? false,
    } = input;
    this.#tree.spawn({
      type: "spawn",
      key,
      parentId: parent.id,
      description,
      prompt,
      sharedChars: agentType === FORK_TYPE ? undefined : sharedChars,
      agentType,
      model: model ?? (head && plan.models.child),
      background,
      // They may come from a file.
      items: items?.map((item) => redactKeys(item, this.#session.models.connections)),
      isolated,
      verify,
      outputSchema,
      call,
      wholeReport: call && true,
    });
    this.#agent.throwIfHalted();
  }

  #typeOf(given: string | undefined): string {
    const types = [...this.#session.agentTypes.keys()];
    const wanted = given || DEFAULT_TYPE;
    const type =
      types.find((name) => name === wanted) ?? types.find((name) => name.toLowerCase() === wanted.toLowerCase());
    if (type) return type;
    throw new Error(`There is no subagent_type "${given}". Use one of: ${types.join(", ")}.`);
  }

  /** Nothing for the run's default, which also stands in for a model that an agent file names and the run cannot use. */
  async #modelOf(asked: string | undefined, ofType: string | undefined): Promise<string | undefined> {
    const given = asked || ofType;
    if (!given) return undefined;
    const { node } = this.#agent;
    if (given === "inherit") return this.#run.state.isWorkflow(node) ? node.parent?.model : this.#agent.model;
    const model = resolveModelName(given, this.#session.plan.settings.modelAliases);
    if (await this.#session.models.isUsable(model)) return model;
    if (!asked) {
      const message = `An agent type${this.#run.state.isWorkflow(node) ? " or the script" : ""} names the model ${given}, which this run cannot use, so ${this.#session.plan.models.child} stands in.`;
      if (!this.#warnings.has(message)) this.#run.emit({ type: "warning", agentId: node.id, message });
      this.#warnings.add(message);
      return undefined;
    }
    throw new Error(
      `The model "${given}" is not available. Leave \`model\` out, or try one of: ${MODEL_ALIASES.join(", ")}.`,
    );
  }

  #child(agentId: string): AgentNode {
    const child = this.#run.state.agents.get(agentId.trim());
    if (child?.parent === this.#agent.node) return child;
    throw new Error(`You have no child with the id "${agentId}". TaskList gives the ids.`);
  }

  async #reportWhenDone(batch: Batch, place: CallPlace): Promise<ToolOutput> {
    if (!batch.done) await this.#agent.withoutSlot<void>((resolve) => this.#tree.onEnd(batch, resolve));
    return {
      text: this.#reports(batch.members, place),
      isError: batch.members.every(({ outcome }) => outcome?.status !== "completed"),
    };
  }

  #reports(nodes: readonly AgentNode[], { key, maxBytes }: CallPlace): string {
    return reportsOf(nodes, maxBytes, key, {
      runDir: this.#run.dir,
      headId: this.#agent.node.head?.id,
      cwd: this.#run.scopeOf(this.#agent.node)?.environment.policy.cwd ?? this.#run.plan.settings.cwd,
      unverified: citationChecker(this.#run.state, this.#agent.node.head),
    });
  }
}
