import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../../base/abort.js";
import { messageOf } from "../../base/errors.js";
import { startLimit, type TimeLimit } from "../../base/time-limit.js";
import type { McpServerConfig } from "../../config/user-files.js";
import type { ToolOutput } from "../tool.js";
import { LoginNeeded } from "./oauth/tokens.js";
import { redactResult } from "./redact.js";
import { outputOf } from "./result.js";
import { endsSession, Session, type SessionOptions } from "./session.js";

/** The wait before each reconnection. The count starts again when a call is answered. */
const RECONNECT_DELAYS_MS = [0, 500, 2000];

/** One server for the whole run, through as many sessions as it takes. */
export class McpServer {
  readonly name: string;
  readonly #config: McpServerConfig;
  readonly #options: SessionOptions & { connectMs: number };
  readonly #lifetime = new AbortController();
  /** Every session that has not finished closing. */
  readonly #sessions = new Set<Session>();
  #current: Session | undefined;
  #reconnecting: Promise<Session> | undefined;
  #reconnections = 0;

  constructor(name: string, config: McpServerConfig, options: SessionOptions & { connectMs: number }) {
    this.name = name;
    this.#config = config;
    this.#options = { ...options, warn: (problem) => options.warn(`The MCP server ${name} ${problem}`) };
  }

  /** The server's tools as it lists them. None, with a warning, if it cannot be reached. */
  async start(): Promise<unknown[]> {
    try {
      return await this.#connect((session) => session.listTools());
    } catch (error) {
      this.warn(`could not be started, so its tools are left out: ${messageOf(error)}`);
      return [];
    }
  }

  /** Sends the call at most once. Rejects only if `signal` is aborted. */
  async call(tool: string, input: object, signal: AbortSignal): Promise<ToolOutput> {
    let session: Session;
    try {
      session = this.#current ?? (await unlessAborted(this.#reconnectOnce(), signal));
    } catch (error) {
      signal.throwIfAborted();
      return this.#failure(`is not connected, so the call was not sent: ${messageOf(error)}`);
    }
    try {
      const result = await session.call(tool, input, signal);
      this.#reconnections = 0;
      const output = outputOf(result);
      return { ...output, text: redactResult(output.text, this.#config, this.#options.tokens?.secrets) };
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof LoginNeeded) return this.#failure(`did not take the call: ${session.explainRefusal(error)}`);
      if (!endsSession(error)) return this.#failure(`answered: ${session.explainRefusal(error)}`);
      this.#lose(session, error);
      return this.#failure(`was lost during the call, whose effect is unknown: ${session.explain(error)}`);
    } finally {
      this.#closeIfSpent(session);
    }
  }

  async close(): Promise<void> {
    this.#lifetime.abort(new Error("the run has ended"));
    this.#current = undefined;
    await Promise.all([...this.#sessions].map((session) => session.close()));
  }

  warn(problem: string): void {
    if (!this.#lifetime.signal.aborted) this.#options.warn(problem);
  }

  /** Calls that arrive together share one attempt. */
  #reconnectOnce(): Promise<Session> {
    this.#reconnecting ??= this.#reconnect().finally(() => (this.#reconnecting = undefined));
    return this.#reconnecting;
  }

  async #reconnect(): Promise<Session> {
    const { signal } = this.#lifetime;
    signal.throwIfAborted();
    const delay = RECONNECT_DELAYS_MS[this.#reconnections++];
    if (delay === undefined) {
      const verdict = `was given up after ${RECONNECT_DELAYS_MS.length} reconnections in a row`;
      if (this.#reconnections === RECONNECT_DELAYS_MS.length + 1) this.warn(`${verdict}.`);
      throw new Error(`it ${verdict}`);
    }
    await sleep(delay, undefined, { signal });
    return this.#connect((session) => Promise.resolve(session));
  }

  /** Opens a session and runs `first` on it, both within the timeout. */
  async #connect<Result>(first: (session: Session) => Promise<Result>): Promise<Result> {
    const { connectMs } = this.#options;
    this.#lifetime.signal.throwIfAborted();
    const session = new Session(this.#config, this.#options);
    this.#sessions.add(session);
    let limit: TimeLimit | undefined;
    const overdue = new Promise<never>((_resolve, reject) => {
      limit = startLimit(connectMs, () => reject(new Error(`it did not answer in ${connectMs / 1000} s`)));
    });
    try {
      const ready = session.open().then(() => first(session));
      const result = await unlessAborted(Promise.race([ready, overdue]), this.#lifetime.signal);
      session.onEnd = () => this.#lose(session, "the connection ended");
      this.#current = session;
      return result;
    } catch (error) {
      throw new Error(session.explain(error));
    } finally {
      limit?.clear();
      this.#closeIfSpent(session);
    }
  }

  #lose(session: Session, error: unknown): void {
    if (this.#current !== session) return;
    this.#current = undefined;
    this.warn(`was lost: ${session.explain(error)}`);
    this.#closeIfSpent(session);
  }

  /** Over HTTP, other calls on a session that failed one may yet be answered. */
  #closeIfSpent(session: Session): void {
    if (session === this.#current || session.callsInFlight > 0) return;
    void session.close().then(() => this.#sessions.delete(session));
  }

  #failure(problem: string): ToolOutput {
    return { text: `The MCP server ${this.name} ${problem}`, isError: true };
  }
}
