import http from "node:http";
import { messageOf } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import type { Usage } from "../transcript/usage.js";
import { redactKey } from "./connection.js";
import { classify, type ErrorReport, type Fault, rateLimitsOf } from "./faults.js";
import type { Connection, Reply, RequestWatcher } from "./provider.js";
import { StallWatch } from "./stall-watch.js";

const MOST_RESPONSE_CHARS = 128 * 1024 * 1024;
const MOST_PLAIN_CHARS = 8 * 1024 * 1024;
const LOOK_UP_TIMEOUT_MS = 10_000;

/** The sockets to one address. Node's own `fetch` costs more than all the rest of a request, so this is `node:http`. */
export interface Route {
  host: string;
  agent: http.Agent;
  request: typeof http.request;
}

export async function openRoute({ baseURL, proxyURL }: Pick<Connection, "baseURL" | "proxyURL">): Promise<Route> {
  const { host, protocol } = new URL(baseURL);
  const secure = protocol === "https:";
  const { Agent, request } = secure ? await import("node:https") : http;
  const options = { keepAlive: true, maxFreeSockets: 4096, timeout: 30_000 };
  if (!proxyURL) return { host, request, agent: new Agent(options) };
  const ProxyAgent = secure
    ? (await import("https-proxy-agent")).HttpsProxyAgent
    : (await import("http-proxy-agent")).HttpProxyAgent;
  return { host, request, agent: new ProxyAgent(proxyURL, options) };
}

/** One request and its response, from the SDK's call of `fetch` to the last byte. */
class Exchange {
  readonly #route: Route;
  readonly #body: readonly Uint8Array[];
  readonly #signal: AbortSignal;
  readonly #watch: StallWatch;
  readonly #onAbort = (): void => this.#fail("aborted", "The request was stopped.");
  #request: http.ClientRequest | undefined;
  #response: http.IncomingMessage | undefined;
  #reject: ((error: Error) => void) | undefined;
  #sent = false;
  /** Why the exchange broke off, if it did. */
  fault: Fault | undefined;

  constructor(route: Route, body: readonly Uint8Array[], signal: AbortSignal, stallMs: number) {
    this.#route = route;
    this.#body = body;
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

  /** As much of a `Response` as the SDK reads. A web stream for the body would cost a sixth more. */
  fetch(url: string, method: string | undefined, headers: Headers): Promise<Response> {
    return new Promise((resolve, reject) => {
      if (this.fault) throw new Error(this.fault.message);
      this.#reject = reject;
      const length = this.#body.reduce((sum, chunk) => sum + chunk.length, 0);
      const options = {
        method,
        agent: this.#route.agent,
        headers: { ...Object.fromEntries(headers), ...(length > 0 && { "content-length": length }) },
      };
      const request = this.#route.request(url, options, (response) => {
        this.#response = response.setEncoding("utf8").on("error", (error) => this.#broke(error));
        this.#watch.heard(true);
        const status = response.statusCode ?? 0;
        const text = (): Promise<string> => this.#text();
        const json = async (): Promise<unknown> => JSON.parse(await text());
        const fields = new Headers(response.headers as Record<string, string>);
        resolve({ ok: status < 300, status, url, headers: fields, body: null, text, json } as Response);
      });
      this.#request = request;
      request.on("error", (error) => this.#broke(error));
      request.on("finish", () => {
        this.#sent = true;
      });
      for (const chunk of this.#body) request.write(chunk);
      request.end();
    });
  }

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
    if (!this.#response?.readableEnded) this.#request?.destroy();
  }

  async #text(): Promise<string> {
    let whole = "";
    await this.read((text) => {
      whole += text;
      return true;
    }, MOST_PLAIN_CHARS);
    return whole;
  }

  #broke(error: Error): void {
    const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
    const what = this.#sent ? `The connection to ${this.#route.host} broke` : `Could not reach ${this.#route.host}`;
    this.#fail("connection", `${what}: ${cause}`);
  }

  #fail(fault: Fault["fault"], message: string): void {
    this.fault ??= { fault, message, maybeBilled: this.#sent };
    this.#request?.destroy();
    this.#reject?.(new Error(message));
  }
}

