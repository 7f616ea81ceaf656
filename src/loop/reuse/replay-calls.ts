import { rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { Rewrite } from "../../base/rewrite-paths.js";
import { callKeyOf } from "../../tools/task.js";
import type { AgentRecord, AgentRecordOf } from "../../transcript/agent-records.js";
import { isThinking } from "../../transcript/content.js";
import type { OpenCall } from "../../transcript/conversation.js";
import { blocksOf, type Entry } from "../../transcript/entry.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { Agent } from "../agent.js";
import type { Relayed } from "../relay.js";
import type { Call, HeadStart } from "../tool-call.js";
import { runCalls } from "../tool-calls.js";
import { describeCall, type Earlier, isReplayable, pathsFor } from "./earlier.js";

const unheard: Relayed = Object.assign(() => undefined, { delivered: () => Promise.resolve() });

/** The earlier agent would be told something else now. The message says what. */
class Differs extends Error {}

/** Takes `agent` through the turns of an earlier agent, with that one's replies and today's results. */
class Replay implements HeadStart {
  readonly #agent: Agent;
  readonly #earlier: Earlier;
  /** The numbers of the earlier agent's records, and of their counterparts. */
  readonly #numbers = new Map<number, number>();
  /** The same for the files that each call may save its output in. */
  readonly #outputs = new Map<string, string>();
  #folder: string | undefined;
  #here: Rewrite | undefined;
  #calls: readonly OpenCall[] = [];
  readonly #labels = new Map<number, string>();

  constructor(agent: Agent, earlier: Earlier) {
    this.#agent = agent;
    this.#earlier = earlier;
  }

  /** The last step before a tool runs. A call that was denied then may be allowed now, and a hook may have made it another. */
  take({ index, use }: Call): undefined {
    if (isReplayable({ name: use.name, repeatable: this.#calls[index]?.started === "repeatable" })) return undefined;
    throw new Differs(`its call of ${use.name} would now do more than read`);
  }

  async run(): Promise<void> {
    for (const record of this.#earlier.records) {
      if (record.type === "reply") await this.#takeTurn(record);
      else if (record.type === "tool_start") this.#labels.set(record.index, describeCall(record, this.#folder));
      else if (record.type === "tool_result") this.#compare(record);
      else if (record.type === "user" && record.folder) [this.#folder, this.#here] = [record.folder, undefined];
      else if (record.type === "user") this.#append(record);
      else if (record.type === "compaction") {
        const [removed, cleared] = [this.#renumbered(record.removed), this.#renumbered(record.cleared)];
        this.#append({ ...record, removed, cleared, content: this.#moved(record.content) });
      }
    }
  }

  removeOutputs(): void {
    for (const path of this.#outputs.values()) rmSync(path, { force: true });
  }

  #append(record: AgentRecord): void {
    const { transcript } = this.#agent;
    const n = transcript.state.lastRecord + 1;
    this.#numbers.set(record.n, n);
    transcript.copy({ ...record, n, at: Date.now() });
  }

  #renumbered(numbers: readonly number[]): number[] {
    return numbers.flatMap((n) => this.#numbers.get(n) ?? []);
  }

  #moved<Value>(value: Value): Value {
    return (this.#here ??= pathsFor(this.#agent, this.#earlier, this.#folder, this.#outputs))(value);
  }

  async #takeTurn(reply: AgentRecordOf<"reply">): Promise<void> {
    const { transcript, setup, assignment, signal } = this.#agent;
    const content = reply.content.map((block) => (isThinking(block) ? block : this.#moved(block)));
    // Its usage stays, as the size of the context, from which the caps on results follow. No permit has the number 0.
    this.#append({ ...reply, permit: 0, costUsd: 0, savedUsd: 0, durationMs: 0, content });
    const { lastRecord, conversation } = transcript.state;
    this.#calls = conversation.calls;
    this.#labels.clear();
    for (const index of this.#calls.keys()) {
      const then = runPaths.output(this.#earlier.runDir, `${callKeyOf(this.#earlier.name, reply.n, index)}.txt`);
      this.#outputs.set(then, runPaths.output(setup.runDir, `${callKeyOf(assignment.name, lastRecord, index)}.txt`));
      this.#here = undefined;
    }
    await runCalls(this.#agent, this, unheard);
    signal.throwIfAborted();
  }

  #compare({ n, index, name, content }: AgentRecordOf<"tool_result">): void {
    const result = this.#calls[index]?.result as Entry;
    const now = blocksOf(result);
    if (!isDeepStrictEqual(now, content) && !isDeepStrictEqual(now, this.#moved(content)))
      throw new Differs(`${this.#labels.get(index) ?? `its call of ${name}`} gives another result`);
    this.#numbers.set(n, result.n);
  }
}

/**
 * Makes an earlier agent's calls again as `agent`, whose transcript holds only its opening. They take the usual way, through
 * today's hooks and rules, and none that may change anything is run. Gives the first difference, if there is one.
 * What they save is kept only if there is none, and it `keepsOutputs`.
 */
export async function replayCalls(agent: Agent, earlier: Earlier, keepsOutputs = true): Promise<string | undefined> {
  const replay = new Replay(agent, earlier);
  try {
    await replay.run();
    if (!keepsOutputs) replay.removeOutputs();
    return undefined;
  } catch (error) {
    replay.removeOutputs();
    if (error instanceof Differs) return error.message;
    throw error;
  }
}
