import { isDeepStrictEqual } from "node:util";
import { oneLine } from "../../base/text.js";
import type { ModelInfo } from "../../model/catalog.js";
import type { HookEntry } from "./config.js";
import { asksModel, type ModelHandler } from "./handlers.js";
import { type HookEvent, type HookInput, isGuard } from "./protocol.js";
import type { HookReply } from "./reply.js";

const MAX_CHARACTERS = 10_000;
const CANNOT_BLOCK: readonly HookEvent[] = ["SubagentStart", "SessionStart", "SessionEnd"];
const PLAIN_TEXT_IS_CONTEXT: readonly HookEvent[] = ["UserPromptSubmit", "SessionStart"];

/** What all the hooks of one event said. */
export interface HookOutcome {
  /** Why the call is denied, the prompt rejected, the agent must go on or compaction may not; after a tool, feedback. */
  blocked?: string;
  /** Never set beside `blocked`. */
  decision?: "allow" | "ask";
  /** The reason for `decision`. */
  reason?: string;
  /** Replaces the call's input. No schema or rule has checked it. */
  updatedInput?: unknown;
  /** Replaces the result, as text or in the shape of its `tool_response`. */
  updatedOutput?: unknown;
  /** For the model. */
  context: string[];
  /** Why the agent must end. */
  stop?: string;
  /** For the user. */
  warnings: string[];
  /** The hooks that ask a model, which are still to run. */
  checks?: ModelCheck[];
}

/** A `prompt` or `agent` hook that applies to one event. */
export interface ModelCheck extends Pick<HookEntry, "timeoutMs" | "onFailure"> {
  /** For messages. */
  name: string;
  /** With the event in it. */
  prompt: string;
  hasTools: boolean;
  /** It is about a stop, which a condition that can never be met does not hold up. */
  endsWork: boolean;
  /** As it was written, and what the run made of that, if it can use the model. */
  modelName?: string;
  model?: ModelInfo;
}

export function modelCheckOf(entry: HookEntry, { type, prompt, model }: ModelHandler, input: HookInput): ModelCheck {
  const { event, timeoutMs, onFailure } = entry;
  const json = JSON.stringify(input);
  return {
    name: nameOf(entry),
    prompt: prompt.includes("$ARGUMENTS") ? prompt.replaceAll("$ARGUMENTS", () => json) : `${prompt}\n\n${json}`,
    hasTools: type === "agent",
    endsWork: event === "Stop" || event === "SubagentStop",
    modelName: model,
    timeoutMs,
    onFailure,
  };
}

export interface Answer {
  entry: HookEntry;
  reply: HookReply;
}

/** Answers come in the order that the hooks were written, so the outcome does not depend on which ended first. */
export function combine(event: HookEvent, answers: readonly Answer[]): HookOutcome {
  const outcome: HookOutcome = { context: [], warnings: [] };
  const objections: string[] = [];
  for (const { entry, reply } of answers) {
    const { output, failure, plainText } = reply;
    const objection = objectionIn(event, reply);
    if (objection !== undefined) objections.push(capped(objection || `${nameOf(entry)} objected, and gave no reason.`));
    if (failure) (entry.onFailure === "block" ? objections : outcome.warnings).push(describeFailure(entry, failure));
    if (output?.systemMessage) outcome.warnings.push(capped(output.systemMessage));
    if (output?.continue === false) outcome.stop ??= capped(output.stopReason || `${nameOf(entry)} ended the agent.`);
    const context = output?.hookSpecificOutput?.additionalContext;
    if (context) outcome.context.push(capped(context));
    if (plainText && PLAIN_TEXT_IS_CONTEXT.includes(event)) outcome.context.push(capped(plainText));
    addToolAnswer(outcome, { entry, reply });
  }

  if (outcome.stop !== undefined) {
    if (event === "Stop" || event === "SubagentStop") return outcome;
    if (isGuard(event) && objections.length === 0) objections.push(outcome.stop);
  }
  if (objections.length === 0) return outcome;
  if (CANNOT_BLOCK.includes(event)) return { ...outcome, warnings: [...outcome.warnings, ...objections] };
  const { decision: _decision, reason: _reason, updatedInput: _updatedInput, ...rest } = outcome;
  return { ...rest, blocked: objections.join("\n") };
}

export function describeFailure(entry: HookEntry, failure: string): string {
  return capped(`${nameOf(entry)} failed: ${failure}`);
}

/** The reason that a hook gave for blocking, which may be empty. Undefined if it does not block. */
function objectionIn(event: HookEvent, { output, objection }: HookReply): string | undefined {
  const specific = output?.hookSpecificOutput;
  const denies = isGuard(event) && specific?.permissionDecision === "deny";
  if (objection === undefined && !denies && output?.decision !== "block") return undefined;
  return objection || specific?.permissionDecisionReason || output?.reason || "";
}

function addToolAnswer(outcome: HookOutcome, { entry, reply: { output, failure } }: Answer): void {
  const specific = output?.hookSpecificOutput;
  const replace = <Field extends "updatedInput" | "updatedOutput">(field: Field, value: HookOutcome[Field]): void => {
    // A hook that failed may tighten, and nothing else.
    if (failure) return;
    if (outcome[field] !== undefined && !isDeepStrictEqual(outcome[field], value)) {
      outcome.warnings.push(`${nameOf(entry)} overrode what an earlier hook rewrote.`);
    }
    outcome[field] = value;
  };

  if (entry.event === "PostToolUse") {
    const updated = specific?.updatedToolOutput ?? undefined;
    if (updated === undefined) return;
    // It is fitted as the result was. To cut it here would hide part of a file that counts as read.
    replace("updatedOutput", updated);
  }
  if (entry.event !== "PreToolUse") return;
  if (specific?.updatedInput) replace("updatedInput", specific.updatedInput);
  const said = specific?.permissionDecision ?? (output?.decision === "approve" ? "allow" : undefined);
  const asks = said === "ask" || said === "defer";
  const prevails = asks ? outcome.decision !== "ask" : said === "allow" && !failure && !outcome.decision;
  if (!prevails) return;
  outcome.decision = asks ? "ask" : "allow";
  const reason = specific?.permissionDecisionReason || output?.reason;
  if (reason) outcome.reason = capped(reason);
  else delete outcome.reason;
}

function nameOf({ event, handler, origin }: HookEntry): string {
  if (handler.type === "function") return `The ${event} hook at ${origin}`;
  // The rest of an address may hold a token.
  const what =
    handler.type === "http"
      ? new URL(handler.url).origin
      : oneLine(asksModel(handler) ? handler.prompt : handler.command, 80);
  return `The ${event} hook \`${what}\` at ${origin}`;
}

export function capped(text: string): string {
  const note = text.length > MAX_CHARACTERS ? `\n[The hook's text was cut at ${MAX_CHARACTERS} characters.]` : "";
  return text.slice(0, MAX_CHARACTERS).toWellFormed() + note;
}
