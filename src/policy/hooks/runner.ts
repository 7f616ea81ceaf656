import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../../base/abort.js";
import { roomFor } from "../../base/descriptors.js";
import { messageOf } from "../../base/errors.js";
import { Lock } from "../../base/lock.js";
import { startLimit } from "../../base/time-limit.js";
import { ProcessScope } from "../../process/scope.js";
import { runCommand } from "./command.js";
import type { HookEntry, HookInput } from "./config.js";
import { asksModel, type CommandHandler, isAsync } from "./handlers.js";
import { postHook } from "./http.js";
import { compileMatcher, subjectsOf } from "./matcher.js";
import { type Answer, combine, describeFailure, type HookOutcome, modelCheckOf } from "./outcome.js";
import { isGuard } from "./protocol.js";
import { type HookReply, replyFromValue } from "./reply.js";

export type { HookOutcome } from "./outcome.js";

export const MAX_COMMANDS = 32;
/** Async commands have turns of their own, so that they never hold up a guard. */
const MAX_ASYNC_COMMANDS = 8;
const MAX_ASYNC_BACKLOG = 1000;
const ASYNC_GRACE_MS = 1500;

export interface HookRunnerOptions {
  projectDir: string;
  /** The whole environment of commands. It must hold no model key. */
  env: Record<string, string>;
  /** Throws if the command must not run in that folder. */
  vet?(handler: CommandHandler, cwd: string): void;
  /** Whether a call matches the permission rule in a hook's `if`. */
  matchesRule(rule: string, input: HookInput): Promise<boolean>;
}

/** Runs the hooks of one run, for every agent in it. */
export class HookRunner {
  readonly #hooks: { entry: HookEntry; matches: (name: string) => boolean }[];
  readonly #options: HookRunnerOptions;
  readonly #processes = new ProcessScope();
  readonly #turns = new Lock(roomFor("hooks", MAX_COMMANDS));
  readonly #asyncTurns = new Lock(roomFor("hooks", MAX_ASYNC_COMMANDS));
  /** One for each hook that is running or waiting for its turn. */
  readonly #controllers = new Set<AbortController>();
  readonly #background = new Set<Promise<void>>();
  /** The latest failure of each async hook, to go out with the next outcome. */
  readonly #lateFailures = new Map<HookEntry, string>();
  #closing: Promise<void> | undefined;

  constructor(entries: readonly HookEntry[], options: HookRunnerOptions) {
    this.#hooks = entries.map((entry) => ({ entry, matches: compileMatcher(entry.matcher) }));
    this.#options = options;
  }

