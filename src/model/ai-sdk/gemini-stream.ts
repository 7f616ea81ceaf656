import { randomBytes } from "node:crypto";
import type { RequestWatcher } from "../client.js";
import { ApiError } from "../http/api-error.js";
import type { Gatherer } from "./client.js";
import { callOf } from "./reply.js";

type Watcher = Pick<RequestWatcher, "onDelta" | "onCall">;

interface Part {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  functionCall?: { id?: string; name: string; args?: object };
}

interface Chunk {
  candidates?: { content?: { parts?: Part[] }; finishReason?: string }[];
  promptFeedback?: { blockReason?: string };
  usageMetadata?: object;
  error?: unknown;
}

/** On the first the library would send another request. The second is what imitations of Gemini say. */
const REASONS: Record<string, string> = { CONTINUATION: "MAX_TOKENS", FUNCTION_CALL: "STOP" };

/** Each chunk has the form of a whole response, with the next few parts. */
export class CandidateGatherer implements Gatherer {
  readonly #watcher: Watcher;
  readonly #parts: Part[] = [];
  #usageMetadata: object | undefined;
  #finishReason: string | undefined;

  constructor(watcher: Watcher) {
    this.#watcher = watcher;
  }

  get whole(): object | undefined {
    if (!this.#finishReason) return undefined;
    const finishReason = REASONS[this.#finishReason] ?? this.#finishReason;
    return {
      candidates: [{ content: { role: "model", parts: this.#parts }, finishReason }],
      usageMetadata: this.#usageMetadata,
    };
  }

  add(chunk: Chunk): boolean {
    if (chunk.error) throw new ApiError(chunk);
    const { content, finishReason } = chunk.candidates?.[0] ?? {};
    for (const part of content?.parts ?? []) this.#addPart(part);
    this.#usageMetadata = chunk.usageMetadata ?? this.#usageMetadata;
    this.#finishReason ??= finishReason ?? (chunk.promptFeedback?.blockReason && "SAFETY");
    return Boolean(content ?? this.#finishReason);
  }

  #addPart(part: Part): void {
    const { text, thought = false, functionCall: call } = part;
    if (text) this.#watcher.onDelta?.(thought ? "thinking" : "text", text);
    if (call) {
      call.id ??= `call_${randomBytes(9).toString("hex")}`;
      this.#watcher.onCall?.(callOf(call.id, call.name, JSON.stringify(call.args ?? {})));
    }
    const last = this.#parts.at(-1);
    const continues = text !== undefined && last?.text !== undefined && Boolean(last.thought) === thought;
    // A signature closes the part that it belongs to.
    if (continues && !last.thoughtSignature) Object.assign(last, part, { text: last.text + text });
    else this.#parts.push(part);
  }
}
