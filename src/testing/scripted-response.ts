import type { ServerResponse } from "node:http";
import { type RequestRecord, timestamp } from "./record.js";
import { errorJson } from "./refusal.js";
import type { ScriptedError } from "./types.js";

/** The response to one `POST /v1/messages`. It ends once, however that comes about, and takes its timer with it. */
export class ScriptedResponse {
  readonly record: RequestRecord;
  /** Called as the last byte is handed over, so the books are closed before the client can react to it. */
  onEnd: (() => void) | undefined;
  readonly #response: ServerResponse;
  #timer: NodeJS.Timeout | undefined;
  #wake: ((open: boolean) => void) | undefined;

  constructor(record: RequestRecord, response: ServerResponse) {
    this.record = record;
    this.#response = response;
    response.on("close", () => this.#settle());
  }

  get open(): boolean {
    return this.record.endedAt === undefined;
  }

  /** Resolves at a `timestamp()`, or with false as soon as the exchange has ended. */
  async waitUntil(deadline: number): Promise<boolean> {
    const delay = deadline - timestamp();
    if (!this.open || delay <= 0) return this.open;
    return new Promise((resolve) => {
      this.#wake = resolve;
      this.#timer = setTimeout(resolve, Math.ceil(delay), true);
    });
  }

  begin(status: number, contentType: string, headers: Record<string, string> = {}): void {
    this.#response.writeHead(status, { "content-type": contentType, "request-id": this.#requestId, ...headers });
    this.record.status = status;
  }

  write(chunk: string): void {
    this.#response.write(chunk);
  }

  end(chunk: string): void {
    this.#settle();
    this.#response.end(chunk);
  }

  fail(error: ScriptedError): void {
    if (!this.open) return;
    this.begin(error.status, "application/json", error.headers);
    this.end(errorJson(error, this.#requestId));
  }

  /** Destroys the socket, once `lastChunk` has left if there is one. */
  destroy(lastChunk?: string): void {
    this.#settle();
    if (lastChunk) this.#response.write(lastChunk, () => this.#response.destroy());
    else this.#response.destroy();
  }

  get #requestId(): string {
    return `req_${this.record.index}`;
  }

  #settle(): void {
    if (!this.open) return;
    this.record.endedAt = timestamp();
    clearTimeout(this.#timer);
    this.#wake?.(false);
    this.onEnd?.();
  }
}