  /** Runs the matching hooks in parallel, but for those that ask a model, which it gives as `checks`.
   * Never rejects: if `signal` cuts a guard short, the action is blocked. */
  async run(
    input: HookInput,
    signal: AbortSignal,
    skills: readonly string[] = [],
    onlyModels = false,
  ): Promise<HookOutcome> {
    const event = input.hook_event_name;
    const { chosen, unjudged } = await this.#choose(input, skills);
    const stopped = (): boolean => signal.aborted || this.#closing !== undefined;
    const controllers: AbortController[] = [];
    const abortAll = (): void => controllers.forEach((controller) => controller.abort());
    const pending: Promise<Answer>[] = [];
    for (const entry of stopped() ? [] : chosen) {
      if (onlyModels || asksModel(entry.handler)) continue;
      if (isAsync(entry.handler)) {
        this.#runInBackground(entry, input);
        continue;
      }
      const controller = new AbortController();
      controllers.push(controller);
      pending.push(this.#attempt(entry, input, controller).then((reply) => ({ entry, reply })));
    }
    // A function may have stopped the agent already.
    if (signal.aborted) abortAll();
    signal.addEventListener("abort", abortAll);
    const answers = await Promise.all(pending);
    signal.removeEventListener("abort", abortAll);

    if (stopped() && chosen.length > 0) {
      const blocked = `The agent was stopped before its ${event} hooks had answered.`;
      return { ...(isGuard(event) && { blocked }), context: [], warnings: [] };
    }
    const outcome = combine(event, [...unjudged, ...answers]);
    for (const [entry, failure] of this.#lateFailures) outcome.warnings.push(describeFailure(entry, failure));
    this.#lateFailures.clear();
    if (outcome.blocked !== undefined || outcome.stop !== undefined) return outcome;
    // They judge the call that would run.
    const judged = outcome.updatedInput ? { ...input, tool_input: outcome.updatedInput } : input;
    const checks = chosen.flatMap((entry) =>
      asksModel(entry.handler) ? modelCheckOf(entry, entry.handler, judged) : [],
    );
    return checks.length > 0 ? { ...outcome, checks } : outcome;
  }

  /** Gives async hooks a moment to finish, then ends every hook and all that they started. */
  close(): Promise<void> {
    this.#closing ??= this.#endAll();
    return this.#closing;
  }

  async #endAll(): Promise<void> {
    await Promise.race([Promise.all(this.#background), sleep(ASYNC_GRACE_MS, undefined, { ref: false })]);
    for (const controller of this.#controllers) controller.abort();
    await this.#processes.close();
  }

  /** The hooks that apply, each once, and the failures of those whose `if` could not be judged. */
  async #choose(input: HookInput, skills: readonly string[]): Promise<{ chosen: HookEntry[]; unjudged: Answer[] }> {
    const subjects = subjectsOf(input);
    const chosen = new Map<unknown, HookEntry>();
    const unjudged: Answer[] = [];
    for (const { entry, matches } of this.#hooks) {
      if (entry.event !== input.hook_event_name) continue;
      if (entry.agentType !== undefined && entry.agentType !== input.agent_type) continue;
      if (entry.skill !== undefined && !skills.includes(entry.skill)) continue;
      if (subjects && !subjects.some(matches)) continue;
      try {
        if (entry.if !== undefined && !(await this.#options.matchesRule(entry.if, input))) continue;
      } catch (error) {
        unjudged.push({ entry, reply: { failure: `its if could not be judged: ${messageOf(error)}` } });
        continue;
      }
      const identity = entry.handler.type === "function" ? entry.handler.run : JSON.stringify(entry.handler);
      // A lenient copy must not weaken a guard.
      if (chosen.get(identity)?.onFailure !== "block") chosen.set(identity, entry);
    }
    return { chosen: [...chosen.values()], unjudged };
  }

  #runInBackground(entry: HookEntry, input: HookInput): void {
    if (this.#background.size >= MAX_ASYNC_BACKLOG) {
      this.#lateFailures.set(entry, `it was not started, since ${MAX_ASYNC_BACKLOG} async hooks are waiting`);
      return;
    }
    const running = this.#attempt(entry, input, new AbortController()).then(({ failure, objection }) => {
      this.#background.delete(running);
      const problem = objection === undefined ? failure : `it objected, but is async and cannot block: ${objection}`;
      if (problem) this.#lateFailures.set(entry, problem);
    });
    this.#background.add(running);
  }

  async #attempt(entry: HookEntry, input: HookInput, controller: AbortController): Promise<HookReply> {
    const { handler } = entry;
    const call = (): Promise<HookReply> => this.#callInTime(entry, input, controller);
    const turns = isAsync(handler) ? this.#asyncTurns : this.#turns;
    this.#controllers.add(controller);
    try {
      return await (handler.type === "command" ? turns.run(call, controller.signal) : call());
    } catch (error) {
      return { failure: messageOf(error) || "it threw an error with no message" };
    } finally {
      this.#controllers.delete(controller);
    }
  }

  /** Ends at the timeout or an abort, whether or not the hook heeds its signal. */
  #callInTime(entry: HookEntry, input: HookInput, controller: AbortController): Promise<HookReply> {
    const { signal } = controller;
    signal.throwIfAborted();
    const overrun = (): void => controller.abort(new Error(`it did not finish in ${entry.timeoutMs / 1000} s`));
    const limit = startLimit(entry.timeoutMs, overrun);
    return unlessAborted(this.#call(entry, input, signal), signal).finally(() => limit.clear());
  }

  async #call({ handler, event }: HookEntry, input: HookInput, signal: AbortSignal): Promise<HookReply> {
    const { projectDir, env } = this.#options;
    switch (handler.type) {
      case "command":
        this.#options.vet?.(handler, input.cwd);
        return runCommand(handler, input, { processes: this.#processes, projectDir, env }, signal);
      case "http":
        return postHook(handler, input, env, signal);
      case "prompt":
      case "agent":
        throw new Error("only an agent can ask a model");
      case "function":
        // A copy, so that a function changes a call only by saying so.
        return replyFromValue(await handler.run(structuredClone(input), { signal }), event);
    }
  }
}
