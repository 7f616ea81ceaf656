import * as z from "zod";
import { oneLine } from "../../base/text.js";
import type { Warn } from "../../transcript/jsonl.js";
import { Channel, type Frame, frameSchema } from "./channel.js";
import type { QueueServer } from "./server.js";

const TICK_MS = 100;
/** Records and events mostly come just ahead of a question, which would otherwise queue behind their message. */
const LINGER_MS = 10;
const BATCH_LENGTH = 512 * 1024;

export const nodeIdSchema = z.string().regex(/^[\w-]{1,64}$/);
const envelopeSchema = z.object({ from: nodeIdSchema, frames: z.array(frameSchema) });

interface Outbox {
  frames: Frame[];
  hurry(): void;
  emptied: Promise<void>;
}

export function describeMalformed(what: string, error: z.ZodError): string {
  return `A malformed ${what} was dropped: ${oneLine(z.prettifyError(error), 200)}`;
}

/** All the channels of one process. What they send to another in one turn of the event loop goes in one message. */
export class ChannelHub {
  /** Set by a run, which takes the channels that workers open. */
  onChannel: ((channel: Channel) => void) | undefined;
  readonly #server: QueueServer;
  readonly #warn: Warn;
  readonly #channels = new Map<string, Channel>();
  /** So that a late copy of a first frame does not open one again. */
  readonly #accepted = new Set<string>();
  readonly #outboxes = new Map<string, Outbox>();
  readonly #ticker = setInterval(() => this.#tick(), TICK_MS).unref();

  constructor(server: QueueServer, warn: Warn) {
    this.#server = server;
    this.#warn = warn;
    server.onMessage = (data) => this.#receive(data);
  }

  open(node: string, id: string): Channel {
    const channel = new Channel(id, this.#server.leaseMs, (frame, canWait) => this.#post(node, frame, canWait));
    this.#channels.set(id, channel);
    void channel.closed.then(() => this.#channels.delete(id));
    return channel;
  }

  /** Resolves when the other ends have been told. */
  async close(why: string): Promise<void> {
    this.onChannel = undefined;
    clearInterval(this.#ticker);
    for (const channel of this.#channels.values()) channel.close(why);
    await Promise.all([...this.#outboxes.values()].map(({ emptied }) => emptied));
  }

  #tick(): void {
    for (const channel of this.#channels.values()) channel.tick();
  }

  #receive(data: unknown): void {
    const envelope = envelopeSchema.safeParse(data);
    if (!envelope.success) return this.#warn(describeMalformed("message", envelope.error));
    const { from, frames } = envelope.data;
    for (const frame of frames) {
      const channel = this.#channels.get(frame.channel) ?? this.#accept(from, frame);
      if (channel) channel.receive(frame);
      else if (frame.end === undefined)
        this.#post(from, { channel: frame.channel, seq: 0, ack: 0, end: "the other end had given it up" });
    }
  }

  #accept(from: string, { channel: id, seq, piece }: Frame): Channel | undefined {
    if (!this.onChannel || seq !== 1 || piece === undefined || this.#accepted.has(id)) return undefined;
    this.#accepted.add(id);
    const channel = this.open(from, id);
    this.onChannel(channel);
    return channel;
  }

  #post(node: string, frame: Frame, canWait = false): void {
    const outbox = this.#outboxes.get(node) ?? this.#newOutbox(node);
    outbox.frames.push(frame);
    if (!canWait) outbox.hurry();
  }

  #newOutbox(node: string): Outbox {
    const frames: Frame[] = [];
    let hurry = (): void => undefined;
    const due = new Promise<void>((resolve) => (hurry = resolve));
    const timer = setTimeout(hurry, LINGER_MS);
    const emptied = due.then(() => {
      clearTimeout(timer);
      return this.#empty(node, frames);
    });
    const outbox = { frames, hurry, emptied };
    this.#outboxes.set(node, outbox);
    return outbox;
  }

  /** One message at a time, so that they keep their order over a pool of connections. */
  async #empty(node: string, waiting: Frame[]): Promise<void> {
    await new Promise(setImmediate);
    while (waiting.length > 0) {
      let length = 0;
      const last = waiting.findIndex(({ piece = "" }) => (length += piece.length + 100) >= BATCH_LENGTH);
      const frames = waiting.splice(0, last + 1 || waiting.length);
      // The channels send again what is lost.
      await this.#server.send(node, { from: this.#server.relay.nodeId, frames });
    }
    this.#outboxes.delete(node);
  }
}
