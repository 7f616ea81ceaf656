import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { attempt } from "../../base/errors.js";
import { ProcessScope } from "../../process/scope.js";
import { MAX_MESSAGE_BYTES } from "./limits.js";

const MAX_STRAY_LINES_IN_A_ROW = 1000;
const STDERR_TAIL_LENGTH = 2000;
/** How long a server gets to leave by itself once its input has ended. */
const FAREWELL_MS = 500;
/** How long after its exit a server's output may stay open, as it does when a process that it started holds it. */
const DRAIN_MS = 100;
const NEWLINE = 0x0a;

export interface StdioLaunch {
  command: string;
  args: readonly string[];
  cwd: string;
  env: Record<string, string>;
  /** Gets the first line of output that is not a message. */
  onStrayLine(line: string): void;
}

/** A server as a subprocess. The client's own transport would leave it running if brood were killed. */
export class StdioTransport implements Transport {
  onclose: Transport["onclose"];
  onerror: Transport["onerror"];
  onmessage: Transport["onmessage"];
  /** Why the server is gone, unless `close` ended it. */
  ending: string | undefined;
  stderrTail = "";

  readonly #launch: StdioLaunch;
  readonly #processes = new ProcessScope();
  #child: ChildProcess | undefined;
  #closing: Promise<void> | undefined;
  #lineParts: Buffer[] = [];
  #lineBytes = 0;
  #strayLinesInARow = 0;
  #hasStrayed = false;

  constructor(launch: StdioLaunch) {
    this.#launch = launch;
  }

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.#launch;
    const { child } = this.#processes.start(command, args, { cwd, env, input: "pipe" });
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    this.#child = child;
    // A broken pipe means that the server is going, and its exit says more.
    for (const stream of child.stdio) stream?.on("error", () => {});
    child.stdout?.on("data", (chunk: Buffer) => this.#read(chunk));
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.stderrTail = (this.stderrTail + text).slice(-STDERR_TAIL_LENGTH);
    });
    child.once("exit", (code, signal) => {
      const end = (): void => this.#end(signal ? `it was ended by ${signal}` : `it exited with ${code}`);
      child.once("close", end);
      setTimeout(() => setImmediate(end), DRAIN_MS).unref();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!this.#child?.stdin || this.#closing) throw new Error("it is not running");
    this.#child.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    if (!this.#closing) {
      this.#closing = this.#stop();
      this.onclose?.();
    }
    return this.#closing;
  }

  async #stop(): Promise<void> {
    const child = this.#child;
    if (child?.exitCode === null && child.signalCode === null && this.ending === undefined) {
      child.stdin?.end();
      const exited = new Promise((resolve) => child.once("exit", resolve));
      await Promise.race([exited, sleep(FAREWELL_MS, undefined, { ref: false })]);
    }
    await this.#processes.close();
    for (const stream of child?.stdio ?? []) stream?.destroy();
  }

  #end(ending: string): void {
    if (this.#closing) return;
    this.ending = ending;
    void this.close();
  }

  /** The client's ReadBuffer skips stray lines without a word, so a server could flood it for ever. */
  #read(chunk: Buffer): void {
    for (let start = 0; start < chunk.length && !this.#closing; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline === -1 ? chunk.length : newline;
      this.#lineParts.push(chunk.subarray(start, end));
      this.#lineBytes += end - start;
      if (this.#lineBytes > MAX_MESSAGE_BYTES) return this.#end(`it sent a message of over ${MAX_MESSAGE_BYTES} bytes`);
      if (newline === -1) return;
      const line = Buffer.concat(this.#lineParts).toString().trim();
      this.#lineParts = [];
      this.#lineBytes = 0;
      this.#receive(line);
      start = end + 1;
    }
  }

  #receive(line: string): void {
    const message = attempt(() => deserializeMessage(line));
    if (!message) return this.#noteStray(line);
    this.#strayLinesInARow = 0;
    this.onmessage?.(message);
  }

  #noteStray(line: string): void {
    if (line !== "" && !this.#hasStrayed) {
      this.#hasStrayed = true;
      this.#launch.onStrayLine(line);
    }
    if (++this.#strayLinesInARow > MAX_STRAY_LINES_IN_A_ROW) this.#end("it keeps printing lines that are not MCP");
  }
}
