import type { ResponseOutputItem, ResponseStreamEvent } from "openai/resources/responses/responses";
import type { RequestWatcher } from "../client.js";
import { ApiError } from "../http/api-error.js";
import type { Gatherer } from "./client.js";
import { callOf } from "./reply.js";

type Watcher = Pick<RequestWatcher, "onDelta" | "onCall">;

/** An error in mid-stream has a code, and no status. */
const STATUS_OF_CODE: [RegExp, number][] = [
  [/rate_limit/, 429],
  [/^invalid_|context_length|image/, 400],
];

function errorOf({ code, message }: { code?: string | null; message?: string }): ApiError {
  return new ApiError({ message, type: code, code: STATUS_OF_CODE.find(([form]) => form.test(code ?? ""))?.[1] });
}

/** With the fields that the library insists on, and that other servers than OpenAI's leave out. */
function completed(item: ResponseOutputItem): object | [] {
  if (item.type === "message") return { ...item, content: item.content.map((part) => ({ ...part, annotations: [] })) };
  if (item.type === "reasoning") return { ...item, summary: item.summary ?? [] };
  return item.type === "function_call" ? { id: item.call_id, ...item } : [];
}

/** Each item of the output comes whole, once its deltas have. */
export class ResponseGatherer implements Gatherer {
  readonly #watcher: Watcher;
  readonly #items: ResponseOutputItem[] = [];
  whole: object | undefined;

  constructor(watcher: Watcher) {
    this.#watcher = watcher;
  }

  add(event: ResponseStreamEvent | { type: "keepalive" | "ping" }): boolean {
    if ("error" in event && event.error) throw errorOf(event.error);
    switch (event.type) {
      case "response.output_text.delta":
        this.#watcher.onDelta?.("text", event.delta);
        return true;
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
        this.#watcher.onDelta?.("thinking", event.delta);
        return true;
      case "response.output_item.done": {
        const { item } = event;
        this.#items.push(item);
        if (item.type === "function_call" && item.status !== "incomplete")
          this.#watcher.onCall?.(callOf(item.call_id, item.name, item.arguments));
        return true;
      }
      case "response.completed":
      case "response.incomplete": {
        const { output, usage, incomplete_details } = event.response;
        this.whole = { output: (output?.length ? output : this.#items).flatMap(completed), usage, incomplete_details };
        return true;
      }
      case "response.failed":
        throw errorOf(event.response.error ?? { message: "The response failed." });
      case "error":
        throw errorOf(event);
      default:
        return event.type !== "keepalive" && event.type !== "ping";
    }
  }
}
