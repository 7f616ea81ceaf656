// A key with no credit passes every free request, and many refusals come only with tools, or with a call in the history.
import { oneLine } from "../../base/text.js";
import { firstOutputLimit, type Settings } from "../../config/options.js";
import { holdsTextCall } from "../../loop/text-calls.js";
import { costOf, type ModelInfo } from "../../model/catalog.js";
import type { ModelClient, ModelRequest, Reply } from "../../model/client.js";
import type { Fault } from "../../model/faults.js";
import { readTool } from "../../tools/read.js";
import { definitionOf } from "../../tools/schema.js";
import { textOf, withoutThinking } from "../../transcript/block-text.js";
import { text, toolResult } from "../../transcript/content.js";
import { makeEntry } from "../../transcript/entry.js";
import { stallMsOf } from "./own-servers.js";

const CHORE = { prompt: "Say OK.", maxTokens: 16 };
const TASK = { prompt: "Read the file a.txt, and answer with the word in it.", result: "OK" };
/** The output limit must be a run's own, since servers refuse some. So a model that rambles is stopped here. */
const MAX_STREAMED_CHARS = { text: 500, thinking: 8000 };
const THINK_TAG = "<think>";

export interface Probe {
  /** Null if the model has no known price, or a reply was stopped. */
  usd: number | null;
  fault?: Fault;
  /** What became of the tool. Absent if it was offered none, or its first request failed. */
  call?: "made" | "as_text" | "none";
  /** Its words in place of a call, unless it was stopped. */
  said?: string;
}

/** Sends a model the requests that its role brings: one question for the small model, or else a call and its result. */
export async function probe(
  client: ModelClient,
  model: ModelInfo,
  { usesTools, settings, signal }: { usesTools: boolean; settings: Settings; signal: AbortSignal },
): Promise<Probe> {
  const found: Probe = { usd: 0 };
  async function send(request: Omit<ModelRequest, "model" | "system">): Promise<Reply | undefined> {
    const rambling = new AbortController();
    const chars = { text: 0, thinking: 0 };
    let opening = "";
    const answer = await client.send(
      { ...request, model, system: "Be brief." },
      {
        signal: AbortSignal.any([signal, rambling.signal]),
        stallMs: stallMsOf(settings, model),
        onStart: () => undefined,
        onDelta(kind, piece) {
          if (opening.length < THINK_TAG.length && kind === "text") opening = (opening + piece).trimStart();
          const counted = opening.startsWith(THINK_TAG) ? "thinking" : kind;
          chars[counted] += piece.length;
          if (chars[counted] > MAX_STREAMED_CHARS[counted]) rambling.abort();
        },
      },
    );
    if ("fault" in answer) {
      if (rambling.signal.aborted) found.usd = null;
      else found.fault = answer;
      return undefined;
    }
    const usd = costOf(model, answer.usage);
    found.usd = usd === null || found.usd === null ? null : found.usd + usd;
    return answer;
  }

  const entries = [makeEntry(0, "prompt", [text(usesTools ? TASK.prompt : CHORE.prompt)])];
  if (!usesTools) {
    await send({ entries, tools: [], maxTokens: CHORE.maxTokens, effort: "low", conversational: false });
    return found;
  }
  const tools = [definitionOf(readTool)];
  const maxTokens = Math.min(firstOutputLimit(settings, settings.effort), model.maxOutputTokens);
  const request = { entries, tools, maxTokens, effort: settings.effort, conversational: true };
  const reply = await send(request);
  if (!reply) return found.fault ? found : { ...found, call: "none" };
  const { content } = reply;
  const calls = content.filter((block) => block.type === "tool_use");
  if (calls.length === 0) {
    const said = withoutThinking(textOf(content));
    return { ...found, call: holdsTextCall(said, tools) ? "as_text" : "none", said: oneLine(said, 80) };
  }
  const results = calls.map(({ id, name }, index) =>
    makeEntry(index + 2, "result", [toolResult(id, TASK.result)], undefined, name),
  );
  await send({ ...request, entries: [...entries, makeEntry(1, "reply", content), ...results] });
  return { ...found, call: "made" };
}
