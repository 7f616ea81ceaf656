import { messageOf } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import type { Bytes } from "../../transcript/bytes.js";
import { parseJson } from "../../transcript/jsonl.js";
import type { Usage } from "../../transcript/usage.js";
import { redactKey } from "../connection.js";
import { ApiError } from "./api-error.js";
import { HttpExchange, type ReadState } from "./exchange.js";
import { classify, type Fault, rateLimitsOf } from "../faults.js";
import type { Reply, RequestWatcher } from "../client.js";
import type { OutgoingRequest, RequestHeaders, Transport } from "../provider.js";
import type { StartRequest } from "./sockets.js";

const LOOK_UP_TIMEOUT_MS = 10_000;

export interface Assembler {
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

  async stream(
    path: string,
    body: readonly Bytes[],
    watcher: RequestWatcher,
    assemble: (onStart: () => void) => Assembler,
  ): Promise<Reply | Fault> {
    const exchange = new HttpExchange(this.#transport.sockets, watcher.signal, watcher.stallMs, watcher.patience);
    let started: Assembler | undefined;
    try {
      await this.#send(exchange, { method: "POST", path, body });
      const assembler = assemble(() => watcher.onStart(rateLimitsOf(exchange.header)));
      started = assembler;
      await exchange
        .read(
          (text) => assembler.feed(text),
          () => assembler.readState,
        )
        .catch((error: unknown) => {
          // A reply that arrived whole is paid for, whatever then became of the connection.
          if (!assembler.finish()) throw error;
        });
      const type = exchange.header("content-type") ?? "none";
      const hint = type.includes("event-stream") ? "" : ` Its content type is ${type}: is the address right?`;
      return assembler.finish() ?? incomplete(`The stream ended before the reply was whole.${hint}`);
    } catch (error) {
      const fault = this.#faultOf(error, exchange, started !== undefined);
      return error instanceof ApiError ? { ...fault, usageSoFar: started?.usageSoFar?.() } : fault;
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
      const fault = this.#faultOf(error, exchange, false);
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

  #faultOf(error: unknown, exchange: HttpExchange, streaming: boolean): Fault {
    // Some gateways quote the key that they refuse.
    const safe = (message: string): string => oneLine(redactKey(message, this.#transport.connection.apiKey), 600);
    const report = error instanceof ApiError && error.report;
    if (report && (report.status !== undefined || streaming))
      return classify({ ...report, message: safe(report.message) });
    return exchange.fault ?? incomplete(`The response could not be read: ${safe(messageOf(error))}`);
  }
}

function incomplete(message: string): Fault {
  return { fault: "incomplete", message, maybeBilled: true };
}
