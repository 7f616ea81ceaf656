import type { ModelInfo } from "../model/catalog.js";
import type { Reply } from "../model/client.js";
import { refusesModel } from "../model/faults.js";
import type { Consultation, ToolContext } from "../tools/tool.js";
import { textOf, withoutThinking } from "../transcript/block-text.js";
import { type ToolDefinition, text } from "../transcript/content.js";
import { Conversation } from "../transcript/conversation.js";
import { makeEntry } from "../transcript/entry.js";
import type { Agent } from "./agent.js";
import type { Emit } from "./events.js";
import { type Answer, askModel } from "./request.js";

/** Room for the model to think before it writes. */
const THINKING_TOKENS = 2000;
const RETRIES = 2;

interface Aside extends Omit<Consultation, "prompt"> {
  model: ModelInfo;
  tools: ToolDefinition[];
  conversation: Conversation;
  onSend?: () => void;
}

/** One request outside the agent's conversation, paid from its budgets and noted in its transcript. */
export function askAside(
  agent: Agent,
  { conversation, maxTokens, onSend, ...request }: Aside,
  emit: Emit,
): Promise<Answer> {
  const { model, webSearch } = request;
  const { entries, tokens } = conversation;
  const limit = Math.min(maxTokens + THINKING_TOKENS, model.maxOutputTokens);
  return askModel(
    agent,
    {
      request: { ...request, entries, maxTokens: limit, effort: "low", conversational: false },
      sizes: () => ({
        mostInputTokens: conversation.mostTokens(model.id),
        newInputTokens: tokens,
        searches: webSearch?.maxUses,
      }),
      // Whoever asks has a fallback, so a small model that is down or out of reach does not hold up the run.
      giveUp: (faults) => faults.length > Math.min(RETRIES, agent.setup.maxRetries) || faults.some(refusesModel),
      onSend,
      // A workflow's script has no transcript. The run records the cost in any case.
      record: (reply, paid) =>
        agent.transcript.state.header && agent.transcript.append({ type: "side_reply", ...paid, text: linesOf(reply) }),
    },
    emit,
  );
}

function linesOf({ content }: Reply): string {
  const calls = content.flatMap((block) =>
    block.type === "tool_use" ? `${block.name} ${JSON.stringify(block.input)}` : [],
  );
  return [textOf(content), ...calls].filter(Boolean).join("\n");
}

/** One question for the small model. */
export function consult(agent: Agent, { prompt, ...question }: Consultation, emit: Emit): Promise<Answer> {
  const conversation = new Conversation();
  conversation.fixedSize = Buffer.byteLength(question.system);
  conversation.add(makeEntry(0, "prompt", [text(prompt)]));
  return askAside(agent, { ...question, model: agent.setup.smallModel, tools: [], conversation }, emit);
}

/** Empty if the small model gave no answer that can be used. */
export function usableText(answer: Answer): string {
  if (answer.kind !== "replied") return "";
  const { stopReason, content } = answer.reply;
  return ["end_turn", "stop_sequence", "max_tokens"].includes(stopReason) ? withoutThinking(textOf(content)) : "";
}

export async function consultForTool(
  agent: Agent,
  question: Consultation,
  emit: Emit,
): ReturnType<ToolContext["consult"]> {
  const answer = await consult(agent, question, emit);
  if (answer.kind === "failed") throw new Error(`The request to the small model failed: ${answer.fault.message}`);
  if (answer.kind !== "replied") throw new Error("A limit of the run left no room for a request to the small model.");
  const { sources = [], errors = [] } = answer.reply.search ?? {};
  if (errors.length > 0 && sources.length === 0) throw new Error(`The search failed: ${errors.join(", ")}.`);
  const said = usableText(answer);
  if (said === "" && sources.length === 0)
    throw new Error(`The small model gave no answer (${answer.reply.stopReason}).`);
  return { text: said, sources };
}
