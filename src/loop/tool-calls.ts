import { TOO_DEEP } from "../base/nesting.js";
import { ownTurn } from "../base/own-turn.js";
import { isRecord } from "../base/records.js";
import { oneLine } from "../base/text.js";
import { isDenied } from "../policy/judge.js";
import { BUILTIN_TOOLS } from "../tools/builtin.js";
import { hostedToolProxy } from "../tools/hosted.js";
import { describeBadInput } from "../tools/schema.js";
import { callKeyOf, REPORTING_TOOLS } from "../tools/task.js";
import { INVALID_INPUT_KEY, type ToolUseBlock } from "../transcript/content.js";
import type { OpenCall } from "../transcript/conversation.js";
import { plainInput } from "../transcript/plain-call.js";
import { type Agent, intakeBytes } from "./agent.js";
import { Denied, SUMMARY_LENGTH } from "./authorize.js";
import type { Emit } from "./events.js";
import { handIn } from "./hand-in.js";
import { keepingCache } from "./keep-cache.js";
import { inputHere } from "./moved.js";
import type { Relayed } from "./relay.js";
import { makeScratchFor, namesScratch } from "./scratch.js";
import { sharedBeginnings } from "./shared-beginnings.js";
import { editedPath } from "./shortfall.js";
import {
  type Call,
  failure,
  type HeadStart,
  INTERRUPTED,
  perform,
  type Result,
  type Runnable,
  recordResult,
} from "./tool-call.js";

const MAX_RESULT_BYTES = 75_000;
const MIN_RESULT_BYTES = 400;
const BRIEFING_TOOLS = new Set(["Task", "TaskMessage", "Workflow"]);
const CALLS_AT_A_STRETCH = 32;

/** A read-only agent is offered no tool that writes. It is told of its scratch folder, though, and may well try one there. */
function writesOwnNotes(agent: Agent, use: Pick<ToolUseBlock, "name" | "input">): boolean {
  const path = agent.setup.withheld.has(use.name) ? editedPath(agent, use) : undefined;
  return path !== undefined && namesScratch(agent.policy, path);
}

/** The call, ready to run, or the result that says why it cannot. */
export async function prepare(agent: Agent, { name, input }: ToolUseBlock): Promise<Runnable | Result> {
  const { setup, policy } = agent;
  const isOffered = setup.hostedTools.has(name) || setup.tools.some((offered) => offered.name === name);
  if (!isOffered && !writesOwnNotes(agent, { name, input })) {
    if (isDenied(name, policy)) return failure(new Denied(`${name} is denied by a rule.`, null));
    const offered = setup.tools.map((tool) => tool.name).join(", ") || "none";
    return failure(`${setup.withheld.get(name) ?? `There is no tool named ${name}.`} Your tools: ${offered}.`);
  }
  if (typeof input === "object" && input !== null && INVALID_INPUT_KEY in input) {
    return failure(`The input for ${name} was not a JSON object, or was ${TOO_DEEP}. Call it again with valid JSON.`);
  }
  const hosted = setup.hostedTools.get(name);
  const tool = (hosted ? hostedToolProxy(name, hosted) : BUILTIN_TOOLS.get(name)) as Runnable["tool"];
  // The transcript corrects only calls of the tools that it lists.
  const meant = hosted?.schema && isRecord(input) ? plainInput(input, hosted.schema) : input;
  const parsed = tool.input.safeParse(inputHere(agent, name, meant));
  if (!parsed.success) return failure(describeBadInput(name, parsed.error));
  return { tool, input: parsed.data, concurrent: await tool.concurrent(parsed.data) };
}

async function execute(
  agent: Agent,
  call: Call,
  prepared: Runnable | Result,
  early: HeadStart,
  emit: Relayed,
): Promise<void> {
  const { id, name, input } = call.use;
  const summary = "tool" in prepared ? oneLine(prepared.tool.summarize(prepared.input), SUMMARY_LENGTH) : "";
  emit({ type: "tool_call", callKey: call.key, toolUseId: id, name, input, summary });
  if (!("tool" in prepared)) return recordResult(agent, call, prepared, 0, emit);
  // What the call sets off, such as a child's start, must not be heard of before the call itself.
  await emit.delivered();
  makeScratchFor(name, agent.policy);
  const startedAt = Date.now();
  const result = await perform(agent, call, prepared, early, emit);
  recordResult(agent, call, result, Date.now() - startedAt, emit);
}

