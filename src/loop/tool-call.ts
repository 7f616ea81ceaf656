import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../base/errors.js";
import { headBytes, oneLine } from "../base/text.js";
import { nestedInstructions } from "../config/instructions/nested.js";
import { keysOf, redactKeys } from "../model/connection.js";
import type { Access } from "../policy/access.js";
import { AdvisedError } from "../tools/advised-error.js";
import { textOfResponse, toolResponseOf } from "../policy/hooks/tool-response.js";
import { bashTool } from "../tools/bash.js";
import { fitOutput } from "../tools/fit-output.js";
import { readTool } from "../tools/read.js";
import type { Tool, ToolContext, ToolOutput } from "../tools/tool.js";
import { watch } from "../tools/watch.js";
import { type ToolUseBlock, text, toolResult } from "../transcript/content.js";
import { StorageError } from "../transcript/jsonl.js";
import { runPaths } from "../transcript/run-paths.js";
import { ALL_UNREAD } from "../transcript/seen-files.js";
import type { Agent } from "./agent.js";
import { authorize, Denied, SUMMARY_LENGTH } from "./authorize.js";
import { consultForTool } from "./consult.js";
import type { Emit } from "./events.js";
import { fromHooks, inputForHooks, runHooks } from "./hooks.js";
import { type Host, Paused } from "./host.js";
import { namesScratch } from "./scratch.js";
import { editedPath, isInProject } from "./shortfall.js";

export const INTERRUPTED: Result = {
  text: "This call was interrupted before it returned, so its effect is unknown. Check what it did before you run it again.",
  isError: true,
  untracked: true,
};

export interface Result extends ToolOutput {
  denied?: Denied["denial"];
  /** Words of hooks and instruction files, which follow the tool's own and are not cut with them. */
  extras?: string[];
  instructions?: string[];
}

/** One call of the last reply. */
export interface Call {
  index: number;
  use: ToolUseBlock;
  /** Unique in the run, and the same after a resume. */
  key: string;
  maxBytes: number;
  sharedChars?: number | undefined;
  /** A word from the runtime, which follows the result. */
  notice?: string | undefined;
}

/** Calls that were begun while their reply streamed. */
export interface HeadStart {
  take(call: Call): Promise<Result | undefined> | undefined;
}

export interface Runnable {
  tool: Tool<unknown, Host>;
  input: unknown;
  concurrent: boolean;
}

export function failure(error: unknown): Result {
  return { text: messageOf(error), isError: true, denied: error instanceof Denied ? error.denial : undefined };
}

export function outputPathOf({ setup, assignment }: Agent, { key }: Call): string {
  return runPaths.output(setup.runDir, `${key}.txt`, assignment.headId);
}

export function contextOf(agent: Agent, call: Call): Omit<ToolContext<Host>, "require" | "consult"> {
  const { host, policy, signal, processes, env, transcript } = agent;
  const { key: callKey, maxBytes, sharedChars, use } = call;
  const { seen } = transcript.state;
  const outputPath = outputPathOf(agent, call);
  const keys = keysOf(agent.setup.connections);
  return {
    host,
    policy,
    signal,
    processes,
    env,
    keys,
    seen,
    maxBytes,
    outputPath,
    callKey,
    toolUseId: use.id,
    sharedChars,
  };
}

export function recordResult(agent: Agent, call: Call, result: Result, durationMs: number, emit: Emit): void {
  const { id, name } = call.use;
  const { text: output, image, isError = false, extras: afterwords = [], ...facts } = result;
  const extras = call.notice ? [call.notice, ...afterwords] : afterwords;
  const { connections, hostedTools } = agent.setup;
  // Git sees all that happens in a copy. A tool on the main thread knows nothing of the copy.
  if (agent.policy.copy && !hostedTools.has(name)) facts.untracked = undefined;
  facts.changed &&= facts.changed.filter((changed) => !namesScratch(agent.policy, changed));
  const path = editedPath(agent, call.use);
  const edited = path !== undefined && isInProject(agent, path) ? path : undefined;
  const own =
    output.trim() === ""
      ? "(no output)"
      : fitOutput(redactKeys(output, connections), call.maxBytes, outputPathOf(agent, call));
  // What was masked or cut would be lost if the file were written back.
  if (facts.seen && own !== output && output.trim() !== "") facts.seen = { ...facts.seen, unread: ALL_UNREAD };
  const said =
    extras.length === 0
      ? own
      : `${own}\n\n${headBytes(redactKeys(extras.join("\n\n"), connections), call.maxBytes / 2)}`;
  const source = image && { type: "base64" as const, media_type: image.mediaType, data: image.base64 };
  const block = toolResult(id, source ? [text(said), { type: "image", source }] : said, isError);
  agent.transcript.append({
    type: "tool_result",
    index: call.index,
    name,
    durationMs,
    ...facts,
    edited,
    content: [block],
  });
  const { denied } = facts;
  const summary =
    isError || own.length <= SUMMARY_LENGTH
      ? oneLine(denied?.reason ?? own, SUMMARY_LENGTH)
      : `${own.length} characters`;
  emit({
    type: "tool_result",
    callKey: call.key,
    toolUseId: id,
    name,
    isError,
    denied: denied !== undefined,
    summary,
    durationMs,
  });
}

