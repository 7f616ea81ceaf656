import { oneLine } from "../../base/text.js";
import { FORK_TYPE } from "../../config/agent-types.js";
import { authorize } from "../../loop/authorize.js";
import { readsTheSame } from "../../loop/reuse/take-over.js";
import { SharedPrefixes } from "../../loop/shared-beginnings.js";
import { bashTool } from "../../tools/bash.js";
import { checkSatisfiable } from "../../tools/json-schema.js";
import { type TaskInput, taskTool } from "../../tools/task.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { isFinal, type Outcome } from "../../transcript/outcome.js";
import type { ResultRecord } from "../../transcript/workflow-records.js";
import type { CallOf } from "../../workflow/messages.js";
import { retriesOf } from "../kinds/retries.js";
import { narrowed } from "../setup/agent-types.js";
import { toolNamesOf } from "../setup/session.js";
import { type Changes, readsOf } from "./changes.js";
import { type CallResult, questionKeyOf, type WorkflowContext } from "./context.js";

type AgentCall = CallOf<"agent">;

const LABEL_LENGTH = 60;
/** Its own context is what went wrong, so it starts afresh. Any other agent that failed goes on from where it stood. */
const STARTS_AFRESH = new Set(["context_full", "refusal", "repeated_calls"]);

function hasEnded(node: AgentNode): boolean {
  return node.subtree().every(({ status }) => isFinal(status));
}

/** `earlier` is what it had changed by its last result, which a redo has taken back. */
function resultOf(
  node: AgentNode,
  { schema, withSources }: AgentCall["options"],
  earlier: ResultRecord["changed"] = [],
): CallResult {
  const { status, cause, error, summary, structuredOutput, isolation } = node.outcome as Outcome;
  const outcomes = node.subtree().flatMap(({ outcome }) => outcome ?? []);
  const files = [
    ...new Set([...(earlier === true ? [] : earlier), ...outcomes.flatMap(({ filesChanged }) => filesChanged)]),
  ];
  const changed =
    earlier === true ||
    outcomes.some(({ untrackedCalls }) => untrackedCalls > 0) ||
    (files.length > 0 ? files : undefined);
  if (status !== "completed") {
    const failure = `${node.number} (${node.spawn?.description}) ${status}`;
    return {
      changed,
      failed: true,
      failure,
      ...(cause === "schema_mismatch" ? { error: error ?? "" } : { value: null }),
    };
  }
  const branch = isolation?.unmerged?.branch;
  const text = branch ? `${summary}\n\n[Its work is on the branch ${branch}.]` : summary;
  const value = schema ? structuredOutput : text;
  // A search result has no saved page, and was not read.
  const sources = outcomes.flatMap((outcome) => outcome.sources.flatMap(({ url, path }) => (path ? [url] : [])));
  return { changed, value: withSources ? { value, sources } : value };
}

/** The agents that one script starts. Each is known by its call's key, in every pass. */
export class AgentCalls {
  readonly #context: WorkflowContext;
  readonly #changes: Changes;
  readonly #prefixes = new SharedPrefixes();
  readonly #awaited = new Map<AgentNode, () => void>();
  readonly #closing = new AbortController();

  constructor(context: WorkflowContext, changes: Changes) {
    this.#context = context;
    this.#changes = changes;
  }

