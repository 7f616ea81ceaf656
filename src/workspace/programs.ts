import { setMaxListeners } from "node:events";
import { roomFor } from "../base/descriptors.js";
import { Lock } from "../base/lock.js";
import { ownTurn } from "../base/own-turn.js";
import { startLimit } from "../base/time-limit.js";
import { ProcessScope } from "../process/scope.js";

const TIMEOUT_MS = 30 * 60_000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const MAX_ERROR_LENGTH = 2000;

/** The variables of git that say where its own files are, and nothing about a repository. */
const GIT_INSTALLATION = /^GIT_(EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$/;

let turns: Lock | undefined;

export interface RunOptions {
  cwd: string;
  env?: Record<string, string>;
  input?: Buffer | string;
  /** Exit codes, besides 0, that are an answer and not a failure. */
  accept?: readonly number[];
}

export class TooMuchOutput extends Error {}

export interface Output {
  code: number;
  bytes: Buffer;
  /** One character a byte, without the last newline. */
  raw: string;
  errors: string;
}

/** Runs git and the system's file tools. None of them outlives `close`. */
export class Programs {
  readonly #scope = new ProcessScope();
  readonly #closing = new AbortController();
  readonly #env: Record<string, string>;

  constructor(env: Record<string, string>) {
    setMaxListeners(0, this.#closing.signal);
    const kept = Object.entries(env).filter(([name]) => !name.startsWith("GIT_") || GIT_INSTALLATION.test(name));
    this.#env = { ...Object.fromEntries(kept), LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0" };
  }

  git(args: readonly string[], options: RunOptions): Promise<Output> {
    const noHooks = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];
    return this.#run(`git ${args[0]}`, "git", [...noHooks, ...args], options);
  }

  run(program: string, args: readonly string[], options: RunOptions): Promise<Output> {
    return this.#run(program, program, args, options);
  }

  close(): Promise<void> {
    this.#closing.abort(new Error("The run is ending, so it starts no more processes."));
    return this.#scope.close();
  }

  #run(name: string, program: string, args: readonly string[], options: RunOptions): Promise<Output> {
    turns ??= new Lock(roomFor("gitCommands"));
    return turns.run(() => this.#start(name, program, args, options), this.#closing.signal);
  }

  async #start(name: string, program: string, args: readonly string[], options: RunOptions): Promise<Output> {
    await ownTurn();
    return new Promise((resolve, reject) => {
      const { cwd, input, accept = [] } = options;
      const env = { ...this.#env, ...options.env };
      const started = this.#scope.start(program, args, { cwd, env, input: input === undefined ? undefined : "pipe" });
      const { child } = started;
      const giveUp = (why: string, Kind: new (message: string) => Error = Error): void => {
        reject(new Kind(`${name} ${why} in ${cwd}.`));
        void started.stop();
      };
      const limit = startLimit(TIMEOUT_MS, () => giveUp("did not finish"));
      const chunks: Buffer[] = [];
      let size = 0;
      let errors = "";
      child.stdout?.on("data", (chunk: Buffer) => {
        if (size > MAX_OUTPUT_BYTES) return;
        chunks.push(chunk);
        size += chunk.length;
        if (size > MAX_OUTPUT_BYTES) giveUp(`printed over ${MAX_OUTPUT_BYTES / 2 ** 20} MiB`, TooMuchOutput);
      });
      child.stderr?.on("data", (chunk: Buffer) => {
        errors = (errors + chunk.toString()).slice(-MAX_ERROR_LENGTH);
      });
      // A program that stops reading says why by its exit code.
      child.stdin?.on("error", () => undefined).end(input);
      child.once("error", () => limit.clear());
      child.once("error", reject).once("close", (code) => {
        limit.clear();
        if (code === null || (code !== 0 && !accept.includes(code))) {
          return reject(new Error(`${name} failed in ${cwd}: ${errors.trim() || "it was stopped."}`));
        }
        const bytes = Buffer.concat(chunks);
        resolve({ code, bytes, raw: bytes.toString("latin1").replace(/\n$/, ""), errors });
      });
    });
  }
}

export async function withPrograms<Result>(
  env: Record<string, string>,
  job: (programs: Programs) => Promise<Result>,
): Promise<Result> {
  const programs = new Programs(env);
  try {
    return await job(programs);
  } finally {
    await programs.close();
  }
}