/** What a call needs beyond its input is put as the call that would do just that: a command to Bash, a file to Read, an address to itself. */
function requirer(
  agent: Agent,
  call: Call,
  { tool, input }: Pick<Runnable, "tool" | "input">,
): (access: Access) => Promise<void> {
  let count = 0;
  return async (access) => {
    const place = { key: `${call.key}+${++count}`, toolUseId: call.use.id, access };
    if (access.kind === "shell")
      await authorize(agent, { ...place, tool: bashTool as Runnable["tool"], input: { command: access.command } });
    else if (access.kind === "read")
      await authorize(agent, { ...place, tool: readTool as Runnable["tool"], input: { file_path: access.path } });
    else
      await authorize(agent, {
        ...place,
        tool,
        input: access.kind === "fetch" ? { ...(input as object), url: access.url } : input,
      });
  };
}

export async function withAfterwords(
  agent: Agent,
  { use }: Pick<Call, "use">,
  input: unknown,
  result: Result,
  context: string[],
  durationMs?: number,
): Promise<Result> {
  const { setup, policy, transcript } = agent;
  const about = {
    tool_name: use.name,
    tool_input: inputForHooks(input, policy.cwd),
    tool_use_id: use.id,
    duration_ms: durationMs,
  };
  const told = setup.hookEvents.size > 0 ? redactKeys(result.text, setup.connections) : "";
  const response = setup.hookEvents.has("PostToolUse") && toolResponseOf(use.name, about.tool_input, told);
  const event = result.isError
    ? ({ hook_event_name: "PostToolUseFailure", ...about, error: told, is_interrupt: false } as const)
    : ({ hook_event_name: "PostToolUse", ...about, tool_response: response } as const);
  // The call has had its effect, so its result is kept even if the agent is stopped meanwhile.
  // A hook that formats the files is a part of the change.
  const targets = setup.hookEvents.has(event.hook_event_name) ? (result.changed ?? []) : [];
  const watched = targets.length > 0 ? await watch(agent.host, policy, { targets }).catch(() => undefined) : undefined;
  const hooks = await runHooks(agent, event)?.catch(() => undefined);
  if (watched !== undefined) await agent.host.unwatch(watched).catch(() => undefined);
  const nearby =
    setup.instructionChoices && result.seen
      ? await nestedInstructions(policy.cwd, result.seen.path, setup.instructionChoices)
      : [];
  const unread = nearby.filter(({ path }) => !transcript.state.instructions.has(path));
  const extras = [
    ...fromHooks([...context, hooks?.blocked, ...(hooks?.context ?? [])]),
    ...unread.map(({ path, text: words }) => `<instructions from=${JSON.stringify(path)}>\n${words}\n</instructions>`),
  ];
  const updated = hooks?.updatedOutput ?? response;
  const said = isDeepStrictEqual(updated, response) ? result.text : textOfResponse(use.name, updated);
  return {
    ...result,
    text: said,
    ...(result.seen && said !== result.text && { seen: { ...result.seen, unread: ALL_UNREAD } }),
    extras,
    instructions: unread.length > 0 ? unread.map(({ path }) => path) : undefined,
  };
}

export function isHalt(error: unknown): boolean {
  return error instanceof Paused || error instanceof StorageError;
}

/** Runs a call, if it is allowed. It throws, leaving the call open, when a resume can take it up from the start. */
export async function perform(
  agent: Agent,
  call: Call,
  { tool, input: given, concurrent }: Runnable,
  early: HeadStart,
  emit: Emit,
): Promise<Result> {
  const { transcript, signal } = agent;
  const { key, index, use } = call;
  let allowed: Awaited<ReturnType<typeof authorize>>;
  try {
    allowed = await authorize(agent, { tool, input: given, key, toolUseId: use.id });
  } catch (error) {
    if (isHalt(error) || signal.aborted) throw error;
    return failure(error);
  }
  signal.throwIfAborted();

  const { input, context } = allowed;
  const repeatable = input === given ? concurrent : await tool.concurrent(input);
  transcript.append({
    type: "tool_start",
    index,
    name: tool.name,
    summary: oneLine(tool.summarize(input), SUMMARY_LENGTH),
    repeatable,
  });
  const run = (): Promise<Result> =>
    tool
      .run(input, {
        ...contextOf(agent, call),
        require: requirer(agent, call, { tool, input }),
        consult: (question) => consultForTool(agent, question, emit),
      })
      .catch((error: unknown) => {
        if (isHalt(error) && repeatable) throw error;
        // A tool that cannot be repeated waits for its turn before it does anything.
        if (error instanceof Paused) return failure("This call was not run, because the run paused. Make it again.");
        if (signal.aborted) return INTERRUPTED;
        const isUseless = error instanceof AdvisedError && !agent.setup.tools.some(({ name }) => name === error.tool);
        return failure(isUseless ? error.fact : error);
      });
  const startedAt = Date.now();
  const headStart = early.take(call);
  const result = (headStart && (await headStart)) ?? (await run());
  if (repeatable) signal.throwIfAborted();
  return withAfterwords(agent, call, input, result, context, Date.now() - startedAt);
}