  /** Whether the result of an earlier pass can be kept. An agent that has worked since has `moved on`. */
  async standingOf(key: string, earlier: ResultRecord): Promise<"holds" | "outdated" | "moved on"> {
    const node = this.#nodeOf(key);
    if (!node) return "holds";
    if (!hasEnded(node) || node.endRecord > earlier.n) return "moved on";
    if (!this.#changes.anySince(earlier)) return "holds";
    const { policy } = this.#context.folder.caller;
    const checks = [...(policy.checks ?? []), ...[node.spawn?.verify ?? []].flat()];
    const reads = await readsOf(node, this.#context.run.dir, { ...policy, checks });
    if (!this.#changes.outdate(earlier, reads)) return "holds";
    // A change where it looked need not be one to what it saw. If that cannot be found out, it runs again.
    const isSame = await this.#context.folder
      .use((caller) => readsTheSame(caller, node.name), false)
      .catch(() => false);
    return isSame ? "holds" : "outdated";
  }

  /** Starts the agent, or takes it up, and gives its result when it has ended. */
  async run(call: AgentCall, key: string, isOutdated: boolean): Promise<CallResult> {
    const { flow, tree } = this.#context;
    const node = this.#nodeOf(key) ?? (await this.#spawn(call, key));
    if (isOutdated) this.#redo(node);
    else if (hasEnded(node) && node.status !== "completed" && node.endRecord < flow.pass.n) this.#retry(node);
    if (!this.#closing.signal.aborted) tree.takeUpBranch(node);
    await this.#ended(node);
    return resultOf(node, call.options, flow.results.get(key)?.changed);
  }

  /** An agent whose answer the script has had may have been told more since, and cut off. */
  takeUp(key: string): void {
    const node = this.#nodeOf(key);
    if (node) this.#context.tree.takeUpBranch(node);
  }

  /** Gives the agents that the script was still waiting for. */
  close(): Set<AgentNode> {
    this.#closing.abort();
    for (const stopListening of this.#awaited.values()) stopListening();
    return new Set(this.#awaited.keys());
  }

  #spawnKey(key: string): string {
    return `${this.#context.agent.node.id}-call-${key}`;
  }

  #nodeOf(key: string): AgentNode | undefined {
    return this.#context.run.state.batches.get(this.#spawnKey(key))?.members[0];
  }

  async #spawn({ prompt, options }: AgentCall, key: string): Promise<AgentNode> {
    const { run, folder, delegation } = this.#context;
    const { label, phase, schema, model, effort, isolation, disallowedTools, verify, merge } = options;
    // Claude Code's planner is a reader, as is the type that stands in for it.
    const isPlanner = options.agentType === "Plan" && !run.session.agentTypes.has("Plan");
    const type = isPlanner
      ? "explore"
      : (options.agentType ?? (run.state.kind.hasScript ? run.plan.settings.agent : undefined));
    if (type?.toLowerCase() === FORK_TYPE)
      throw new Error("A script has no conversation to fork. Choose another agentType.");
    if (schema) await checkSatisfiable(schema);
    if (disallowedTools)
      narrowed({ description: "", prompt: "" }, disallowedTools, toolNamesOf(run.session), run.plan.settings.cwd);
    const description = oneLine(label || prompt, label ? 200 : LABEL_LENGTH);
    const task: TaskInput = { description, prompt, subagent_type: type, model, verify, output_schema: schema };
    if (isolation || merge) task.isolation = "worktree";
    const place = { key: questionKeyOf(folder.caller, key), toolUseId: key };
    const { input } = await authorize(folder.caller, { ...place, tool: taskTool, input: task });
    const allowed = input as TaskInput;
    // The run itself runs this command, so it must be one that the script could run.
    if (allowed.verify)
      await authorize(folder.caller, {
        ...place,
        key: `${place.key}+1`,
        tool: bashTool,
        input: { command: allowed.verify },
      });
    const group = JSON.stringify([type, model, effort, disallowedTools, options.readOnly]);
    const sharedChars = await this.#prefixes.cutOf(group, allowed.prompt);
    const keepsBranch =
      (merge === false || !(merge || verify || run.plan.mergesAll)) && (isolation ?? merge) !== undefined;
    await delegation.spawn(
      allowed,
      { key: this.#spawnKey(key), sharedChars },
      { phase, effort, disallowedTools, readOnly: options.readOnly, keepsBranch },
      this.#closing.signal,
    );
    return this.#nodeOf(key) as AgentNode;
  }

  #retry(node: AgentNode): void {
    const { run, tree } = this.#context;
    if (STARTS_AFRESH.has(node.outcome?.cause ?? "")) return this.#redo(node);
    for (const draft of retriesOf(run.state, [node]))
      tree.continue(node.started ? draft : { ...draft, message: undefined }, node);
  }

  #redo(node: AgentNode): void {
    const { run, tree } = this.#context;
    const key = `redo-${node.id}-${run.state.lastRecord}`;
    if (!this.#closing.signal.aborted)
      tree.continue({ type: "continue", key, agentId: node.id, background: false, redo: {} }, node);
  }

  /** A child of its own that was redone wakes it again, so it has ended only when all below it have. */
  async #ended(node: AgentNode): Promise<void> {
    const unfinished = (): AgentNode | undefined => node.subtree().findLast(({ status }) => !isFinal(status));
    for (let next = unfinished(); next; next = unfinished()) {
      const awaited = next;
      await new Promise<void>((resolve) => this.#awaited.set(node, this.#context.tree.onEnd(awaited, resolve)));
      this.#awaited.get(node)?.();
      this.#awaited.delete(node);
    }
  }
}