/** Options for either SDK's client. It does authentication, headers and errors; the bytes go by way of an `Exchange`. */
export const CLIENT_OPTIONS = {
  // Retries belong to the run, which shares one cooldown among all its agents.
  maxRetries: 0,
  logLevel: "off",
  fetch: (url: unknown, init: unknown): Promise<Response> => {
    const { exchange, method, headers } = init as { exchange: Exchange; method?: string; headers: Headers };
    return exchange.fetch(url as string, method, headers);
  },
} as const;

interface Client {
  get(path: string, options: object): PromiseLike<unknown>;
  post(path: string, options: object): { asResponse(): Promise<Response> };
}

export interface Assembler {
  /** Takes more of the event stream. Whether that was more than a ping. */
  feed(text: string): boolean;
  /** The reply, if the stream got to its end. */
  finish(): Reply | undefined;
  /** What can have been billed up to now, if the stream has told enough. */
  usageSoFar?(): Usage | undefined;
}

/** A provider's API, whose every failure comes back as a `Fault`. */
export class Endpoint {
  readonly #client: Client;
  readonly #route: Route;
  readonly #apiKey: string;
  readonly #reportOf: (error: unknown) => ErrorReport | undefined;

  /** `reportOf` reads the SDK's own errors, and gives nothing for any other. */
  constructor(client: Client, route: Route, apiKey: string, reportOf: (error: unknown) => ErrorReport | undefined) {
    this.#client = client;
    this.#route = route;
    this.#apiKey = apiKey;
    this.#reportOf = reportOf;
  }

  async stream(
    path: string,
    body: readonly Uint8Array[],
    watcher: RequestWatcher,
    assemble: (onStart: () => void) => Assembler,
  ): Promise<Reply | Fault> {
    const exchange = new Exchange(this.#route, body, watcher.signal, watcher.stallMs);
    let started: Assembler | undefined;
    try {
      const options = { headers: { "content-type": "application/json" }, fetchOptions: { exchange } };
      const { headers } = await this.#client.post(path, options).asResponse();
      const assembler = assemble(() => watcher.onStart(rateLimitsOf((name) => headers.get(name))));
      started = assembler;
      await exchange
        .read((text) => assembler.feed(text))
        .catch((error: unknown) => {
          // A reply that arrived whole is paid for, whatever then became of the connection.
          if (!assembler.finish()) throw error;
        });
      const type = headers.get("content-type") ?? "none";
      const hint = type.includes("event-stream") ? "" : ` Its content type is ${type}: is the address right?`;
      return assembler.finish() ?? incomplete(`The stream ended before the reply was whole.${hint}`);
    } catch (error) {
      const fault = this.#faultOf(error, exchange, started !== undefined);
      return this.#reportOf(error) ? { ...fault, usageSoFar: started?.usageSoFar?.() } : fault;
    } finally {
      exchange.close();
    }
  }

  /** Asks a models route. A failure that says nothing of the key, the model or the address gives no answer. */
  async lookUp(path: string, signal: AbortSignal): Promise<{ answer: unknown } | Fault> {
    const exchange = new Exchange(this.#route, [], signal, LOOK_UP_TIMEOUT_MS);
    try {
      return { answer: await this.#client.get(path, { fetchOptions: { exchange } }) };
    } catch (error) {
      const fault = this.#faultOf(error, exchange, false);
      // A gateway's 404 is about the route. The API's own is about the model, and says so.
      const { type, message = "" } = this.#reportOf(error) ?? {};
      const namesModel = Boolean(type) && /model/i.test(message.slice(0, 600).replace(/\S*\/models\S*/g, ""));
      const telling =
        fault.fault === "unknown_model" ? namesModel : ["bad_key", "connection", "aborted"].includes(fault.fault);
      return telling ? fault : { answer: undefined };
    } finally {
      exchange.close();
    }
  }

  #faultOf(error: unknown, exchange: Exchange, streaming: boolean): Fault {
    // Some gateways quote the key that they refuse.
    const safe = (message: string): string => oneLine(redactKey(message, this.#apiKey), 600);
    const report = this.#reportOf(error);
    if (report && (report.status !== undefined || streaming))
      return classify({ ...report, message: safe(report.message) });
    return exchange.fault ?? incomplete(`The response could not be read: ${safe(messageOf(error))}`);
  }
}

function incomplete(message: string): Fault {
  return { fault: "incomplete", message, maybeBilled: true };
}
