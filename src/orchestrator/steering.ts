import { UsageError } from "../base/errors.js";
import type { Answered, ControlRequest, RunLimits, Steered } from "../runs/control.js";
import { limitsOf } from "../runs/limits.js";
import { taskOf } from "../runs/names.js";
import { findAgent } from "../runs/stored-runs.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { isFinal } from "../transcript/outcome.js";
import { keyOfMessage, USER_KEY } from "../transcript/run-records.js";
import type { HostedRun } from "./hosted-run.js";
import { checkLimits } from "./setup/budgets.js";
import { checkFits } from "./setup/prompt-size.js";
import { expandCommand, type Said } from "./setup/slash-command.js";

/** Hooks may refuse what the user says to the parent, or add to it. */
async function asPrompt(run: HostedRun, typed: string): Promise<Said> {
  const { session, signal } = run;
  const caller = { signal, warn: (message: string): void => run.warn(message) };
  const context = await session.hooks.submit(run, typed, caller);
  const { text, records } = await expandCommand(session, typed, caller);
  return { text: context ? `${text}\n\n${context}` : text, records };
}

function steered({ state }: HostedRun, node: AgentNode, hadEnded: boolean): Steered {
  const label = taskOf(node);
  return { session_id: state.header.id, agent_id: node.id, agent_number: node.number, label, had_ended: hadEnded };
}

async function send(run: HostedRun, { agent, text, id }: Extract<ControlRequest, { type: "send" }>): Promise<Steered> {
  const { state, tree } = run;
  const node = findAgent(state, agent);
  const key = id && keyOfMessage(id);
  const hasArrived = (): boolean => key !== undefined && state.messageKeys.has(key);
  if (hasArrived()) return steered(run, node, false);
  if (state.kind.hasAttempts && (isFinal(node.status) || (tree.live.has(node) && !run.scopeOf(node)) || !node.parent))
    throw new UsageError("In a suite, only an agent that has yet to end can be sent a message.");
  if (!state.hasModel(node))
    throw new UsageError(
      `A ${node.parent ? "workflow" : state.header.kind} has no parent to read a message. Name one of its children.`,
    );
  checkFits(run.session, text);
  const said = node.parent ? { text: `A message from the user:\n${text}`, records: [] } : await asPrompt(run, text);
  run.throwIfOver();
  const hadEnded = isFinal(node.status);
  // The same message may have come in while the hooks ran.
  if (hasArrived()) return steered(run, node, hadEnded);
  tree.send(node, said.text, key ?? USER_KEY + state.lastRecord, state.hasModel(node.parent));
  for (const draft of said.records) run.record(draft);
  return steered(run, node, hadEnded);
}

function stop(run: HostedRun, agent: string | number | undefined): Steered {
  const { state } = run;
  const node = findAgent(state, agent ?? state.root.id);
  const hadEnded = node.parent !== undefined && isFinal(node.status);
  if (node.parent) run.tree.stop(node, "stopped_by_user", "The user stopped it.");
  else {
    run.cancelBatches();
    run.interrupt();
  }
  return steered(run, node, hadEnded);
}

function setLimits(run: HostedRun, given: unknown): RunLimits {
  const changes = checkLimits(run.sessions, given);
  if (Object.keys(changes).length > 0) run.changeLimits(changes);
  return { session_id: run.state.header.id, limits: limitsOf(run.plan.settings), live: true };
}

/** Does what the user asks of a live run. */
export async function steer(run: HostedRun, request: ControlRequest): Promise<Answered | Steered | RunLimits> {
  switch (request.type) {
    case "answer":
      return {
        session_id: run.state.header.id,
        questions: run.approvals.answer(request.id, request.decision),
        live: true,
      };
    case "send":
      return send(run, request);
    case "stop":
      return stop(run, request.agent);
    case "limits":
      return setLimits(run, request.limits);
  }
}
