import { emptyUsage } from "./ledger.js";
import { blocksOf, textsOf, type Turn, unwrapResults } from "./turns.js";
import type { RecordedRequest, ScriptedToolResult } from "./types.js";
import type { RequestBody } from "./wire.js";

/** Epoch milliseconds with a fraction, so that events within one millisecond keep their order. */
export function timestamp(): number {
  return performance.timeOrigin + performance.now();
}

/** What a script sees of a request, and later what happened to it. Blank until the body is known to be well formed. */
export class RequestRecord implements RecordedRequest {
  readonly index: number;
  readonly batchId: string | undefined;
  readonly headers: RecordedRequest["headers"];
  body: RequestBody = { model: "", max_tokens: 0, messages: [] };
  model = "";
  system = "";
  toolNames: string[] = [];
  prompt = "";
  item: string | undefined;
  turn = 0;
  results: ScriptedToolResult[] = [];
  lastText = "";
  inputTokens = 0;
  maxTokens = 0;
  status: number | undefined;
  usage = emptyUsage();
  costUsd = 0;
  finished = false;
  startedAt = timestamp();
  endedAt: number | undefined;
  #turns: Turn[] = [];
  #text: string | undefined;

  constructor(index: number, headers: RecordedRequest["headers"], batchId?: string) {
    this.batchId = batchId;
    this.index = index;
    this.headers = headers;
  }

  get text(): string {
    this.#text ??= this.#turns.flatMap(({ blocks }) => textsOf(unwrapResults(blocks))).join("\n");
    return this.#text;
  }

  describe(body: RequestBody, turns: Turn[], inputTokens: number): void {
    const texts = textsOf(turns[0]?.blocks ?? []);
    const [prompt = "", ...laterTexts] = texts[0]?.startsWith("<instructions>") ? texts.slice(1) : texts;
    this.#turns = turns;
    this.body = body;
    this.model = body.model;
    this.system = textsOf(blocksOf(body.system)).join("\n");
    this.toolNames = body.tools?.map((tool) => tool.name) ?? [];
    this.prompt = prompt;
    this.item = laterTexts.map((text) => /<item>\n?(.*?)\n?<\/item>/s.exec(text)).find(Boolean)?.[1];
    this.turn = body.messages.filter((message) => message.role === "assistant").length;
    const lastUserTurn = turns.findLastIndex((turn) => turn.role === "user");
    this.results = toolResults(turns, lastUserTurn);
    this.lastText = textsOf(turns[lastUserTurn]?.blocks ?? []).join("\n");
    this.inputTokens = inputTokens;
    this.maxTokens = body.max_tokens;
  }

  /** Lets go of the conversation, which the garbage collector would otherwise copy about while the reply is paced. */
  dropMessages(): void {
    this.body = { ...this.body, messages: [], tools: undefined, system: undefined };
    this.results = [];
    this.#turns = [];
    this.#text = undefined;
  }
}

function toolResults(turns: Turn[], turnIndex: number): ScriptedToolResult[] {
  const results = turns[turnIndex]?.blocks.filter((block) => block.type === "tool_result") ?? [];
  const calls = turns[turnIndex - 1]?.blocks.filter((block) => block.type === "tool_use") ?? [];
  const callsById = new Map(calls.map((call) => [call.id, call]));
  return results.map(({ tool_use_id: id, content, is_error }) => ({
    id,
    name: callsById.get(id)?.name ?? "",
    input: callsById.get(id)?.input ?? {},
    text: textsOf(blocksOf(content)).join("\n"),
    isError: is_error ?? false,
  }));
}
