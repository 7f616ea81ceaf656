import { setMaxListeners } from "node:events";
import { rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { unlessAborted } from "../base/abort.js";
import { judge } from "../policy/judge.js";
import { READING_TOOLS } from "../tools/builtin.js";
import { callKeyOf, taskTool } from "../tools/task.js";
import type { ToolUseBlock } from "../transcript/content.js";
import { plainCall } from "../transcript/plain-call.js";
import type { Agent } from "./agent.js";
import type { Host } from "./host.js";
import { type Call, contextOf, type HeadStart, outputPathOf, type Result, type Runnable } from "./tool-call.js";
import { prepare, resultBytes } from "./tool-calls.js";

/** It is called read-only, but runs whatever commands a skill holds. */
const SKILL_TOOL = "Skill";
/** A tool that cuts its output stops within a line of its cap, or of a third of it if the text is not UTF-8. */
const CUT_MARGIN_BYTES = 2500;
const MIN_CUT_SHARE = 1 / 3;

interface Started {
  call: Call;
  /** Nothing if the call must be made again. It never rejects. */
  result: Promise<Result | undefined>;
}

/** The early calls of one attempt at a reply. */
interface Round {
  /** The number that its record will have. */
  reply: number;
  count: number;
  started: Map<number, Started>;
  /** Calls are looked at one by one, in order. Resolves to whether all so far were read-only. */
  vetting: Promise<boolean>;
  controller: AbortController;
  onStop: () => void;
}

/** Whether the tool would have given this very result under the cap that the whole reply turned out to leave it. */
function holdsUnder({ text }: Result, given: number, actual: number): boolean {
  return given === actual || Buffer.byteLength(text) + CUT_MARGIN_BYTES <= Math.min(actual, given * MIN_CUT_SHARE);
}

/** The run's waits end only when the whole agent stops, and those of an early call must end with its reply. */
function impatient(host: Host, signal: AbortSignal): Host {
  const waits: Pick<Host, "lock" | "unlock" | "callTool"> = {
    lock: (resource) => unlessAborted(host.lock(resource), signal, () => host.unlock(resource)),
    unlock: (resource) => host.unlock(resource),
    callTool: (...call) => unlessAborted(host.callTool(...call), signal),
  };
  return waits as Host;
}

function refuse(): Promise<never> {
  return Promise.reject(new Error("A call that starts early can neither ask nor spend."));
}

/**
 * Runs read-only calls while the rest of their reply streams. They record and emit nothing: once the reply is recorded,
 * each call takes its usual way, and finds its result here in place of running the tool.
 */
export class EarlyCalls implements HeadStart {
  readonly #agent: Agent;
  #round: Round | undefined;

  constructor(agent: Agent) {
    this.#agent = agent;
  }

  /** The next call of the reply that is streaming. */
  readonly add = (written: ToolUseBlock): void => {
    const use = plainCall(written, this.#agent.setup.tools);
    if (use.name === taskTool.name) this.#agent.onTaskSeen?.();
    const round = (this.#round ??= this.#open());
    const index = round.count++;
    round.vetting = round.vetting.then((clear) => clear && this.#consider(round, use, index)).catch(() => false);
  };

  /** The result of a call of the recorded reply, if it was started early and that comes to the same. */
  take(call: Call): Promise<Result | undefined> | undefined {
    return this.#round && this.#claim(this.#round, call);
  }

  /** Ends the calls that were not taken, and removes what they saved. Nothing, and at once, if there are none. */
  drop(): Promise<void> | undefined {
    const round = this.#round;
    this.#round = undefined;
    return round && this.#close(round);
  }

  #open(): Round {
    const controller = new AbortController();
    const onStop = (): void => controller.abort(this.#agent.signal.reason);
    setMaxListeners(0, controller.signal);
    this.#agent.signal.addEventListener("abort", onStop);
    // The last reply of an agent that is wrapping up has its calls declined.
    const mayRun = !this.#agent.transcript.state.counters.wrapUp && !this.#agent.signal.aborted;
    const reply = this.#agent.transcript.state.lastRecord + 1;
    return { reply, count: 0, started: new Map(), vetting: Promise.resolve(mayRun), controller, onStop };
  }

  async #claim(round: Round, { index, use, maxBytes }: Call): Promise<Result | undefined> {
    await round.vetting;
    const started = round.started.get(index);
    if (!started) return undefined;
    round.started.delete(index);
    // Even one that is of no use must end first, as it writes to the same file.
    const result = await started.result;
    const streamed = started.call.use;
    const isSame = streamed.name === use.name && isDeepStrictEqual(streamed.input, use.input);
    const heedsCap = !this.#agent.setup.hostedTools.has(use.name);
    if (result && isSame && (!heedsCap || holdsUnder(result, started.call.maxBytes, maxBytes))) return result;
    this.#erase(started);
    return undefined;
  }

  async #close({ started, vetting, controller, onStop }: Round): Promise<void> {
    this.#agent.signal.removeEventListener("abort", onStop);
    await vetting;
    if (started.size > 0) controller.abort();
    for (const leftOver of started.values()) {
      await leftOver.result;
      this.#erase(leftOver);
    }
  }

  #erase({ call }: Started): void {
    rmSync(outputPathOf(this.#agent, call), { force: true });
  }

  /** Starts the call if it may. Whether calls after it still may. */
  async #consider(round: Round, use: ToolUseBlock, index: number): Promise<boolean> {
    const agent = this.#agent;
    const { setup, policy, assignment } = agent;
    const hosted = setup.hostedTools.has(use.name);
    const mayOnlyRead = hosted ? use.name !== SKILL_TOOL : READING_TOOLS.has(use.name);
    // A hook may make any call of it another.
    if (!mayOnlyRead || setup.guardedTools.includes(use.name)) return false;
    const prepared = await prepare(agent, use);
    if (!("tool" in prepared)) return true;
    const { tool, input, concurrent: isReadOnly } = prepared;
    if (!isReadOnly) return false;
    const { allowed } = await judge(tool.name, tool.access(input, policy.cwd), policy, input);
    if (this.#round !== round || agent.signal.aborted) return false;
    // A tool on the main thread is told its call's id, which some servers leave to be made up at the end.
    if (!allowed || (hosted && !use.id)) return true;
    const key = callKeyOf(assignment.name, round.reply, index);
    const call = { index, use, key, maxBytes: resultBytes(agent, use.name, index + 1) };
    round.started.set(index, { call, result: this.#run(call, prepared, round.controller.signal) });
    return true;
  }

  #run(call: Call, { tool, input }: Runnable, signal: AbortSignal): Promise<Result | undefined> {
    const host = impatient(this.#agent.host, signal);
    // What a tool throws may be a pause or a stop, which the usual way knows how to take.
    return tool
      .run(input, { ...contextOf(this.#agent, call), host, signal, require: refuse, consult: refuse })
      .catch(() => undefined);
  }
}
