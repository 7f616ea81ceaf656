import http from "node:http";
import { messageOf } from "../base/errors.js";
import type { Fault } from "./faults.js";
import type { Connection } from "./provider.js";
import { StallWatch } from "./stall-watch.js";

const MOST_RESPONSE_CHARS = 128 * 1024 * 1024;
const MOST_PLAIN_CHARS = 1024 * 1024;

/** The sockets to one address. Node's own `fetch` costs more than all the rest of a request, so this is `node:http`. */
export interface Route {
  host: string;
  agent: http.Agent;
  request: typeof http.request;
}

export async function openRoute({ baseURL, proxyURL }: Connection): Promise<Route> {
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
export class Exchange {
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
