import { setMaxListeners } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { deleteTree } from "../base/delete-tree.js";
import { messageOf } from "../base/errors.js";
import { judgeCommand } from "../checks/command-check.js";
import { judgeFile } from "../checks/file-check.js";
import type { Judgement } from "../checks/judgement.js";
import { providerOf } from "../model/providers.js";
import { runPaths } from "../transcript/run-paths.js";
import { ThreadLost } from "../worker/agent-thread.js";
import { forgetSetup, runOnThread } from "../worker/pool.js";
import type { Channel } from "../worker/queue/channel.js";
import { RUN_API, WORKER_API, type WorkerApi } from "../worker/queue/messages.js";
import { type Gives, type Handlers, Peer, type Takes } from "../worker/queue/peer.js";
import { digestOf } from "../worker/queue/variables.js";
import { TooMuchToSave } from "../workspace/transfer.js";
import { admitCommand, requireSandbox } from "./ceiling.js";
import { localize, type Opened } from "./localize.js";
import { prepareFolder } from "./prepare-folder.js";
import type { RunPeer } from "./project.js";
import { type Hosting, type SeatHosting, RemoteHost } from "./remote-host.js";

/** A worker's end of one seat. It does what its run asks, and when the channel closes, it ends all that it started. */
export class Seat {
  readonly peer: RunPeer;
  /** Nothing of it is left on this machine. */
  readonly finished: Promise<void>;
  readonly #hosting: SeatHosting;
  readonly #onDecline: (why: string) => void;
  readonly #dir: string;
  readonly #closing = new AbortController();
  readonly #remoteHosts = new Map<number, RemoteHost>();
  readonly #work = new Set<Promise<unknown>>();
  /** What gives back each slot that it holds. */
  readonly #slots: (() => void)[];
  readonly #groups = new Set<string | undefined>();
  #wasAskedToOpen = false;
  #opened: Opened | undefined;

