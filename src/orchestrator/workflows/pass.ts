import { nestsTooDeeply, TOO_DEEP } from "../../base/nesting.js";
import { plural } from "../../base/text.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { Cause } from "../../transcript/cause.js";
import type { Denial } from "../../transcript/outcome.js";
import type { LogRecord, ResultRecord, WorkflowSource } from "../../transcript/workflow-records.js";
import { loadFunction, type WorkflowFunction } from "../../workflow/function.js";
import {
  agentOptionsSchema,
  type FromScript,
  fromScriptSchema,
  type RunningScript,
  type TokenBudget,
  type ToScript,
} from "../../workflow/messages.js";
import { Sandbox } from "../../workflow/sandbox.js";
import { parseScript } from "../../workflow/script.js";
import { whenSettled } from "../live-agent.js";
import { Calls, type OpenCall } from "./calls.js";
import type { WorkflowContext } from "./context.js";
import { valueOf } from "./results.js";

const MAX_MESSAGE_MIB = 32;
const MAX_LOG_LINES = 100_000;
const MAX_LINE_CHARS = 4000;
const MAX_WARNINGS = 10;

/** The script of the workflow, or one that it has started. */
interface Instance {
  script: RunningScript;
  file: string | undefined;
  calls: Map<number, OpenCall<Instance>>;
  /** The call that waits for it. */
  caller?: OpenCall<Instance>;
  hasEnded?: boolean;
}

export type ScriptEnding = { value: unknown } | { cause: Cause; error: string };

/** The place in the script that a stack names first, to go before a message. */
function placeIn(stack: string, file: string | undefined): string {
  if (file === undefined) return stack.match(/\(?(?:file:\/\/)?([^\s()]+:\d+):\d+\)?$/m)?.[1]?.concat(": ") ?? "";
  const line = stack.split(`${file}:`)[1]?.match(/^\d+/)?.[0];
  return line ? `${file}:${line}: ` : `${file}: `;
}

/**
 * Runs a workflow's script from its top to its end. The script gets one result at a time, in the order of their records,
 * and does all that it can before the next. So when it runs again after a kill, it makes the same calls.
 */
export class Pass {
  /** The agents that failed or could not start, of those whose results the script has had. */
  readonly failures: string[] = [];
  readonly denials: Denial[] = [];
  /** Once it is closed, the agents that the script was still waiting for. */
  abandoned = new Set<AgentNode>();
  readonly #context: WorkflowContext;
  readonly #calls: Calls<Instance>;
  readonly #inbox: [Instance, string][] = [];
  /** Inputs that follow from what the scripts have done, and so need no record. */
  readonly #due: [Instance, ToScript][] = [];
  readonly #onWait: () => void;
  /** The options of `agent` that brood has, or has warned of. */
  readonly #knownOptions = new Set(Object.keys(agentOptionsSchema.shape));
  #sandbox: Sandbox | undefined;
  #budget: TokenBudget;
  #ending: ScriptEnding | undefined;
  #wake = (): void => undefined;
  #lines = 0;
  #warnings = 0;

