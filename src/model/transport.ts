import { messageOf } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import type { Bytes } from "../transcript/bytes.js";
import { parseJson } from "../transcript/jsonl.js";
import type { Usage } from "../transcript/usage.js";
import { redactKey } from "./connection.js";
import { Exchange, type Standing } from "./exchange.js";
import { classify, type ErrorReport, type Fault, rateLimitsOf } from "./faults.js";
import { headersFor } from "./headers.js";
import type { Connection, Reply, RequestWatcher } from "./provider.js";
import type { Begin, Route } from "./route.js";

const LOOK_UP_TIMEOUT_MS = 10_000;

/** A response that is an error, as either SDK's error classes take it. */
export interface Refusal {
  status: number;
  /** The body if it is JSON, and otherwise its text. */
  body: object | undefined;
  text: string | undefined;
  headers: Headers;
  request: { method: string; url: string };
}

/** What differs between providers in the way to a reply. */
export interface Api {
  streamPath: string;
  /** The SDK's own error for a response. */
  errorOf(refusal: Refusal): Error;
  /** Reads the SDK's own errors, and gives nothing for any other. */
  reportOf(error: unknown): ErrorReport | undefined;
}

export interface Assembler {
  /** Takes more of the event stream. Whether that was more than a ping. */
  feed(text: string): boolean;
  readonly standing: Standing;
  /** The reply, if the stream got to its end. */
  finish(): Reply | undefined;
  /** What can have been billed up to now, if the stream has told enough. */
  usageSoFar?(): Usage | undefined;
}

/** A provider's API, whose every failure comes back as a `Fault`. */
export class Endpoint {
  readonly #api: Api;
  readonly #connection: Connection;
  readonly #route: Route;
  #beginStream: Begin | undefined;

  constructor(api: Api, connection: Connection, route: Route) {
    this.#api = api;
    this.#connection = connection;
    this.#route = route;
  }

  async stream(
    body: readonly Bytes[],
    watcher: RequestWatcher,
    assemble: (onStart: () => void) => Assembler,
  ): Promise<Reply | Fault> {
    const { streamPath } = this.#api;
    const exchange = new Exchange(this.#route, watcher.signal, watcher.stallMs);
    let started: Assembler | undefined;
    try {
      await exchange.send((this.#beginStream ??= await this.#prepare("POST", streamPath)), body);
      if (exchange.status >= 300) throw await this.#errorOf(exchange, "POST", streamPath);
      const assembler = assemble(() => watcher.onStart(rateLimitsOf(exchange.header)));
      started = assembler;
      await exchange
        .read(
          (text) => assembler.feed(text),
          () => assembler.standing,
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
      return this.#api.reportOf(error) ? { ...fault, usageSoFar: started?.usageSoFar?.() } : fault;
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
    const exchange = new Exchange(this.#route, signal, post?.timeoutMs ?? LOOK_UP_TIMEOUT_MS);
    const method = post ? "POST" : "GET";
    try {
      await exchange.send(await this.#prepare(method, path), post ? [Buffer.from(JSON.stringify(post.body))] : []);
      if (exchange.status >= 300) throw await this.#errorOf(exchange, method, path);
      return { answer: parseJson(await exchange.text()) };
    } catch (error) {
      const fault = this.#faultOf(error, exchange, false);
      // A gateway's 404 is about the route. The API's own is about the model, and says so.
      const { type, message = "" } = this.#api.reportOf(error) ?? {};
      const namesModel = Boolean(type) && /model/i.test(message.slice(0, 600).replace(/\S*\/models\S*/g, ""));
      const telling =
        fault.fault === "unknown_model" ? namesModel : ["bad_key", "connection", "aborted"].includes(fault.fault);
      return telling ? fault : { answer: undefined };
    } finally {
      exchange.close();
    }
  }

  async #prepare(method: "GET" | "POST", path: string): Promise<Begin> {
    return this.#route.prepare(method, path, {
      ...(await headersFor(this.#connection)),
      ...(method === "POST" && { "content-type": "application/json" }),
    });
  }

  async #errorOf(exchange: Exchange, method: string, path: string): Promise<Error> {
    const text = await exchange.text().catch(messageOf);
    const body = parseJson(text) as object | undefined;
    return this.#api.errorOf({
      status: exchange.status,
      body,
      text: body ? undefined : text,
      // This is all that the SDKs use, and the real class would load the whole of Node's `fetch`.
      headers: { get: exchange.header } as Headers,
      request: { method, url: this.#connection.baseURL + path },
    });
  }

  #faultOf(error: unknown, exchange: Exchange, streaming: boolean): Fault {
    // Some gateways quote the key that they refuse.
    const safe = (message: string): string => oneLine(redactKey(message, this.#connection.apiKey), 600);
    const report = this.#api.reportOf(error);
    if (report && (report.status !== undefined || streaming))
      return classify({ ...report, message: safe(report.message) });
    return exchange.fault ?? incomplete(`The response could not be read: ${safe(messageOf(error))}`);
  }
}

function incomplete(message: string): Fault {
  return { fault: "incomplete", message, maybeBilled: true };
}
