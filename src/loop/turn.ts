import type { Reply } from "../model/client.js";
import { type Fault, type FaultKind, refusesModel } from "../model/faults.js";
import { textOf, withoutThinking } from "../transcript/block-text.js";
import { isThinking } from "../transcript/content.js";
import { type Agent, type Ending, mailboxOf } from "./agent.js";
import { compact, dropThinking } from "./compaction/compact.js";
import type { EarlyCalls } from "./early-calls.js";
import type { Emit } from "./events.js";
import { endingOf } from "./next-step.js";
import { LIMIT_REACHED, notify } from "./notices.js";
import { type Answer, askModel, conversationRequest } from "./request.js";
import { takeMail } from "./user-prompts.js";

const TRIES_WITH_IMAGE = 3;

/** Whether a reply can join the history. A call that was cut off must never run, nor any call beside it. */
function isUsable({ stopReason, content }: Reply): boolean {
  if (content.every(isThinking)) return false;
  if (stopReason === "max_tokens") return content.every((block) => block.type !== "tool_use");
  return ["end_turn", "stop_sequence", "tool_use", "pause_turn"].includes(stopReason);
}

/** Some servers answer an image with a bare 500, which no wait mends. Claude sees images, so there it is an outage. */
function chokesOnImage({ setup, transcript }: Agent, faults: readonly Fault[]): boolean {
  const { entries } = transcript.state.conversation;
  const unseen = entries.slice(entries.findLastIndex(({ kind }) => kind === "reply") + 1);
  const isAlways500 = faults.length >= TRIES_WITH_IMAGE && faults.every(({ message }) => message.startsWith("500 "));
  return isAlways500 && unseen.some(({ hasImage }) => hasImage) && !setup.model.id.includes("claude");
}

/** A server that takes the request and then lets it down every time is no outage, and each try may be billed. */
function isHopeless(agent: Agent, faults: readonly Fault[]): boolean {
  if (agent.setup.modelIsOptional && faults.some(refusesModel)) return true;
  if (chokesOnImage(agent, faults)) return true;
  if (faults.length <= agent.setup.maxRetries) return false;
  const always = (kind: FaultKind): boolean => faults.every(({ fault }) => fault === kind);
  return always("incomplete") || (always("stall") && agent.assignment.parentId !== null);
}

function requestReply(agent: Agent, early: EarlyCalls, emit: Emit): Promise<Answer> {
  const { setup, transcript } = agent;
  const { model } = setup;
  const { conversation, activity, counters, cutAtTokens, lastStopReason } = transcript.state;
  const turn = activity.turns + 1;
  const wanted = Math.min(Math.max(setup.maxOutputTokens, cutAtTokens * 2), model.maxOutputTokens);
  return askModel(
    agent,
    {
      request: conversationRequest(agent, wanted),
      early,
      sizes: () => ({
        mostInputTokens: conversation.mostTokens(model.id),
        newInputTokens: conversation.uncachedTokens(model.id, Date.now()),
        wasCut: lastStopReason === "max_tokens",
        turn: {
          mailbox: mailboxOf(agent),
          stage: counters.wrapUp ? "last" : counters.turns === 0 ? "first" : "middle",
          number: turn,
          tokens: conversation.tokens,
        },
      }),
      giveUp: (faults) => isHopeless(agent, faults),
      onSend: () => emit({ type: "request_start", turn, model: model.id, inputTokens: conversation.tokens }),
      record: (reply, paid, { maxTokens, isCeiling }) => {
        const { stopReason, stopDetail } = reply;
        // The API takes no message that ends in thinking.
        const usable = isUsable(reply);
        const content = usable
          ? reply.content.slice(0, reply.content.findLastIndex((block) => !isThinking(block)) + 1)
          : reply.content;
        const marks = {
          ...(maxTokens < wanted && !isCeiling && { rationed: true }),
          ...(!usable && { discarded: true }),
        };
        transcript.append({ type: "reply", ...paid, stopReason, stopDetail, maxTokens, ...marks, content });
        emit({
          type: "message",
          turn,
          text: usable ? withoutThinking(textOf(content)) : "",
          stopReason,
          contextTokens: conversation.tokens,
        });
      },
    },
    emit,
  );
}

/** Changes the history so that the API may take it. Whether there was anything to change. */
function mend(agent: Agent, { fault, tokens, inputTokensPerMinute }: Fault, emit: Emit): boolean | Promise<boolean> {
  if (fault === "too_long") {
    // With no figure, all that is known is that the window is smaller than this prompt.
    const most = tokens && (tokens.most ?? tokens.counted ?? agent.transcript.state.conversation.tokens);
    return compact(agent, emit, { ...tokens, most, passing: tokens && most === inputTokensPerMinute });
  }
  if (fault === "bad_thinking") return dropThinking(agent, emit);
  const images = agent.transcript.state.conversation.entries.filter(({ hasImage }) => hasImage);
  // A failure of the server ends the retries only where an image seems to be its cause.
  return (fault === "bad_image" || fault === "server") && images.length > 0 && dropThinking(agent, emit, images);
}

function statusOf({ fault }: Fault): Ending["status"] {
  if (fault === "too_long") return "context_exhausted";
  return fault === "stall" ? "timeout" : "failed";
}

/** Asks for the next reply and records it, or whatever the run wants heard first. An ending means there can be none. */
export async function takeTurn(agent: Agent, early: EarlyCalls, emit: Emit): Promise<Ending | undefined> {
  const mended = new Set<FaultKind>();
  for (;;) {
    const answer = await requestReply(agent, early, emit);
    if (answer.kind === "mail") return takeMail(agent, answer.letters);
    if (answer.kind === "wrap_up") notify(agent, answer.limit);
    if (answer.kind === "exhausted") return endingOf(agent, { status: answer.limit, ...LIMIT_REACHED[answer.limit] });
    if (answer.kind !== "failed" && answer.kind !== "too_large") return undefined;

    const fault = answer.kind === "failed" ? answer.fault : tooLargeForRate(agent, answer);
    // Each refusal gets one remedy. The same refusal again ends the agent.
    if (mended.has(fault.fault) || !(await mend(agent, fault, emit))) {
      const error = `Its request failed: ${fault.message}`;
      const ending = endingOf(agent, { status: statusOf(fault), cause: "request_failed", error }, fault.tokens);
      // What fills the window is beside the point when a rate is what refused.
      return answer.kind === "too_large" ? { ...ending, error } : ending;
    }
    mended.add(fault.fault);
  }
}

function tooLargeForRate(
  agent: Agent,
  { tokensPerMinute: most, setBy }: Extract<Answer, { kind: "too_large" }>,
): Fault {
  const counted = agent.transcript.state.conversation.tokens;
  const message = `it holds about ${counted} tokens, and ${setBy} allows ${most} a minute.`;
  return { fault: "too_long", message, maybeBilled: false, tokens: { counted, most }, inputTokensPerMinute: most };
}