  constructor(context: WorkflowContext, onWait: () => void) {
    this.#context = context;
    this.#onWait = onWait;
    this.#budget = context.flow.pass.budget;
    this.#calls = new Calls(context, {
      onResult: () => this.#wake(),
      onLimit: (cause, error) => this.#end({ cause, error }),
    });
  }

  /** Rejects if the run pauses, or the workflow is stopped. */
  async run(inCode: WorkflowFunction<never> | undefined): Promise<ScriptEnding> {
    const { agent, flow } = this.#context;
    const { script, args } = flow.pass;
    this.#start(script ?? (inCode as WorkflowFunction<never>), { args });
    for (;;) {
      for (const [instance, text] of this.#inbox.splice(0))
        if (text.length > MAX_MESSAGE_MIB * 2 ** 20)
          this.#end({
            cause: "script_limit",
            error: `A call or a value of the script is over ${MAX_MESSAGE_MIB} MiB.`,
          });
        else if (!this.#ending) this.#handle(instance, fromScriptSchema.parse(JSON.parse(text)));
      await this.#calls.sorted();
      if (this.#ending) return this.#ending;
      agent.throwIfHalted();
      const next = this.#due.shift() ?? this.#nextResult();
      if (next) await agent.wait(whenSettled(next[0].script.step(next[1])));
      else if (this.#inbox.length + this.#due.length === 0 && !this.#ending) await this.#idle();
    }
  }

  /** Lets commands that have begun finish. */
  async close(): Promise<void> {
    [this.abandoned] = await Promise.all([this.#calls.close(), this.#sandbox?.close()]);
  }

  #idle(): Promise<void> {
    return this.#context.agent.withoutSlot<void>((wake) => {
      this.#wake = wake;
      this.#onWait();
      return () => undefined;
    });
  }

  #end(ending: ScriptEnding): void {
    this.#ending ??= ending;
    this.#wake();
  }

  #start(
    source: WorkflowSource | WorkflowFunction<never>,
    about: { args?: unknown; phase?: string },
    caller?: OpenCall<Instance>,
  ): void {
    const onMessage = (message: string): void => {
      this.#inbox.push([instance, message]);
      this.#wake();
    };
    const isFunction = typeof source === "function";
    const script = isFunction
      ? loadFunction(source, onMessage)
      : (this.#sandbox ??= new Sandbox()).load(parseScript(source), onMessage);
    const instance: Instance = { script, file: isFunction ? undefined : source.file, calls: new Map(), caller };
    this.#due.push([
      instance,
      {
        type: "start",
        ...about,
        verify: this.#context.run.plan.settings.verify ?? null,
        budget: this.#budget,
        isNested: caller !== undefined,
      },
    ]);
  }

  #nextResult(): [Instance, ToScript] | undefined {
    const next = this.#calls.next();
    if (!next) return undefined;
    const { call, result } = next;
    this.#budget = result.budget;
    if (result.failure) this.failures.push(result.failure);
    if (result.denial) this.denials.push(result.denial);
    if (call.nested && result.error === undefined) {
      this.#start(valueOf(result) as WorkflowSource, call.nested, call);
      return undefined;
    }
    return this.#answer(call, { value: valueOf(result), error: result.error });
  }

  #answer({ owner, id }: OpenCall<Instance>, result: Pick<ResultRecord, "value" | "error">): [Instance, ToScript] {
    owner.calls.delete(id);
    return [owner, { type: "result", id, ...result, budget: this.#budget }];
  }

  #handle(instance: Instance, message: FromScript): void {
    const { file, calls } = instance;
    if (instance.hasEnded) return;
    switch (message.type) {
      case "call":
        this.#warnOfOptions(message.call.options ?? {});
        return void calls.set(message.id, this.#calls.open(instance, message.id, message.call));
      case "cancel":
        return calls.get(message.id)?.cancel();
      case "log":
      case "phase":
        return this.#log(message.type, message.text);
      case "caught":
        if (++this.#warnings > MAX_WARNINGS) return;
        return this.#log("warning", `${placeIn(message.stack, file)}${message.message} Its result is null.`);
      case "limit":
        return this.#end({ cause: "script_limit", error: placeIn(message.stack, file) + message.message });
      case "stuck":
        return this.#finish(instance, {
          cause: "script_error",
          error: `${file}:${message.line}: It waits for something that can never come.`,
        });
      case "threw":
        return this.#finish(instance, { cause: "script_error", error: placeIn(message.stack, file) + message.message });
      case "returned":
        this.#warnOfOpenCalls(instance);
        return this.#finish(
          instance,
          nestsTooDeeply(message.value)
            ? { cause: "script_limit", error: `Its value is ${TOO_DEEP}.` }
            : { value: message.value },
        );
    }
  }

  #warnOfOptions(options: object): void {
    for (const name of Object.keys(options)) {
      if (this.#knownOptions.has(name)) continue;
      this.#knownOptions.add(name);
      this.#log("warning", `agent() has no option "${name}", so it is ignored.`);
    }
  }

  /** An agent that had yet to start leaves no other trace. */
  #warnOfOpenCalls({ calls }: Instance): void {
    const open = [...calls.values()].filter(({ timerMs }) => timerMs === undefined).length;
    if (open > 0)
      this.#log(
        "warning",
        `The script returned without waiting for ${plural(open, "call")}. If that was not meant, an await is missing.`,
      );
  }

  #finish(instance: Instance, ending: ScriptEnding): void {
    const { caller, script, calls } = instance;
    if (!caller) return this.#end(ending);
    instance.hasEnded = true;
    script.close();
    for (const call of calls.values()) call.cancel();
    this.#due.push(this.#answer(caller, "error" in ending ? { error: ending.error } : ending));
  }

  /** A script that runs again says the same things again, and those are on record. */
  #log(kind: LogRecord["kind"], whole: string): void {
    const { run, flow, agent } = this.#context;
    if (++this.#lines <= flow.log.length || this.#lines > MAX_LOG_LINES) return;
    const text = whole.length > MAX_LINE_CHARS ? `${whole.slice(0, MAX_LINE_CHARS).toWellFormed()}… [cut]` : whole;
    const agentId = agent.node.id;
    run.record({ type: "workflow_log", agentId, kind, text });
    if (kind === "warning") run.emit({ type: "warning", agentId, message: text });
    else run.emit({ type: "workflow_log", agentId, kind, text });
  }
}
