import * as z from "zod";
import { messageOf } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import type { Warn } from "../../transcript/jsonl.js";
import { OpenCalls, replyTo } from "../calls.js";
import { describeMalformed } from "./channel-hub.js";
import type { Channel } from "./channel.js";

/** What one end answers: for each method, what it takes and what it gives. */
export type Api = Record<string, { takes: z.ZodType; gives: z.ZodType }>;
export type Takes<Methods extends Api, Method extends keyof Methods> = z.output<Methods[Method]["takes"]>;
export type Gives<Methods extends Api, Method extends keyof Methods> = z.output<Methods[Method]["gives"]>;
export type Handlers<Methods extends Api> = {
  [Method in keyof Methods]: (
    input: Takes<Methods, Method>,
  ) => Gives<Methods, Method> | Promise<Gives<Methods, Method>>;
};

const messageSchema = z.union([
  /** With no `id`, no answer is awaited. */
  z.object({ method: z.string(), id: z.number().optional(), input: z.unknown().optional() }),
  z.object({ rejects: z.number(), message: z.string(), paused: z.boolean() }),
  z.object({ answers: z.number(), value: z.unknown().optional() }),
]);

/** The channel closed before the answer came. */
export class PeerLost extends Error {}

/** Calls in both directions over a channel. What does not fit its schema closes the channel, as the rest may build on it. */
export class Peer<Theirs extends Api, Ours extends Api> {
  readonly #channel: Channel;
  readonly #theirs: Theirs;
  readonly #ours: Ours;
  readonly #handlers: Handlers<Ours>;
  readonly #warn: Warn;
  readonly #calls = new OpenCalls();

  constructor(channel: Channel, apis: { theirs: Theirs; ours: Ours }, handlers: Handlers<Ours>, warn: Warn) {
    this.#channel = channel;
    this.#theirs = apis.theirs;
    this.#ours = apis.ours;
    this.#handlers = handlers;
    this.#warn = warn;
    channel.onMessage = (text) => this.#receive(text);
    void channel.closed.then((why) => this.#calls.rejectAll(new PeerLost(why)));
  }

  async ask<Method extends keyof Theirs>(method: Method, input: Takes<Theirs, Method>): Promise<Gives<Theirs, Method>> {
    if (!this.#channel.isOpen) throw new PeerLost(await this.#channel.closed);
    const { gives } = this.#theirs[method] as Api[string];
    return this.#calls.make(
      (id) => this.#channel.send(JSON.stringify({ method, id, input })),
      (value) => checked(gives, value),
    );
  }

  tell<Method extends keyof Theirs>(method: Method, input: Takes<Theirs, Method>): void {
    this.#channel.send(JSON.stringify({ method, input }), true);
  }

  #receive(text: string): void {
    try {
      const message = messageSchema.parse(JSON.parse(text));
      if ("method" in message) this.#serve(message);
      else this.#calls.settle(message);
    } catch (error) {
      this.#giveUp(error);
    }
  }

  #serve({ method, id, input }: { method: string; id?: number; input?: unknown }): void {
    const spec = Object.hasOwn(this.#ours, method) ? this.#ours[method] : undefined;
    if (!spec) throw new Error(`there is no method ${oneLine(method, 40)}`);
    const given = checked(spec.takes, input);
    const result = (async () => (this.#handlers[method] as (input: unknown) => unknown)(given))();
    if (id === undefined) return void result.catch((error: unknown) => this.#giveUp(error));
    void replyTo(id, result).then((reply) => this.#channel.send(JSON.stringify(reply)));
  }

  #giveUp(error: unknown): void {
    const problem =
      error instanceof z.ZodError ? describeMalformed("message", error) : `A message was dropped: ${messageOf(error)}`;
    this.#warn(problem);
    this.#channel.close(problem);
  }
}

/** The value itself: zod's copy orders keys its own way, and what a model is sent must stay the same, byte for byte. */
function checked(schema: z.ZodType, value: unknown): never {
  schema.parse(value);
  return value as never;
}