/** The cap on a result of that tool, in a reply of so many calls. */
export function resultBytes(agent: Agent, toolName: string, callCount: number): number {
  const share = Math.max(MIN_RESULT_BYTES, Math.floor(intakeBytes(agent) / callCount));
  return REPORTING_TOOLS.has(toolName) ? share : Math.min(share, MAX_RESULT_BYTES);
}

function openCalls(agent: Agent): (Call & Pick<OpenCall, "started">)[] {
  const { calls, entries } = agent.transcript.state.conversation;
  const shared = calls.length > 1 ? sharedBeginnings(calls.map(({ use }) => use)) : undefined;
  const replyNumber = entries.at(-1)?.n ?? 0;
  return calls.flatMap(({ use, started, result }, index) => {
    if (result) return [];
    const key = callKeyOf(agent.assignment.name, replyNumber, index);
    const maxBytes = resultBytes(agent, use.name, calls.length);
    return [{ index, use, started, key, maxBytes, sharedChars: shared?.get(index) }];
  });
}

/** Children start from the user's files, so the parent's edits land there first. */
async function heldBackNotice(agent: Agent): Promise<string | undefined> {
  const mergeFailure = await handIn(agent, "delegating");
  const held = `Your own edits were not merged, so children did not get them: ${mergeFailure?.problem}.`;
  return mergeFailure && `<runtime-notice>${held}\n${mergeFailure.advice}</runtime-notice>`;
}

async function runInOrder(agent: Agent, early: HeadStart, emit: Relayed): Promise<void> {
  let together: Promise<void>[] = [];
  const errors: unknown[] = [];
  let mayHaveEdited = agent.assignment.isolated;
  const drain = async (): Promise<void> => {
    await Promise.all(together);
    together = [];
  };
  for (const call of openCalls(agent)) {
    // A reply may hold a thousand calls, and the thread has others to serve.
    if (together.length % CALLS_AT_A_STRETCH === CALLS_AT_A_STRETCH - 1) await ownTurn();
    const prepared = call.started === "once" ? INTERRUPTED : await prepare(agent, call.use);
    const concurrent = !("tool" in prepared) || prepared.concurrent;
    if (!concurrent) await drain();
    if (mayHaveEdited && BRIEFING_TOOLS.has(call.use.name) && errors.length === 0) {
      mayHaveEdited = false;
      call.notice = await heldBackNotice(agent).catch((error: unknown) => void errors.push(error));
    }
    mayHaveEdited ||= !concurrent && agent.assignment.isolated;
    if (errors.length > 0 || agent.signal.aborted) break;
    together.push(execute(agent, call, prepared, early, emit).catch((error: unknown) => void errors.push(error)));
    if (!concurrent) await drain();
  }
  await drain();
  if (errors.length > 0) throw errors[0];
}

/** Runs the open calls of the last reply: those that are safe to, together, and any other alone and in its turn. */
export function runCalls(agent: Agent, early: HeadStart, emit: Relayed): Promise<void> {
  const awaitsChildren = agent.transcript.state.conversation.calls.some(({ use }) => REPORTING_TOOLS.has(use.name));
  const running = runInOrder(agent, early, emit);
  return awaitsChildren ? keepingCache(agent, running) : running;
}

/** Answers the calls that an ending agent leaves open, so that it can be continued. */
export function declineCalls(agent: Agent, why: string, emit: Emit): void {
  for (const call of openCalls(agent)) {
    const result =
      call.started === "once"
        ? INTERRUPTED
        : failure(`This call ${call.started ? "did not finish" : "was not run"}. ${why}`);
    recordResult(agent, call, result, 0, emit);
  }
}
