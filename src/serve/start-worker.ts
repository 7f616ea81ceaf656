import { hostname } from "node:os";
import * as z from "zod";
import { roomFor } from "../base/descriptors.js";
import { UsageError } from "../base/errors.js";
import { startLimit, type TimeLimit } from "../base/time-limit.js";
import { packageVersion } from "../base/version.js";
import { parseOptions } from "../config/options.js";
import { type Plan, planRun } from "../orchestrator/setup/plan.js";
import type { CommonOptions } from "../orchestrator/setup/run-options.js";
import { PROTOCOL } from "../worker/queue/messages.js";
import { Announcer, readStatuses, type WorkerStatus } from "../worker/queue/roster.js";
import { QueueServer } from "../worker/queue/server.js";
import { Dispatcher } from "./dispatcher.js";
import type { Log } from "./log.js";
import { Machine } from "./machine.js";
import { DRAIN_SECONDS, type WORKER_SETTINGS } from "./worker-settings.js";

type Own = "apiKey" | "baseURL" | "openai" | "credentials" | "home" | "env" | "settingSources";

export interface WorkerOptions extends Pick<CommonOptions, (typeof WORKER_SETTINGS)[number] | Own> {
  /** What lists and messages call it. By default the machine's name. */
  name?: string;
  /** Seconds that a drain lets children work on before it hands them back. */
  drainTimeout?: number;
  onLog?: Log;
}

/** A worker that serves runs on other machines. */
export interface FleetWorker {
  status(): WorkerStatus;
  /** Takes no more jobs, lets its children end, and after `drainTimeout` hands back the rest, each between two steps. */
  drain(): Promise<void>;
  /** Ends at once. Its children go on elsewhere, and the requests that they had in flight are lost. */
  stop(): Promise<void>;
  /** Resolves when it has ended: to why, if that was for want of budget. */
  readonly ended: Promise<{ reason: string | null }>;
}

const ownSchema = z.object({
  name: z
    .string()
    .regex(/^[\w.:@-]{1,64}$/, "it takes up to 64 letters, digits and . : @ _ -")
    .optional(),
  drainTimeout: z.number().min(0).max(86_400).default(DRAIN_SECONDS),
});

function connect({ queueUrl, settings }: Plan, log: Log): Promise<QueueServer> {
  if (!queueUrl) throw new UsageError("Name the queue, as in: --queue redis://localhost:6379. Or set BROOD_QUEUE.");
  return QueueServer.connect(queueUrl, settings.queueLease, (message) => log("warning", message));
}

/** The workers that serve a queue now, with their load. */
export async function listWorkers(options: Pick<CommonOptions, "queue" | Own>): Promise<WorkerStatus[]> {
  const server = await connect(await planRun("map", { ...options }), () => undefined);
  return readStatuses(server).finally(() => server.close());
}

/** Serves children for the runs that use a queue, until it is drained or stopped. */
export async function startWorker(options: WorkerOptions): Promise<FleetWorker> {
  const { name: givenName, drainTimeout: givenTimeout, onLog: log = () => undefined, ...given } = { ...options };
  const own = parseOptions(ownSchema, { name: givenName, drainTimeout: givenTimeout });
  const plan = await planRun("map", given);
  for (const message of plan.files.warnings) log("warning", message);
  const server = await connect(plan, log);
  const machine = await Machine.open(plan, given, log).catch(async (error: unknown) => {
    await server.close();
    throw error;
  });
  const name = own.name ?? (machine.number > 1 ? `${hostname()}-${machine.number}` : hostname());
  const fixed = { id: server.relay.nodeId, name, version: packageVersion(), protocol: PROTOCOL };
  const startedAt = new Date().toISOString();
  let reason: string | null = null;
  let onDrained = (): void => undefined;
  let deadline: TimeLimit | undefined;

  function drain(): void {
    deadline ??= startLimit(own.drainTimeout * 1000, () => dispatcher.handBack("it is draining"));
    void dispatcher.drain().then(onDrained);
  }

  function status(): WorkerStatus {
    const held = [...dispatcher.held];
    return {
      ...fixed,
      slots: roomFor("agents", plan.settings.concurrency),
      busy: held.reduce((sum, { seat }) => sum + seat.busy, 0),
      waiting: held.reduce((sum, { seat }) => sum + seat.waiting, 0),
      runs: [...new Set(held.map(({ request }) => request.runId))],
      commands: machine.ceiling.commands,
      draining: dispatcher.isDraining,
      sick: machine.health.isSick,
      spent_usd: machine.allowance.spentUsd,
      started_at: startedAt,
    };
  }

  const dispatcher: Dispatcher = await Dispatcher.start(machine, name, server, (why) => {
    reason ??= why;
    dispatcher.handBack(why);
    drain();
  });
  const announcer = new Announcer(server, status);
  await announcer.post();

  const ended = new Promise<void>((resolve) => {
    onDrained = resolve;
  }).then(async () => {
    deadline?.clear();
    const lastWords = Promise.allSettled([announcer.withdraw(), dispatcher.close()]);
    machine.abortSetups();
    await dispatcher.drain();
    await machine.close();
    await server.close(lastWords);
    return { reason };
  });
  const after = (act: () => void) => (): Promise<void> => {
    act();
    return ended.then(() => undefined);
  };
  return { status, drain: after(drain), stop: after(() => onDrained()), ended };
}
