// The life of a workflow in the tree: a node with no model, at the root or under the parent.
import type { Emit } from "../../loop/events.js";
import { messageOf } from "../../base/errors.js";
import { Lock } from "../../base/lock.js";
import { firstNames, plural } from "../../base/text.js";
import type { Agent, AgentSetup, Assignment, WorkingEnvironment } from "../../loop/agent.js";
import { Paused, type Stop } from "../../loop/host.js";
import { internalError } from "../../loop/notices.js";
import { ProcessScope } from "../../process/scope.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { AgentTranscript } from "../../transcript/agent-transcript.js";
import { StorageError } from "../../transcript/jsonl.js";
import { blankOutcome, isFinal, type Outcome } from "../../transcript/outcome.js";
import { runPaths } from "../../transcript/run-paths.js";
import { AgentHost, type Services } from "../agent-host.js";
import { Delegation } from "../delegation.js";
import type { LiveAgent } from "../live-agent.js";
import { hasOwnCopy, rootHasWork } from "../merging/ownership.js";
import type { RunContext } from "../run-context.js";
import type { Tree } from "../tree.js";
import type { ScriptFolder } from "./context.js";
import { Pass, type ScriptEnding } from "./pass.js";

const FAILURES_NAMED = 10;

interface Equipment {
  run: RunContext;
  tree: Tree;
  services: Services;
  /** The root's: a script has the rights of the run. */
  setup: AgentSetup;
}

/** Hands out the files that a script works on. With a check that is the root's copy, which is made when first needed. */
class Folder implements ScriptFolder {
  readonly caller: Agent;
  readonly #equipment: Equipment;
  readonly #callerIn: (environment: WorkingEnvironment) => Agent;
  readonly #lock = new Lock();
  #inCopy: Agent | undefined;
  #users = 0;
  #hasChanges = false;

  constructor(equipment: Equipment, callerIn: (environment: WorkingEnvironment) => Agent) {
    this.#equipment = equipment;
    this.#callerIn = callerIn;
    this.caller = callerIn(equipment.setup);
  }

  async use<Result>(work: (caller: Agent) => Promise<Result>, mayChange: boolean): Promise<Result> {
    const { run, tree, services, setup } = this.#equipment;
    const root = tree.live.get(run.state.root);
    if (!root || !hasOwnCopy(root.node, run)) return work(this.caller);
    const caller = await this.#lock.run(async () => {
      this.#inCopy ??= this.#callerIn((await services.copies.environmentOf(root.node, setup)) ?? setup);
      await services.merging.updateParentsCopy(root);
      this.#users++;
      return this.#inCopy;
    });
    try {
      return await work(caller);
    } finally {
      this.#hasChanges ||= mayChange;
      // The last of the calls that overlap hands in what they all did, so that no half-written file is checked.
      await this.#lock.run(async () => {
        if (--this.#users > 0 || !this.#hasChanges || run.halt) return;
        this.#hasChanges = false;
        await services.merging.land(root, caller.policy, { moment: "delegating", written: { filesChanged: [] } });
      });
    }
  }
}

function outcomeOf(ending: ScriptEnding, { failures, denials }: Pass, node: AgentNode): Outcome {
  if ("error" in ending) return { ...blankOutcome("failed", ending.cause, ending.error), denials };
  const { value } = ending;
  const error = `${plural(failures.length, "agent")} did not complete: ${firstNames(failures, FAILURES_NAMED)}.`;
  const standing = failures.length > 0 ? blankOutcome("failed", "agents_failed", error) : blankOutcome("completed");
  const whole = typeof value === "string" ? value : (JSON.stringify(value, null, node.parent ? undefined : 2) ?? "");
  return { ...standing, denials, summary: whole, structuredOutput: value ?? null };
}

/** Agents that the script no longer waits for are stopped. Any that the user has set going may finish. */
async function endAgents({ tree }: Equipment, agent: LiveAgent, abandoned: ReadonlySet<AgentNode>): Promise<void> {
  const unfinished = agent.node.children.filter(({ status, spawn }) => !isFinal(status) && !spawn?.repair);
  // The queued go first, or each would start in the slot that the last one left.
  for (const child of unfinished.toSorted((a, b) => Number(tree.live.has(a)) - Number(tree.live.has(b))))
    if (abandoned.has(child) || !tree.isAtWork(child)) tree.stop(child, "parent_ended", "Its script ended without it.");
  for (const child of unfinished)
    if (!isFinal(child.status)) await agent.withoutSlot<void>((resolve) => tree.onEnd(child, resolve));
}

/** Takes a workflow from wherever its records stand to its end, or to a pause. */
export async function runWorkflow(agent: LiveAgent, equipment: Equipment): Promise<Outcome> {
  const { run, tree, services, setup } = equipment;
  const { node, signal } = agent;
  const flow = run.state.workflows.get(node.id);
  if (!flow)
    return blankOutcome("failed", "script_error", "Its script was lost to damage. Give it again with --script.");
  const delegation = new Delegation(run, tree, agent);
  const processes = new ProcessScope();
  const hosts: AgentHost[] = [];
  const emit: Emit = (event) => run.emit({ ...event, agentId: node.id });
  const folder = new Folder(equipment, ({ policy, env }) => {
    const host = new AgentHost(run, services, agent, delegation, policy);
    hosts.push(host);
    // The copy is the root's, also when the workflow is the parent's.
    host.objectionToCheck = (use) =>
      services.merging.objectionToCheck(tree.live.get(run.state.root) ?? agent, policy, use);
    const assignment = {
      id: node.id,
      parentId: node.parent?.id ?? null,
      name: `${node.name}.${flow.passes}`,
      isolated: policy.copy !== undefined,
    } as Assignment;
    // It is never written: the calls' records are the run's.
    const transcript = new AgentTranscript(runPaths.transcript(run.dir, node.name));
    return { assignment, setup, policy, env, host, signal, emit, processes, transcript };
  });
  const pass = new Pass({ run, tree, agent, delegation, flow, folder }, () => services.approvals.checkProgress());
  try {
    const ending = await pass.run(run.plan.inCode.workflow).finally(() => pass.close());
    await endAgents(equipment, agent, pass.abandoned);
    const outcome = { ...outcomeOf(ending, pass, node), mailRead: run.state.lastRecord };
    if (node.parent || "error" in ending || !rootHasWork(run.state)) return outcome;
    await processes.close();
    const { policy } = (await services.copies.environmentOf(node, setup)) ?? setup;
    const landing = await services.merging.landRoot(agent, policy);
    return landing.status === "completed"
      ? outcome
      : { ...outcome, status: landing.status, cause: landing.cause, error: landing.error };
  } catch (error) {
    const stop = signal.reason as Stop | undefined;
    if (stop) return blankOutcome(stop.status, stop.cause, stop.error);
    if (error instanceof Paused) return blankOutcome("paused", null, error.message);
    if (error instanceof StorageError) return blankOutcome("paused", "storage", error.message);
    return { ...blankOutcome("failed"), ...internalError(messageOf(error)) };
  } finally {
    await processes.close();
    for (const host of hosts) host.close();
  }
}
