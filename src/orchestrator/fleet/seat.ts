import { messageOf } from "../../base/errors.js";
import { Lock } from "../../base/lock.js";
import { awakeNow } from "../../base/time-limit.js";
import type { Channel } from "../../worker/queue/channel.js";
import {
  type FolderOffer,
  type Needs,
  RUN_API,
  type RunApi,
  WORKER_API,
  type WorkerApi,
} from "../../worker/queue/messages.js";
import { offeredTrees } from "../../worker/queue/offered-trees.js";
import { type Gives, type Handlers, Peer, PeerLost, type Takes } from "../../worker/queue/peer.js";
import type { Original } from "../../workspace/original.js";
import { type ListedObject, listObjects, packSome, unpack } from "../../workspace/transfer.js";
import type { RunContext } from "../run-context.js";
import type { RemoteAgent } from "./remote-agent.js";
import { Saving } from "./saving.js";

/** A worker that declines does so within this time. */
const DECLINE_MS = 500;

/** The worker that holds a seat, and the job by which it got it. */
export interface SeatHolder {
  id: string;
  name: string;
  jobId: string;
}

export interface SeatOwner {
  onHello(seat: Seat, sitter: SeatHolder): void;
  onOpened(sitter: SeatHolder): void;
  mayMoveFrom(sitter: SeatHolder, why: string): Promise<boolean>;
  onDecline(sitter: SeatHolder, why: string): void;
}

/** The run's end of one seat: a folder on a worker that mirrors one here, and the agents at work in it. */
export class Seat {
  readonly peer: Peer<WorkerApi, RunApi>;
  readonly agents = new Map<number, RemoteAgent>();
  /** It is closed, and all that its worker sent before that has been stored. */
  readonly finished: Promise<void>;
  /** Its worker has handed an agent back, and the seat closes with the last. */
  isLeaving = false;
  wasLost = true;
  /** The slot that came with the seat, or that its last agent left, is not in use. */
  hasSpareSlot = true;
  readonly #run: RunContext;
  readonly #channel: Channel;
  readonly #owner: SeatOwner;
  /** A worker may fetch these trees and no others. */
  readonly #offered = new Set<string>();
  #sitter: SeatHolder | undefined;
  #mirrored: { original: Original; saving: Saving | undefined } | undefined;
  #openingSince: number | undefined;
  #listed: ListedObject[] = [];
  readonly #saving = new Lock();

  constructor(run: RunContext, channel: Channel, owner: SeatOwner) {
    this.#run = run;
    this.#channel = channel;
    this.#owner = owner;
    this.peer = new Peer(channel, { theirs: WORKER_API, ours: RUN_API }, this.#handlers(), (text) => run.warn(text));
    this.finished = channel.closed.then(() => this.#saving.idle());
  }

  get workerName(): string {
    return this.#sitter?.name ?? "";
  }

  get isUsable(): boolean {
    return this.#channel.isOpen && !this.isLeaving;
  }

  /** Its worker is fetching files, setting them up, or running an agent that waits for no other. */
  get isAtWork(): boolean {
    if (this.agents.size > 0) return [...this.agents.values()].some(({ isWaiting }) => !isWaiting);
    return awakeNow() - (this.#openingSince ?? Infinity) > DECLINE_MS;
  }

  /** Has the worker make the folder. Gives nothing if it declines or is lost, and the seat is then closed. */
  async open(original: Original, folder: FolderOffer, needs: Needs): Promise<Gives<WorkerApi, "open"> | undefined> {
    this.#mirrored = { original, saving: folder.kind === "view" ? undefined : new Saving(original, folder) };
    this.#openingSince = awakeNow();
    for (const tree of offeredTrees(folder)) this.#offered.add(tree);
    try {
      const opened = await this.peer.ask("open", { folder, needs, runDir: this.#run.dir });
      this.#openingSince = -Infinity;
      this.#owner.onOpened(this.#sitter as SeatHolder);
      return opened;
    } catch (error) {
      if (!(error instanceof PeerLost)) this.#owner.onDecline(this.#sitter as SeatHolder, messageOf(error));
      this.close("it was declined");
      return undefined;
    }
  }

  close(why: string): void {
    this.wasLost &&= !this.#channel.isOpen;
    this.#channel.close(why);
  }

  get #original(): Original {
    if (!this.#mirrored) throw new Error("No folder has been offered.");
    return this.#mirrored.original;
  }

  #agent(ticket: number): RemoteAgent {
    const agent = this.agents.get(ticket);
    if (!agent) throw new Error("The agent's loop has ended.");
    return agent;
  }

  #handlers(): Handlers<RunApi> {
    return {
      hello: ({ leaseMs, ...sitter }) => {
        if (this.#sitter) throw new Error("A worker said hello twice.");
        this.#sitter = sitter;
        this.#owner.onHello(this, sitter);
        return { leaseMs: this.#channel.agreeOnLease(leaseMs) };
      },
      decline: ({ why, ...sitter }) => {
        this.#owner.onDecline(sitter, why);
        this.close("it was declined");
      },
      mayMove: ({ why }) => this.#sitter !== undefined && this.#owner.mayMoveFrom(this.#sitter, why),
      listObjects: async ({ tree, have }) => {
        if (!this.#offered.has(tree)) throw new Error("That tree was not offered.");
        this.#listed = await listObjects(this.#original.store, tree, have);
        return this.#listed.map(({ id }) => id);
      },
      packObjects: async ({ wanted }) => {
        const objects = wanted.flatMap((place) => this.#listed[place] ?? []);
        const { count, pack } = await packSome(this.#original.store, objects);
        return { count, pack: pack.toString("base64") };
      },
      sync: (changes) => this.#saving.run(() => this.#save(changes)),
      append: ({ ticket, lines }) => this.agents.get(ticket)?.append(lines),
      saveOutput: ({ ticket, name, content }) => this.agents.get(ticket)?.saveOutput(name, content),
      readOutput: ({ ticket, name }) => this.#agent(ticket).readOutput(name),
      saveScratch: ({ ticket, files }) => this.agents.get(ticket)?.saveScratch(files),
      readScratch: ({ ticket, name }) => this.#agent(ticket).readScratch(name),
      host: ({ ticket, call }) => this.agents.get(ticket)?.call(call.method, call.args),
      event: ({ ticket, event }) => this.agents.get(ticket)?.emit(event),
    };
  }

  /** The start of a call is on record before its changes are, and its result only after them. */
  async #save(changes: Takes<RunApi, "sync">): Promise<string> {
    const { base, pack, around } = changes;
    const original = this.#original;
    const saving = this.#mirrored?.saving;
    if (!saving || !this.#offered.has(base)) throw new Error("These files cannot be saved.");
    const agent = around && this.#agent(around.ticket);
    if (pack) await unpack(original.store, Buffer.from(pack, "base64"), true);
    agent?.append(around?.before ?? []);
    const [author] = agent ? [agent] : this.agents.values();
    const warn = (message: string): void =>
      author ? author.emit({ type: "warning", message }) : this.#run.warn(message);
    const merged = await saving.save(changes, warn).catch((error: unknown) => {
      this.#run.pause("workspace", `What a worker changed could not be saved: ${messageOf(error)}`);
      throw error;
    });
    agent?.append(around?.after ?? []);
    this.#offered.add(merged);
    return merged;
  }
}
