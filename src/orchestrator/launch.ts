import { messageOf, UsageError } from "../base/errors.js";
import type { AgentSetup, Assignment } from "../loop/agent.js";
import type { Emit } from "../loop/events.js";
import type { Stop } from "../loop/host.js";
import { runAgent } from "../loop/run-agent.js";
import type { EndStatus, Outcome } from "../transcript/outcome.js";
import { catchUp } from "../transcript/run-journal.js";
import { ThreadLost } from "../worker/agent-thread.js";
import { runOnThread, type Suspicion } from "../worker/pool.js";
import type { AgentHost } from "./agent-host.js";
import type { LiveAgent } from "./live-agent.js";
import type { RunContext } from "./run-context.js";

const MOST_THREADS_LOST_ALONE = 2;

interface Equipment {
  setup: AgentSetup;
  assignment: Assignment;
  makeHost: () => AgentHost;
}

/** How far an agent got whose loop was cut off, going by its transcript, which may also settle its last request. */
function salvage(run: RunContext, { node }: LiveAgent, status: EndStatus, error: string): Outcome {
  const { settled, progress } = catchUp(run.state, run.dir, node, () => undefined);
  for (const draft of settled) run.record(draft);
  return { ...progress, status, error };
}

/** Runs an agent's loop to its end or a pause: the parent's here, a child's on a thread, and on another if that is lost. */
export async function launch(run: RunContext, agent: LiveAgent, equip: () => Promise<Equipment>): Promise<Outcome> {
  const { node, signal } = agent;
  const { plan } = run;
  const emit: Emit = (event) => run.emit({ ...event, agentId: node.id });
  const suspicion: Suspicion = { group: undefined, lostAlone: 0 };
  const { setup, assignment, makeHost } = await equip();
  for (;;) {
    const host = makeHost();
    try {
      const job = { setup, assignment, host, signal, emit };
      const outcome = await (node.parent
        ? runOnThread(job, { most: plan.threads, isAskedFor: plan.settings.threads !== undefined }, suspicion)
        : runAgent(setup, assignment, host, signal, emit));
      // Mail that came while the agent was ending is still to be read.
      const hasMail = node.mail.some(({ id }) => id > outcome.mailRead);
      if (outcome.status !== "completed" || !hasMail || signal.aborted) return outcome;
    } catch (error) {
      if (!(error instanceof ThreadLost))
        return salvage(run, agent, error instanceof UsageError ? "paused" : "failed", messageOf(error));
      const stop = signal.reason as Stop | undefined;
      const outcome = salvage(
        run,
        agent,
        stop?.status ?? "failed",
        stop?.error ?? `It brought down its worker thread again and again: ${error.message}`,
      );
      if (stop || suspicion.lostAlone >= MOST_THREADS_LOST_ALONE) return outcome;
      emit({
        type: "warning",
        message: `Its worker thread was lost (${error.message}). It goes on from its transcript on another.`,
      });
    } finally {
      host.close();
    }
  }
}
