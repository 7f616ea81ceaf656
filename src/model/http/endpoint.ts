import { messageOf, UsageError } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import type { Bytes } from "../../transcript/bytes.js";
import { parseJson } from "../../transcript/jsonl.js";
import type { Usage } from "../../transcript/usage.js";
import { redactKey, redactSecrets } from "../connection.js";
import { ApiError } from "./api-error.js";
import { HttpExchange, type ReadState } from "./exchange.js";
import { classify, type Fault, incomplete, rateLimitsOf } from "../faults.js";
import type { Reply, RequestWatcher } from "../client.js";
import type { OutgoingRequest, RequestHeaders, Transport } from "../provider.js";
import type { StartRequest } from "./sockets.js";

const LOOK_UP_TIMEOUT_MS = 10_000;

/** A response that is no error, and has yet to be read. */
export interface OpenResponse {
  /** Tells the request's watcher that the reply has begun. */
  readonly begin: () => void;
  read(onText: (text: string) => boolean, readState: () => ReadState, encoding?: BufferEncoding): Promise<void>;
}

export interface Assembler {
  /** How the stream's bytes become the text that `feed` takes, if not as UTF-8. */
  readonly encoding?: BufferEncoding;
  /** Takes more of the event stream. Whether that was more than a ping. */
  feed(text: string): boolean;
  readonly readState: ReadState;
  /** The reply, if the stream got to its end. */
  finish(): Reply | undefined;
  /** What can have been billed up to now, if the stream has told enough. */
  usageSoFar?(): Usage | undefined;
}

/** A provider's API, whose every failure comes back as a `Fault`. */
export class Endpoint {
  readonly #transport: Transport;
  /** Most providers give the same headers each time. */
  #last: { path: string; headers: RequestHeaders; start: StartRequest } | undefined;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Posts a body, and builds a reply from the stream that answers it. */
  stream(
    path: string,
    body: readonly Bytes[],
    watcher: RequestWatcher,
    assemble: (onStart: () => void) => Assembler,
  ): Promise<Reply | Fault> {
    return this.converse(watcher, async (post) => {
      const response = await post(path, body);
      const assembler = assemble(response.begin);
      try {
        await response.read(
          (text) => assembler.feed(text),
          () => assembler.readState,
          assembler.encoding,
        );
      } catch (error) {
        // A reply that arrived whole is paid for, whatever then became of the connection.
        if (assembler.finish()) return assembler.finish();
        if (error instanceof ApiError) error.usageSoFar = assembler.usageSoFar?.();
        throw error;
      }
      return assembler.finish();
    });
  }

  /** One request, which `talk` posts and reads. It gives nothing if the stream ended before the reply was whole. */
  async converse(
    watcher: RequestWatcher,
    talk: (post: (path: string, body: readonly Bytes[]) => Promise<OpenResponse>) => Promise<Reply | Fault | undefined>,
  ): Promise<Reply | Fault> {
    const exchange = new HttpExchange(this.#transport.sockets, watcher.signal, watcher.stallMs, watcher.patience);
    try {
      const result = await talk(async (path, body) => {
        await this.#send(exchange, { method: "POST", path, body });
        return {
          begin: () => watcher.onStart(rateLimitsOf(exchange.header)),
          read: (onText, readState, encoding) => exchange.read(onText, readState, { encoding }),
        };
      });
      if (result) return result;
      const type = exchange.header("content-type") ?? "none";
      const hint = /event-?stream/.test(type) ? "" : ` Its content type is ${type}: is the address right?`;
      return exchange.fault ?? incomplete(`The stream ended before the reply was whole.${hint}`);
    } catch (error) {
      return this.#faultOf(error, exchange);
    } finally {
      exchange.close();
    }
  }

  /** Asks a models route. A failure that says nothing of the key, the model or the address gives no answer. */
  async lookUp(
    path: string,
    signal: AbortSignal,
    post?: { body: object; timeoutMs: number },
  ): Promise<{ answer: unknown } | Fault> {
    const exchange = new HttpExchange(this.#transport.sockets, signal, post?.timeoutMs ?? LOOK_UP_TIMEOUT_MS);
    const body = post ? [Buffer.from(JSON.stringify(post.body))] : [];
    try {
      await this.#send(exchange, { method: post ? "POST" : "GET", path, body });
      return { answer: parseJson(await exchange.text()) };
    } catch (error) {
      const fault = this.#faultOf(error, exchange);
      // A gateway's 404 is about the route. The API's own is about the model, and says so.
      const { type, message = "" } = error instanceof ApiError ? error.report : {};
      const namesModel = Boolean(type) && /model/i.test(message.slice(0, 600).replace(/\S*\/models\S*/g, ""));
      const telling =
        fault.fault === "unknown_model" ? namesModel : ["bad_key", "connection", "aborted"].includes(fault.fault);
      return telling ? fault : { answer: undefined };
    } finally {
      exchange.close();
    }
  }

  /** Resolves when a response that is no error has begun. */
  async #send(exchange: HttpExchange, request: OutgoingRequest): Promise<void> {
    const { method, path } = request;
    const headers = await this.#transport.authorize(request);
    if (this.#last?.headers !== headers || this.#last.path !== path) {
      const all = { ...headers, ...(method === "POST" && { "content-type": "application/json" }) };
      this.#last = { path, headers, start: this.#transport.sockets.prepare(method, path, all) };
    }
    await exchange.send(this.#last.start, request.body);
    if (exchange.status < 300) return;
    const text = await exchange.text().catch(messageOf);
    throw new ApiError(parseJson(text) ?? text, exchange.status, exchange.header);
  }

  #faultOf(error: unknown, exchange: HttpExchange): Fault {
    // Some gateways quote the key that they refuse.
    const token = this.#last?.headers.authorization?.replace(/^Bearer /, "") ?? "";
    const safe = (message: string): string =>
      oneLine(redactKey(redactSecrets(message, this.#transport.connection), token), 600);
    if (error instanceof ApiError)
      return { ...classify({ ...error.report, message: safe(error.message) }), usageSoFar: error.usageSoFar };
    // No credentials could be had, so nothing was sent.
    if (error instanceof UsageError) return { fault: "bad_key", message: safe(error.message), maybeBilled: false };
    return exchange.fault ?? incomplete(`The response could not be read: ${safe(messageOf(error))}`);
  }
}
