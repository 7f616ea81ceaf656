// A server that has no parser for its model's calls hands them on as text. They are never run: text may be a quotation.
import { TEXT_CALL_REMEDY } from "../model/refusals.js";
import { jsonIn } from "../tools/json-schema.js";
import type { Agent, Ending } from "./agent.js";
import type { Emit } from "./events.js";
import { notify } from "./notices.js";

const MAX_RETURNS = 2;
/** No call is shorter, and a reply that is truly empty takes a token or two. */
const MIN_CALL_TOKENS = 10;
const CODE = /^```[^]*?^```|`[^`\n]*`/gm;
/** How the families of open models begin a call. */
const OPENING = new RegExp(
  [
    /<function=[\w.-]+>/,
    /<(?:tool_call|function_call|TOOLCALL)>\s{0,9}(?:[{[<]|[\w.-]+\s{0,9}<arg_key>)/,
    /<invoke name="/,
    /\[TOOL_CALLS\]\s?[[\w]/,
    /<\|(?:python_tag|tool_call\w*)\|>\s?\S/,
    /<｜tool▁calls?▁begin｜>/,
    /<\|channel\|>commentary to=/,
  ]
    .map(({ source }) => source)
    .join("|"),
);
/** Llama and others write a call as bare JSON, or in a code block. */
const JSON_CALL =
  /^\[?\s{0,9}\{\s{0,9}(?:"type": ?"function",\s{0,9})?"name": ?"([\w.-]+)",\s{0,9}"(?:arguments|parameters)":/gm;
const ENDS_IN_JSON = /\}[\s\]`]{0,9}$/;

/** Whether a reply holds a call as text. JSON counts only at its end, and with the name of one of the tools. */
export function holdsTextCall(said: string, tools: readonly { name: string }[], outputSchema?: object): boolean {
  if (tools.length === 0) return false;
  // An answer in JSON may hold anything in its strings, and may be meant to look like a call.
  const isData = outputSchema !== undefined && "value" in jsonIn(said);
  if (!isData && OPENING.test(said.replace(CODE, ""))) return true;
  if (!ENDS_IN_JSON.test(said) || (isData && /"(arguments|parameters)"/.test(JSON.stringify(outputSchema))))
    return false;
  return [...said.matchAll(JSON_CALL)].some(([, called]) => tools.some(({ name }) => name === called));
}

function isTextCall({ setup, assignment, transcript }: Agent): boolean {
  return holdsTextCall(transcript.state.reply?.text ?? "", setup.tools, assignment.outputSchema);
}

/** Ollama drops a call that it cannot parse, or whose tool it does not know, and all of the reply with it. */
function isLostCall({ setup, transcript }: Agent): boolean {
  const { reply, counters } = transcript.state;
  const isLost = setup.model.server === "Ollama" && (reply?.unseenTokens ?? 0) >= MIN_CALL_TOKENS;
  return isLost && setup.tools.length > 0 && !counters.notices.has("call_lost");
}

/** It has just written a call as text, or did so before and has neither made the call nor shown it to be a quotation. */
export function owesCall(agent: Agent): boolean {
  const { counters, reply } = agent.transcript.state;
  return isTextCall(agent) || isLostCall(agent) || (counters.textCallsInARow > 0 && !reply?.text.includes("```"));
}

/** Asks for the call again, and tells the user what to set. An ending if asking is of no use. */
export function refuseTextCall(agent: Agent, emit: Emit): Ending | undefined {
  if (isLostCall(agent)) {
    const message = `Ollama passed on nothing of a reply by ${agent.setup.model.id}, as it does with a tool call that it cannot parse. The model is asked again. If that goes on, use a stronger one.`;
    emit({ type: "warning", message });
    notify(agent, "call_lost");
    return undefined;
  }
  const { counters, findings } = agent.transcript.state;
  if (counters.textCallsInARow >= MAX_RETURNS || !isTextCall(agent)) {
    const error = `It wrote a tool call as text, which cannot run, and made no real call when asked. ${TEXT_CALL_REMEDY}`;
    return { status: "failed", cause: "calls_as_text", error, report: findings };
  }
  const message = `${agent.setup.model.id} wrote a tool call as text, so it did not run, and the model is asked again. ${TEXT_CALL_REMEDY}`;
  emit({ type: "warning", message });
  notify(agent, "call_as_text");
  return undefined;
}
