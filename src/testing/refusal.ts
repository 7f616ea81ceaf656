import type { ScriptedError } from "./types.js";

const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  504: "timeout_error",
  529: "overloaded_error",
};

/** Thrown to answer a request with an error status. */
export class Refusal extends Error {
  readonly answer: ScriptedError;
  /** Which of the server's lists gets the message. */
  readonly list: "invalid" | "tooLong" | undefined;

  constructor(answer: ScriptedError, list?: "invalid" | "tooLong") {
    super(answer.message);
    this.answer = answer;
    this.list = list;
  }
}

export function invalid(message: string): Refusal {
  return new Refusal({ status: 400, message }, "invalid");
}

export function errorJson(error: ScriptedError, requestId: string): string {
  const type = error.type ?? ERROR_TYPES[error.status] ?? (error.status >= 500 ? "api_error" : "invalid_request_error");
  const message = error.message ?? (error.status === 529 ? "Overloaded" : `Scripted ${type}`);
  const details = error.code === undefined ? undefined : { error_code: error.code };
  return JSON.stringify({ type: "error", error: { type, message, details }, request_id: requestId });
}
