import { messageOf, UsageError } from "../base/errors.js";
import type { AgentSetup, Assignment } from "../loop/agent.js";
import type { Emit } from "../loop/events.js";
import { Paused, type Stop } from "../loop/host.js";
import { internalError } from "../loop/notices.js";
import { runAgent } from "../loop/run-agent.js";
import { providerOf } from "../model/providers.js";
import type { Cause } from "../transcript/cause.js";
import type { Outcome } from "../transcript/outcome.js";
import { catchUp } from "../transcript/run-journal.js";
import { type AgentJob, ThreadLost } from "../worker/agent-thread.js";
import { expectAgents, runOnThread, type CrashHistory } from "../worker/pool.js";
import type { AgentHost } from "./agent-host.js";
import type { Placement } from "./fleet/placement.js";
import { WorkerLost, WorkTooLarge } from "./fleet/worker-lost.js";
import type { LiveAgent } from "./live-agent.js";
import type { RunContext } from "./run-context.js";

const MAX_THREADS_LOST_ALONE = 2;
/** An agent that brings down whole workers must not do so to the entire fleet, for ever. */
const MAX_WORKERS_LOST_IN_A_TURN = 8;

export interface Equipment {
  setup: AgentSetup;
  assignment: Assignment;
  makeHost: () => AgentHost;
  placement: Placement | undefined;
}

/** How far an agent got whose loop was cut off, going by its transcript, which may also settle its last request. */
function salvage(run: RunContext, { node }: LiveAgent): Outcome {
  const { settled, progress } = catchUp(run.state, run.dir, node, () => undefined);
  for (const draft of settled) run.record(draft);
  return progress;
}

/** Runs an agent's loop to its end or a pause: the parent's here, a child's on a thread or a worker, and on another if that is lost. */
export async function launch(run: RunContext, agent: LiveAgent, equipment: Equipment): Promise<Outcome> {
  const { node, signal } = agent;
  const { plan } = run;
  const emit: Emit = (event) => run.emit({ ...event, agentId: node.id });
  const crashes: CrashHistory = { group: undefined, lostAlone: 0 };
  const standstill = { turns: -1, workersLost: 0 };
  const { setup, makeHost, placement } = equipment;
  const needsMainThread = [setup.model, setup.smallModel].some(({ id }) => providerOf(id).staysOnMainThread);
  const start = (job: AgentJob): Promise<Outcome> => {
    if (placement) return placement.run(agent, job, crashes);
    // A plain question runs no tool, and would cost more to hand to a thread than to ask.
    if (!node.parent || run.sessionOf(node).isPlain || needsMainThread)
      return runAgent(setup, job.assignment, job.host, signal, emit, plan.queueUrl ? undefined : expectAgents);
    return runOnThread(job, { most: plan.threads, isAskedFor: plan.settings.threads !== undefined }, crashes);
  };
  for (;;) {
    const host = makeHost();
    const assignment = { ...equipment.assignment, turnInBatch: host.turnInBatch };
    try {
      const outcome = await start({ setup, assignment, host, signal, emit });
      // Mail that came while the agent was ending is still to be read.
      const hasMail = node.mail.some(({ id }) => id > outcome.mailRead);
      if (outcome.status !== "completed" || !hasMail || signal.aborted) return outcome;
    } catch (error) {
      const progress = salvage(run, agent);
      const failure = (cause: Cause, why: string): Outcome => ({ ...progress, status: "failed", cause, error: why });
      const why = messageOf(error);
      const stop = signal.reason as Stop | undefined;
      if (stop) return { ...progress, ...stop };
      if (error instanceof UsageError || error instanceof Paused) return { ...progress, cause: null, error: why };
      if (error instanceof WorkTooLarge) return failure("work_too_large", `Its last call could not be saved: ${why}`);
      if (error instanceof ThreadLost) {
        if (crashes.lostAlone >= MAX_THREADS_LOST_ALONE)
          return failure("thread_lost", `It brought down its worker thread again and again: ${why}`);
        emit({
          type: "warning",
          message: `Its worker thread was lost (${why}). It goes on from its transcript on another.`,
        });
      } else if (error instanceof WorkerLost) {
        if (error.wasOrderly) continue;
        standstill.workersLost = progress.turns === standstill.turns ? standstill.workersLost + 1 : 1;
        standstill.turns = progress.turns;
        if (standstill.workersLost >= MAX_WORKERS_LOST_IN_A_TURN)
          return {
            ...progress,
            ...internalError(`it lost ${standstill.workersLost} workers in one turn. Worker ${why}`),
          };
        if (!run.halt)
          emit({ type: "warning", message: `Worker ${why}. The agent goes on from its transcript on another.` });
      } else return { ...progress, ...internalError(why) };
    } finally {
      host.close();
    }
  }
}