  constructor(hosting: Hosting, channel: Channel, giveBackSlot: () => void, onDecline: (why: string) => void) {
    this.#onDecline = onDecline;
    const { machine } = hosting;
    const vacating = new AbortController();
    const vacate = (why: string): void => vacating.abort(why);
    this.#hosting = { machine, name: hosting.name, leave: hosting.leave, leaving: vacating.signal, vacate };
    if (hosting.leaving.aborted) vacate(hosting.leaving.reason);
    hosting.leaving.addEventListener("abort", () => vacate(hosting.leaving.reason), { signal: this.#closing.signal });
    this.#dir = join(machine.seatsDir, channel.id);
    this.#slots = [giveBackSlot];
    setMaxListeners(0, this.#closing.signal, vacating.signal);
    const warn = (message: string): void => machine.log("warning", message);
    this.peer = new Peer(channel, { theirs: RUN_API, ours: WORKER_API }, this.#handlers(), warn);
    this.finished = channel.closed.then((why) => this.#clear(why));
  }

  get busy(): number {
    return this.#slots.length;
  }

  get isOccupied(): boolean {
    return this.#remoteHosts.size > 0;
  }

  get waiting(): number {
    return Math.max(0, this.#remoteHosts.size - this.#slots.length);
  }

  #handlers(): Handlers<WorkerApi> {
    const { signal } = this.#closing;
    return {
      open: (request) =>
        this.#doing(this.#open(request)).catch((error: unknown) => {
          if (!signal.aborted) this.#onDecline(messageOf(error));
          throw error;
        }),
      run: (task) => this.#doing(this.#run(task)),
      stop: ({ ticket, stop }) => this.#remoteHosts.get(ticket)?.controller.abort(stop),
      takeSlot: () =>
        this.#doing(this.#hosting.machine.slots.hold(signal).then((giveBack) => void this.#slots.push(giveBack))),
      giveUpSlot: () => this.#slots.pop()?.(),
      judge: (request) => this.#doing(this.#judge(request)),
    };
  }

  #doing<Result>(work: Promise<Result>): Promise<Result> {
    this.#work.add(work);
    return work.finally(() => this.#work.delete(work));
  }

  async #open({ folder: offer, needs, runDir }: Takes<WorkerApi, "open">): Promise<Gives<WorkerApi, "open">> {
    const { machine } = this.#hosting;
    if (this.#wasAskedToOpen) throw new Error("the seat is open already.");
    this.#wasAskedToOpen = true;
    for (const model of needs.models) {
      const { name, keyVariable } = providerOf(model);
      if (!machine.connections[name]) throw new Error(`it has no key for ${model} (${keyVariable}).`);
      await machine.allowance.checkPrice(model);
    }
    for (const [name, digest] of Object.entries(needs.variables ?? {})) {
      const value = machine.env[name];
      if (value === undefined || digestOf(value, runDir) !== digest)
        throw new Error(
          `the suite sets ${name} in \`env\`, and no variable crosses the queue. Start the worker with the same value.`,
        );
    }
    if (needs.sandbox) await requireSandbox();
    mkdirSync(runPaths.agents(this.#dir), { recursive: true, mode: 0o700 });
    const nowhere = { root: this.#dir, cwd: this.#dir, mainRoot: undefined, savedDirs: [] };
    for (const command of needs.commands) await admitCommand(command, nowhere, machine.ceiling);

    const order = { machine, peer: this.peer, offer, dir: this.#dir, signal: this.#closing.signal };
    const prepared = await prepareFolder(order);
    this.#opened = { machine, prepared, offer, dir: this.#dir, runDir, workerName: this.#hosting.name };
    return { setupProblem: prepared.setupProblem };
  }

  get #ready(): Opened {
    if (!this.#opened) throw new Error("The seat is not open.");
    this.#closing.signal.throwIfAborted();
    return this.#opened;
  }

  async #run(task: Takes<WorkerApi, "run">): Promise<Gives<WorkerApi, "run">> {
    const { ticket, transcript } = task;
    // Each group gets a thread of its own, so only a thread that was lost here can open one.
    const crashes = {
      ...task.crashes,
      group: this.#groups.has(task.crashes.group) ? task.crashes.group : undefined,
    };
    const { machine, leaving } = this.#hosting;
    if (this.#remoteHosts.has(ticket)) throw new Error("That agent is here already.");
    const { setup, assignment, route } = localize(this.#ready, task);
    const threads = { most: machine.plan.threads, isAskedFor: machine.plan.settings.threads !== undefined };
    try {
      const remoteHost = new RemoteHost(this.#hosting, { ...route, peer: this.peer, ticket }, transcript);
      const { host, emit, controller } = remoteHost;
      this.#remoteHosts.set(ticket, remoteHost);
      await remoteHost.arrive(transcript, JSON.stringify(task.assignment.prompt));
      const job = { setup, assignment, host, emit, signal: controller.signal };
      const outcome = await runOnThread(job, threads, crashes).finally(() => remoteHost.depart());
      if (outcome.status === "paused" && remoteHost.isHandedBack)
        return { kind: "handed_back", why: String(leaving.reason) };
      return { kind: "ended", outcome: route.toRun(outcome) };
    } catch (error) {
      if (error instanceof ThreadLost) {
        this.#groups.add(crashes.group);
        return { kind: "thread_lost", why: error.message, crashes };
      }
      return { kind: error instanceof TooMuchToSave ? "too_large" : "broken", why: messageOf(error) };
    } finally {
      this.#remoteHosts.delete(ticket);
      forgetSetup(setup);
    }
  }

  async #judge({ check, answer, hiddenPaths, sandbox }: Takes<WorkerApi, "judge">): Promise<Judgement> {
    const { machine, prepared } = this.#ready;
    const { cwd: workspace, env, replica } = prepared;
    await replica?.sync({ pull: "over" });
    if (check.kind === "file") return judgeFile(workspace, check.path, check.test);
    const wrap = await admitCommand(check.command, { ...prepared, mainRoot: undefined }, machine.ceiling, sandbox);
    const context = { answer, workspace, hiddenPaths, env, wrap, signal: this.#closing.signal };
    const judgement = await judgeCommand(check, context);
    // A later check may be a function, which runs on the run's machine.
    await replica?.sync();
    return judgement;
  }

  async #clear(why: string): Promise<void> {
    this.#closing.abort(new Error(why));
    for (const { controller } of this.#remoteHosts.values()) controller.abort({ status: "paused", error: why });
    await Promise.allSettled(this.#work);
    await this.#opened?.prepared.giveBack();
    for (const giveBack of this.#slots.splice(0)) giveBack();
    await deleteTree(this.#dir);
  }
}
