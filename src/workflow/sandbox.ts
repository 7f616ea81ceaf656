import { Worker } from "node:worker_threads";
import { messageOf } from "../base/errors.js";
import { startLimit } from "../base/time-limit.js";
import type { RunningScript } from "./messages.js";
import type { SandboxRequest } from "./sandbox-protocol.js";
import { AT_LINE, type Script } from "./script.js";

/** For a built-in function that runs on and on, in which QuickJS cannot be interrupted. */
const MAX_STEP_SECONDS = 120;

/** The thread on which the scripts of one workflow run, one step at a time. */
export class Sandbox {
  readonly #worker = new Worker(new URL("./sandbox-thread.js", import.meta.url), {
    execArgv: [],
    // QuickJS must meet its own limit on recursion before the thread meets V8's.
    // Its data is in WebAssembly's memory, so V8's own heap holds only messages in passing.
    resourceLimits: { stackSizeMb: 64, maxYoungGenerationSizeMb: 2 },
  });
  #onReply: ((messages: string[]) => void) | undefined;
  #lastWords: string[] | undefined;
  #lastId = 0;

  constructor() {
    this.#worker.on("message", (messages: string[]) => this.#onReply?.(messages));
    this.#worker.on("error", (error) => this.#lose(`Its sandbox failed: ${messageOf(error)}`));
    this.#worker.on("exit", () => this.#lose("Its sandbox has ended."));
  }

  /** `onMessage` gets each message of the script as JSON. */
  load({ body, file }: Script, onMessage: (message: string) => void): RunningScript {
    const id = ++this.#lastId;
    let load: SandboxRequest["load"] = { body, file, atLine: AT_LINE };
    return {
      step: async (input) => {
        const request = { id, load, input: JSON.stringify(input) };
        load = undefined;
        for (const message of this.#lastWords ?? (await this.#ask(request))) onMessage(message);
      },
      close: () => this.#worker.postMessage({ id } satisfies SandboxRequest),
    };
  }

  async close(): Promise<void> {
    await this.#worker.terminate();
  }

  #ask(request: SandboxRequest): Promise<string[]> {
    const limit = startLimit(MAX_STEP_SECONDS * 1000, () =>
      this.#lose(`One step of it ran for ${MAX_STEP_SECONDS} s.`),
    );
    this.#worker.postMessage(request);
    return new Promise<string[]>((resolve) => (this.#onReply = resolve)).finally(() => limit.clear());
  }

  #lose(message: string): void {
    this.#lastWords ??= [JSON.stringify({ type: "limit", message, stack: "" })];
    this.#onReply?.(this.#lastWords);
  }
}
