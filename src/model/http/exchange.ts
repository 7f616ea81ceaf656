import type { ClientRequest, IncomingMessage } from "node:http";
import { codeOf, messageOf } from "../../base/errors.js";
import { startLimit, type TimeLimit } from "../../base/time-limit.js";
import type { Bytes } from "../../transcript/bytes.js";
import type { Fault } from "../faults.js";
import type { StartRequest, SocketPool } from "./sockets.js";
import { type Patience, StallWatch } from "./stall-watch.js";
import { upload } from "./upload.js";

const MAX_RESPONSE_CHARS = 128 * 1024 * 1024;
const MAX_PLAIN_CHARS = 8 * 1024 * 1024;
/** How long a response that has had its say may take to end. */
const LINGER_MS = 1000;

/** How far a response has got: more must come, a little more may, or nothing more is of use. */
export type ReadState = "open" | "ending" | "ended";

/** One request and its response, from the first byte to the last. */
export class HttpExchange {
  readonly #sockets: SocketPool;
  readonly #signal: AbortSignal;
  readonly #watch: StallWatch;
  readonly #onAbort = (): void => this.#fail("aborted", "The request was stopped.");
  #request: ClientRequest | undefined;
  #response: IncomingMessage | undefined;
  #reject: ((error: Error) => void) | undefined;
  #sent = false;
  #lingering: TimeLimit | undefined;
  /** All that is of use has been read, though the server may not have closed the response. */
  #hasAll = false;
  /** Why the exchange broke off, if it did. */
  fault: Fault | undefined;

  constructor(sockets: SocketPool, signal: AbortSignal, stallMs: number, patience?: Patience) {
    this.#sockets = sockets;
    this.#signal = signal;
    this.#watch = new StallWatch(
      stallMs,
      (message) => {
        // Whatever silenced this socket, such as a change of network, has silenced the idle ones too.
        for (const socket of Object.values(sockets.agent.freeSockets).flat()) socket?.destroy();
        if (this.#sent) this.#fail("stall", message);
        else this.#fail("connection", `Could not reach ${sockets.host}: it does not answer.`);
      },
      patience,
    );
    signal.addEventListener("abort", this.#onAbort);
    if (signal.aborted) this.#onAbort();
  }

  /** Resolves when the response has begun. */
  send(begin: StartRequest, body: readonly Bytes[]): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.fault) throw new Error(this.fault.message);
      this.#reject = reject;
      const bytes = body.reduce((sum, piece) => sum + piece.length, 0);
      const request = begin(bytes, (response) => {
        this.#response = response.on("error", this.#onError);
        // It promises to keep the connection, and closes it after a stream, under the next request.
        if (response.headers.server === "llama.cpp") request.shouldKeepAlive = false;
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

  /** Hands the body to `onText` as it arrives, until that throws. `onText` says whether it held more than a ping. */
  read(
    onText: (text: string) => boolean,
    readState: () => ReadState,
    { mostChars = MAX_RESPONSE_CHARS, encoding = "utf8" }: { mostChars?: number; encoding?: BufferEncoding } = {},
  ): Promise<void> {
    return new Promise((resolve, reject) => {
      const response = this.#response;
      if (this.fault || !response) throw new Error(this.fault?.message);
      this.#reject = reject;
      let chars = 0;
      const stopReading = (): void => void response.off("data", onData);
      const expectEnd = (): void => {
        this.#lingering?.clear();
        // What has arrived by then is still read first.
        this.#lingering = startLimit(LINGER_MS, () => setImmediate(resolve));
      };
      const onData = (text: string): void => {
        chars += text.length;
        try {
          if (chars > mostChars) throw new Error(`The response is longer than ${mostChars} characters.`);
          const hasProgressed = onText(text);
          this.#watch.heard(hasProgressed);
          if (readState() === "ending" && hasProgressed) expectEnd();
          if (readState() !== "ended") return;
          this.#hasAll = true;
          stopReading();
          resolve();
        } catch (error) {
          // Node may hand over more in this same turn, such as the mark of a stream's end.
          stopReading();
          reject(error as Error);
        }
      };
      response.setEncoding(encoding).on("end", resolve).on("data", onData);
      if (readState() === "ending") expectEnd();
    });
  }

  close(): void {
    this.#watch.stop();
    this.#lingering?.clear();
    this.#signal.removeEventListener("abort", this.#onAbort);
    const [request, response] = [this.#request, this.#response];
    if (request?.writableEnded && (response?.readableEnded || (this.#hasAll && response?.complete))) return;
    if (!request?.writableEnded || !this.#hasAll) return void request?.destroy();
    // The end mostly follows at once, and then the connection serves another request. Nothing waits for it.
    request.socket?.unref();
    const timer = setTimeout(() => request.destroy(), LINGER_MS).unref();
    response?.once("close", () => clearTimeout(timer));
  }

  /** The whole body. That of an error says little that the status does not, so it is not waited for long. */
  async text(): Promise<string> {
    let whole = "";
    const gather = (text: string): boolean => {
      whole += text;
      return true;
    };
    await this.read(gather, () => (this.status >= 300 ? "ending" : "open"), { mostChars: MAX_PLAIN_CHARS });
    return whole;
  }

  readonly #onError = (error: Error): void => {
    const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
    const what = this.#sent ? `The connection to ${this.#sockets.host} broke` : `Could not reach ${this.#sockets.host}`;
    this.#fail("connection", `${what}: ${cause}`);
  };

  #fail(fault: Fault["fault"], message: string): void {
    this.fault ??= { fault, message, maybeBilled: this.#sent };
    this.#request?.destroy();
    this.#reject?.(new Error(message));
  }
}
