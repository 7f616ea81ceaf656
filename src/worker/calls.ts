// Questions and answers between two ends that share no memory: threads, or machines.
import { messageOf } from "../base/errors.js";
import { Paused } from "../loop/host.js";

export type CallReply = { answers: number; value?: unknown } | { rejects: number; message: string; paused: boolean };

export function replyTo(id: number, result: Promise<unknown>): Promise<CallReply> {
  return result.then(
    (value) => ({ answers: id, value }),
    (error: unknown) => ({ rejects: id, message: messageOf(error), paused: error instanceof Paused }),
  );
}

/** The calls that one end has made, until their replies come. */
export class OpenCalls {
  readonly #open = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  #lastId = 0;

  /** `check` may throw at an answer, in `settle`, which leaves the call open. */
  make(send: (id: number) => void, check?: (value: unknown) => void): Promise<never> {
    return new Promise((resolve, reject) => {
      const checked = (value: unknown): void => {
        check?.(value);
        resolve(value as never);
      };
      this.#open.set(++this.#lastId, { resolve: checked, reject });
      send(this.#lastId);
    });
  }

  settle(reply: CallReply): void {
    const id = "answers" in reply ? reply.answers : reply.rejects;
    const call = this.#open.get(id);
    if ("answers" in reply) call?.resolve(reply.value);
    else call?.reject(new (reply.paused ? Paused : Error)(reply.message));
    this.#open.delete(id);
  }

  rejectAll(error: Error): void {
    for (const call of this.#open.values()) call.reject(error);
    this.#open.clear();
  }
}
