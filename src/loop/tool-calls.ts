import { messageOf } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import { redactKey } from "../model/connection.js";
import { judge } from "../policy/judge.js";
import { BUILTIN_TOOLS } from "../tools/builtin.js";
import { customToolProxy } from "../tools/custom.js";
import { fitOutput } from "../tools/fit-output.js";
import { describeBadInput } from "../tools/schema.js";
import { callKeyOf, REPORTING_TOOLS } from "../tools/task.js";
import type { Tool, ToolOutput } from "../tools/tool.js";
import { INVALID_INPUT_KEY, type ToolUseBlock, text, toolResult } from "../transcript/content.js";
import { StorageError } from "../transcript/jsonl.js";
import { runPaths } from "../transcript/run-paths.js";
import { type Agent, intakeBytes } from "./agent.js";
import type { Emit } from "./events.js";
import { type Host, Paused } from "./host.js";
import type { Relayed } from "./relay.js";

const MOST_RESULT_BYTES = 75_000;
const LEAST_RESULT_BYTES = 400;
const SUMMARY_LENGTH = 120;
const INTERRUPTED =
  "This call was interrupted before it returned, so its effect is unknown. Check what it did before you run it again.";

type Result = ToolOutput & { denied?: { reason: string; flag: string | null } };

/** One call of the last reply. */
interface Call {
  index: number;
  use: ToolUseBlock;
  /** Unique in the run, and the same after a resume. */
  key: string;
  maxBytes: number;
}

interface Runnable {
  tool: Tool<unknown, Host>;
  input: unknown;
  concurrent: boolean;
}

function failure(message: string): Result {
  return { text: message, isError: true };
}

function denial(verdict: { reason: string; flag: string | null }): Result {
  const advice =
    "Nobody can approve it in this run. Do not try to get round it: go on without it, and say so in your report.";
  return {
    ...failure(`Permission denied. ${verdict.reason} ${advice}`),
    denied: { reason: verdict.reason, flag: verdict.flag },
  };
}

async function prepare({ setup }: Agent, { name, input }: ToolUseBlock): Promise<Runnable | Result> {
  if (!setup.tools.some((offered) => offered.name === name)) {
    const verdict = await judge(name, { kind: "none" }, setup.policy);
    if (!verdict.allowed) return denial(verdict);
    const offered = setup.tools.map((tool) => tool.name).join(", ") || "none";
    return failure(`${setup.withheld.get(name) ?? `There is no tool named ${name}.`} Your tools: ${offered}.`);
  }
  if (typeof input === "object" && input !== null && INVALID_INPUT_KEY in input) {
    return failure(`The input for ${name} was not a JSON object. Call it again with valid JSON.`);
  }
  const readOnly = setup.customTools.get(name);
  const tool = (readOnly === undefined ? BUILTIN_TOOLS.get(name) : customToolProxy(name, readOnly)) as Runnable["tool"];
  const parsed = tool.input.safeParse(input);
  if (!parsed.success) return failure(describeBadInput(name, parsed.error));
  return { tool, input: parsed.data, concurrent: await tool.concurrent(parsed.data) };
}

function outputPathOf({ setup }: Agent, { key }: Call): string {
  return runPaths.output(setup.runDir, `${key}.txt`);
}

function record(agent: Agent, call: Call, result: Result, durationMs: number, emit: Emit): void {
  const { id, name } = call.use;
  const { image, isError = false, seen, changed, untracked, denied } = result;
  const whole = redactKey(result.text, agent.setup.connection.apiKey);
  const said = whole.trim() === "" ? "(no output)" : fitOutput(whole, call.maxBytes, outputPathOf(agent, call));
  const source = image && { type: "base64" as const, media_type: image.mediaType, data: image.base64 };
  const block = toolResult(id, source ? [text(said), { type: "image", source }] : said, isError);
  agent.transcript.append({
    type: "tool_result",
    index: call.index,
    name,
    durationMs,
    seen,
    changed,
    untracked,
    denied,
    content: [block],
  });
  const summary =
    isError || said.length <= SUMMARY_LENGTH
      ? oneLine(denied?.reason ?? said, SUMMARY_LENGTH)
      : `${said.length} characters`;
  emit({ type: "tool_result", toolUseId: id, name, isError, denied: denied !== undefined, summary, durationMs });
}

