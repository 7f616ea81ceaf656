import type { ClientRequest, IncomingMessage } from "node:http";
import { codeOf, messageOf } from "../base/errors.js";
import type { Bytes } from "../transcript/bytes.js";
import type { Fault } from "./faults.js";
import type { Begin, Route } from "./route.js";
import { StallWatch } from "./stall-watch.js";
import { upload } from "./upload.js";

const MOST_RESPONSE_CHARS = 128 * 1024 * 1024;
const MOST_PLAIN_CHARS = 8 * 1024 * 1024;

/** One request and its response, from the first byte to the last. */
export class Exchange {
  readonly #route: Route;
  readonly #signal: AbortSignal;
  readonly #watch: StallWatch;
  readonly #onAbort = (): void => this.#fail("aborted", "The request was stopped.");
  #request: ClientRequest | undefined;
  #response: IncomingMessage | undefined;
  #reject: ((error: Error) => void) | undefined;
  #sent = false;
  /** Why the exchange broke off, if it did. */
  fault: Fault | undefined;

  constructor(route: Route, signal: AbortSignal, stallMs: number) {
    this.#route = route;
    this.#signal = signal;
    this.#watch = new StallWatch(stallMs, (message) => {
      // Whatever silenced this socket, such as a change of network, has silenced the idle ones too.
      for (const socket of Object.values(route.agent.freeSockets).flat()) socket?.destroy();
      if (this.#sent) this.#fail("stall", message);
      else this.#fail("connection", `Could not reach ${route.host}: it does not answer.`);
    });
    signal.addEventListener("abort", this.#onAbort);
    if (signal.aborted) this.#onAbort();
  }

  /** Resolves when the response has begun. */
  send(begin: Begin, body: readonly Bytes[]): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.fault) throw new Error(this.fault.message);
      this.#reject = reject;
      const bytes = body.reduce((sum, piece) => sum + piece.length, 0);
      const request = begin(bytes, (response) => {
        this.#response = response.setEncoding("utf8").on("error", this.#onError);
        this.#watch.heard(true);
        resolve();
      });
      this.#request = request;
      request.on("error", this.#onError);
      request.on("finish", () => {
        this.#sent = true;
      });
      upload(request, body, bytes, (error) => {
        // A refusal by the system, as for want of descriptors, may pass. A file that was cut short stays so.
        this.#fail(codeOf(error) ? "connection" : "invalid", `The history could not be read: ${messageOf(error)}`);
      });
    });
  }

  get status(): number {
    return this.#response?.statusCode ?? 0;
  }

  readonly header = (name: string): string | null => this.#response?.headers[name]?.toString() ?? null;

  /** Hands the body to `onText` as it arrives. `onText` says whether it held more than a ping. */
  read(onText: (text: string) => boolean, mostChars = MOST_RESPONSE_CHARS): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.fault || !this.#response) throw new Error(this.fault?.message);
      this.#reject = reject;
      let chars = 0;
      this.#response.on("end", resolve).on("data", (text: string) => {
        chars += text.length;
        try {
          if (chars > mostChars) throw new Error(`The response is longer than ${mostChars} characters.`);
          this.#watch.heard(onText(text));
        } catch (error) {
          reject(error as Error);
        }
      });
    });
  }

  close(): void {
    this.#watch.stop();
    this.#signal.removeEventListener("abort", this.#onAbort);
    if (!this.#response?.readableEnded || !this.#request?.writableEnded) this.#request?.destroy();
  }

  async text(): Promise<string> {
    let whole = "";
    await this.read((text) => {
      whole += text;
      return true;
    }, MOST_PLAIN_CHARS);
    return whole;
  }

  readonly #onError = (error: Error): void => {
    const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
    const what = this.#sent ? `The connection to ${this.#route.host} broke` : `Could not reach ${this.#route.host}`;
    this.#fail("connection", `${what}: ${cause}`);
  };

  #fail(fault: Fault["fault"], message: string): void {
    this.fault ??= { fault, message, maybeBilled: this.#sent };
    this.#request?.destroy();
    this.#reject?.(new Error(message));
  }
}
