// Takes one agent from its slot to its outcome: gives it its setup, its folder and its `Host`, and takes them back.
import { Lock } from "../base/lock.js";
import { blankOutcome, type Outcome } from "../transcript/outcome.js";
import { AgentHost, type Services } from "./agent-host.js";
import type { Batches } from "./batches/open.js";
import { Delegation } from "./delegation.js";
import type { Fleet } from "./fleet/fleet.js";
import type { Scopes } from "./kinds/driver.js";
import { launch } from "./launch.js";
import type { LiveAgent } from "./live-agent.js";
import { hasOwnCopy, holdersOf } from "./merging/ownership.js";
import type { Reuse } from "./reuse/reuse.js";
import type { RunContext } from "./run-context.js";
import { heldToType, type Setups } from "./setup/setups.js";
import type { Tree } from "./tree.js";

/** What a run has for its agents. */
export interface Provisions {
  run: Pick<Scopes, "scopeOf"> & RunContext;
  tree: Tree;
  services: Services;
  setups: Setups;
  /** What hooks added to the start. */
  context: string;
  fleet: Fleet | undefined;
  batches: Batches | undefined;
  reuse: Reuse | undefined;
}

async function leadWorkflow(agent: LiveAgent, { run, tree, services, setups }: Provisions): Promise<Outcome> {
  const { node } = agent;
  const { root } = run.state;
  const setup = setups.of(root, run.state.hasModel(root) ? run.plan.models.parent : run.plan.models.child);
  const { runWorkflow } = await import("./workflows/run-workflow.js");
  const outcome = await runWorkflow(agent, { run, tree, services, setup });
  await tree.stopChildren(node, outcome);
  return services.edits.leave(node, await services.merging.leave(agent, setup.policy, outcome));
}

export async function leadAgent(agent: LiveAgent, provisions: Provisions): Promise<Outcome> {
  const { run, tree, fleet, batches, reuse } = provisions;
  const { node } = agent;
  if (run.state.isWorkflow(node)) return leadWorkflow(agent, provisions);
  const scope = run.scopeOf(node);
  if (node.head && !scope) return blankOutcome("cancelled", "parent_ended", "Its attempt has ended.");
  const setups = scope?.setups ?? provisions.setups;
  const { copies, merging, edits } = provisions.services;
  const context = run.state.kind.hasParent || node.spawn?.scope === "grader" ? "" : provisions.context;
  await run.sessionOf(node).models.lookUp(agent.model);
  const setup = setups.of(node, agent.model);
  const warning = setups.warningOn(node);
  if (warning) run.warn(warning);
  await edits.enter(node);
  const environment = scope ? heldToType(scope.environment, setup) : await copies.environmentOf(node, setup);
  const { policy } = environment ?? setup;
  const isolated = hasOwnCopy(node, run);
  const standsFor = holdersOf(node, run)[0] === run.state.root ? policy.copy?.mainRoot : undefined;
  const assignment = setups.assignmentOf(node, run.state.header.prompt, context, {
    environment,
    isolated,
    standsFor,
  });
  const ownPlacement = node.parent && !scope ? fleet?.placeChild(node, setup, policy) : undefined;
  const placement = scope?.placement ?? ownPlacement;
  // A worker counts its own shells.
  const services = placement ? { ...provisions.services, shells: new Lock(Infinity) } : provisions.services;
  const hasFolder = isolated || placement !== undefined || (scope !== undefined && setup.tools.length > 0);
  const batched = node.parent && batches?.forChild(agent, setup, assignment, hasFolder);
  const makeHost = (): AgentHost =>
    new AgentHost(
      run,
      batched ? { ...services, batched } : services,
      agent,
      new Delegation(run, tree, agent),
      policy,
      setups.hostedToolsOf(setup),
    );
  const equipment = { setup, assignment, makeHost, placement };
  await reuse?.(agent, equipment);
  const outcome = run.state.hasModel(node)
    ? await launch(run, agent, equipment).finally(() => ownPlacement?.release())
    : await merging.landRoot(agent, policy);
  // Its children may be at work in its copy or workspace, or on files that a failed redo puts back.
  if (isolated || scope || node.attempt > 1) await tree.stopChildren(node, outcome);
  return edits.leave(node, await merging.leave(agent, policy, outcome));
}