async function perform(agent: Agent, call: Call, { tool, input }: Runnable, summary: string): Promise<Result> {
  const { setup, transcript, host, signal, processes } = agent;
  const { policy, env } = setup;
  const verdict = await judge(tool.name, tool.access(input, policy.cwd), policy);
  if (!verdict.allowed) return denial(verdict);
  if (signal.aborted) return failure("This call was not run, because the agent was stopped.");
  transcript.append({ type: "tool_start", index: call.index, name: tool.name, summary });
  const place = {
    maxBytes: call.maxBytes,
    outputPath: outputPathOf(agent, call),
    callKey: call.key,
    toolUseId: call.use.id,
  };
  return tool.run(input, { host, policy, signal, processes, env, seen: transcript.state.seen, ...place });
}

async function execute(agent: Agent, call: Call, prepared: Runnable | Result, emit: Relayed): Promise<void> {
  const { id, name, input } = call.use;
  const summary = "tool" in prepared ? oneLine(prepared.tool.summarize(prepared.input), SUMMARY_LENGTH) : "";
  emit({ type: "tool_call", toolUseId: id, name, input, summary });
  if (!("tool" in prepared)) return record(agent, call, prepared, 0, emit);

  // What the call sets off, such as a child's start, must not be heard of before the call itself.
  await emit.delivered();
  const startedAt = Date.now();
  const result = await perform(agent, call, prepared, summary).catch((error: unknown) => {
    if (error instanceof Paused || error instanceof StorageError) throw error;
    return agent.signal.aborted ? { ...failure(INTERRUPTED), untracked: true } : failure(messageOf(error));
  });
  // A call that is safe to repeat stays open when the agent is stopped, so that a resume gets its real result.
  if (prepared.concurrent) agent.signal.throwIfAborted();
  record(agent, call, result, Date.now() - startedAt, emit);
}

function openCalls(agent: Agent): (Call & { started: boolean })[] {
  const { calls, entries } = agent.transcript.state.conversation;
  const share = Math.max(LEAST_RESULT_BYTES, Math.floor(intakeBytes(agent) / calls.length));
  const replyNumber = entries.at(-1)?.n ?? 0;
  return calls.flatMap(({ use, started, result }, index) => {
    const maxBytes = REPORTING_TOOLS.has(use.name) ? share : Math.min(share, MOST_RESULT_BYTES);
    return result ? [] : [{ index, use, started, maxBytes, key: callKeyOf(agent.name, replyNumber, index) }];
  });
}

/** Runs the open calls of the last reply: those that are safe to, together, and any other alone and in its turn. */
export async function runCalls(agent: Agent, emit: Relayed): Promise<void> {
  let together: Promise<void>[] = [];
  const errors: unknown[] = [];
  const drain = async (): Promise<void> => {
    await Promise.all(together);
    together = [];
  };
  for (const call of openCalls(agent)) {
    let prepared = await prepare(agent, call.use);
    const concurrent = !("tool" in prepared) || prepared.concurrent;
    if (!concurrent) await drain();
    if (errors.length > 0 || agent.signal.aborted) break;
    if (call.started && !concurrent) prepared = { ...failure(INTERRUPTED), untracked: true };
    together.push(execute(agent, call, prepared, emit).catch((error: unknown) => void errors.push(error)));
    if (!concurrent) await drain();
  }
  await drain();
  if (errors.length > 0) throw errors[0];
}

/** Answers the calls that an ending agent leaves open, so that it can be continued. */
export function declineCalls(agent: Agent, why: string, emit: Emit): void {
  for (const call of openCalls(agent)) {
    record(agent, call, failure(call.started ? INTERRUPTED : `This call was not run. ${why}`), 0, emit);
  }
}
