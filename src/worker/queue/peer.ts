import * as z from "zod";
import { messageOf } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import { Paused } from "../../loop/host.js";
import type { Warn } from "../../transcript/jsonl.js";
import type { Channel } from "./channel.js";
import { describeMalformed } from "./channel-hub.js";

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
  readonly #awaited = new Map<number, { gives: z.ZodType; resolve(value: never): void; reject(error: Error): void }>();
  #lastId = 0;

  constructor(channel: Channel, apis: { theirs: Theirs; ours: Ours }, handlers: Handlers<Ours>, warn: Warn) {
    this.#channel = channel;
    this.#theirs = apis.theirs;
    this.#ours = apis.ours;
    this.#handlers = handlers;
    this.#warn = warn;
    channel.onMessage = (text) => this.#receive(text);
    void channel.closed.then((why) => {
      for (const awaited of this.#awaited.values()) awaited.reject(new PeerLost(why));
      this.#awaited.clear();
    });
  }

  async ask<Method extends keyof Theirs>(method: Method, input: Takes<Theirs, Method>): Promise<Gives<Theirs, Method>> {
    if (!this.#channel.isOpen) throw new PeerLost(await this.#channel.closed);
    const id = ++this.#lastId;
    this.#channel.send(JSON.stringify({ method, id, input }));
    const { gives } = this.#theirs[method] as Api[string];
    return new Promise((resolve, reject) => this.#awaited.set(id, { gives, resolve, reject }));
  }

  tell<Method extends keyof Theirs>(method: Method, input: Takes<Theirs, Method>): void {
    this.#channel.send(JSON.stringify({ method, input }), true);
  }

  #receive(text: string): void {
    try {
      const message = messageSchema.parse(JSON.parse(text));
      if ("method" in message) return this.#serve(message);
      const id = "answers" in message ? message.answers : message.rejects;
      const awaited = this.#awaited.get(id);
      if ("rejects" in message) awaited?.reject(new (message.paused ? Paused : Error)(message.message));
      else awaited?.resolve(checked(awaited.gives, message.value));
      this.#awaited.delete(id);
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
    void result
      .then((value) => JSON.stringify({ answers: id, value }))
      .catch((error: unknown) =>
        JSON.stringify({ rejects: id, message: messageOf(error), paused: error instanceof Paused }),
      )
      .then((reply) => this.#channel.send(reply));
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
