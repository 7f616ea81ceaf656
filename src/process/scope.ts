import { type ChildProcess, spawn } from "node:child_process";
import { endProcesses, sendSignal } from "./kill.js";
import { watcher } from "./watcher.js";

const GROUP_CHECK_MS = 1000;

export interface StartOptions {
  cwd: string;
  env: Readonly<Record<string, string>>;
  /** Descriptors from 1 upward. By default, output and errors are both piped. */
  outputs?: readonly ("pipe" | "ignore")[];
  /** Input is closed unless this is set. */
  input?: "pipe";
}

export interface ScopedProcess {
  /** Emits `error` if the program could not be started. */
  readonly child: ChildProcess;
  /** Resolves once the process and everything that it started are gone. */
  stop(): Promise<void>;
}

let scopeCount = 0;

/** One agent's subprocesses. None of them outlives `close`, the thread or the process. */
export class ProcessScope {
  readonly #id = ++scopeCount;
  /** Process groups that still have members, each with its leader. */
  readonly #groups = new Map<number, ChildProcess>();
  #startCount = 0;
  #closing: Promise<void> | undefined;

  /** Starts a program in a session of its own, so with no controlling terminal. */
  start(program: string, args: readonly string[], options: StartOptions): ScopedProcess {
    if (this.#closing) throw new Error("The agent has ended, so it can start no more processes.");
    const tag = `${this.#id}.${++this.#startCount}.`;
    watcher.retain(this);
    const child = spawn(program, args, {
      cwd: options.cwd,
      env: { ...options.env, [watcher.markerName]: tag },
      stdio: [options.input ?? "ignore", ...(options.outputs ?? ["pipe", "pipe"])],
      detached: true,
    });
    const group = child.pid;
    if (group === undefined) return { child, stop: () => Promise.resolve() };

    this.#groups.set(group, child);
    watcher.watch(group);
    child.once("exit", () => this.#forgetOnceEmpty(group));
    const ownGroup = (): number[] => (this.#groups.get(group) === child ? [group] : []);
    return { child, stop: () => endProcesses(ownGroup, `${watcher.markerName}=${tag}`) };
  }

  /** Resolves once every process that was started here is gone. */
  close(): Promise<void> {
    this.#closing ??= this.#startCount === 0 ? Promise.resolve() : this.#endAll();
    return this.#closing;
  }

  async #endAll(): Promise<void> {
    await endProcesses(() => [...this.#groups.keys()], `${watcher.markerName}=${this.#id}.`);
    for (const group of this.#groups.keys()) this.#forget(group);
    await watcher.release(this);
  }

  /** The id of an empty group can be reused, and must not be signalled after that. */
  #forgetOnceEmpty(group: number): void {
    if (!this.#groups.has(group)) return;
    if (sendSignal(-group, 0)) setTimeout(() => this.#forgetOnceEmpty(group), GROUP_CHECK_MS).unref();
    else this.#forget(group);
  }

  #forget(group: number): void {
    this.#groups.delete(group);
    watcher.forget(group);
  }
}
