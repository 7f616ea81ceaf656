import { type Overflow, overflowIn, sizesIn } from "./too-long.js";
import { knownRefusal } from "./refusals.js";
import type { Usage } from "../transcript/usage.js";

export type FaultKind =
  /** The server could not be reached, or the connection broke. */
  | "connection"
  /** A 5xx, or an error event in mid-stream. */
  | "server"
  | "stall"
  /** The stream closed cleanly before the reply was whole. */
  | "incomplete"
  | "rate_limit"
  | "too_long"
  | "bad_thinking"
  | "bad_image"
  | "bad_key"
  /** No credit, or a spend limit. */
  | "account"
  | "forbidden"
  | "unknown_model"
  | "invalid"
  | "aborted";

/** A request that failed. Plain data, so that it crosses threads. */
export interface Fault {
  fault: FaultKind;
  message: string;
  /** The request may have been billed, and nothing says for how much. */
  maybeBilled: boolean;
  /** When the server itself ended the stream: the input that it counted, and at most the output that it had sent. */
  usageSoFar?: Usage;
  retryAfterMs?: number;
  inputTokensPerMinute?: number;
  /** For `too_long`, unless it was for its bytes that the request was refused. */
  tokens?: Overflow;
}

export function incomplete(message: string): Fault {
  return { fault: "incomplete", message, maybeBilled: true };
}

export function refusesModel({ fault }: Fault): boolean {
  return fault === "unknown_model" || fault === "forbidden";
}

/** What an error response says, whichever provider it came from. */
export interface ErrorReport {
  /** Absent for an error event in mid-stream. */
  status: number | undefined;
  type: string | null;
  code: string | null;
  message: string;
  header: (name: string) => string | null | undefined;
}

const STATUS_OF_TYPE = new Map([
  ["invalid_request_error", 400],
  ["authentication_error", 401],
  ["billing_error", 402],
  ["permission_error", 403],
  ["not_found_error", 404],
  ["request_too_large", 413],
  ["rate_limit_error", 429],
]);

function kindOf(status: number, { type, code, message, header }: ErrorReport): FaultKind {
  const known = knownRefusal(status, message);
  if (known) return known.kind;
  if (status === 401) return "bad_key";
  if (status === 403) return "forbidden";
  if (status === 402 || code?.includes("spend_limit")) return "account";
  // OpenAI reports an empty account as a 429, which no wait would mend.
  if (code === "insufficient_quota" || type === "insufficient_quota") return "account";
  if (status === 404 || code === "model_not_found") return "unknown_model";
  if (status === 413 || code === "context_length_exceeded") return "too_long";
  // Ollama and llama.cpp say so when their queue is full.
  if (status === 429 || (status === 503 && /maximum pending requests|no slot/i.test(message))) return "rate_limit";
  // A gateway may pass a refusal on as a failure of its own.
  if (status >= 500 && overflowIn(message)?.most) return "too_long";
  if (status === 408 || status === 409 || status >= 500 || header("x-should-retry") === "true") return "server";
  // The API has no codes for these, so the words must do.
  if (/credit balance|reached your specified|usage limits/i.test(message)) return "account";
  if (overflowIn(message)) return "too_long";
  if (/bound to a different conversation|signature.*thinking|thinking.*(signature|cannot be modified)/i.test(message))
    return "bad_thinking";
  return /\bimages?\b/i.test(message) ? "bad_image" : "invalid";
}

/** One of the account's limits for a minute, as a response's headers give it. */
export interface RateLimit {
  unit: "requests" | "input-tokens" | "output-tokens";
  limit: number;
  remaining: number;
}

/** How each provider names the headers of a limit. OpenAI has one limit for all tokens, most of which are input. */
const RATE_HEADERS: [RateLimit["unit"], limit: string, remaining: string][] = [
  ...(["requests", "input-tokens", "output-tokens"] as const).map((unit): [typeof unit, string, string] => [
    unit,
    `anthropic-ratelimit-${unit}-limit`,
    `anthropic-ratelimit-${unit}-remaining`,
  ]),
  ["requests", "x-ratelimit-limit-requests", "x-ratelimit-remaining-requests"],
  ["input-tokens", "x-ratelimit-limit-tokens", "x-ratelimit-remaining-tokens"],
];

export function rateLimitsOf(header: ErrorReport["header"]): RateLimit[] {
  const limits: RateLimit[] = [];
  for (const [unit, limitName, remainingName] of RATE_HEADERS) {
    const limit = Number(header(limitName));
    const remaining = limit > 0 ? Number(header(remainingName) ?? limit) : Number.NaN;
    if (remaining >= 0) limits.push({ unit, limit, remaining });
  }
  return limits;
}

/** When OpenAI refills a limit that is used up. It writes durations such as `1m30.5s` and `20ms`. */
function refillMs({ header }: ErrorReport): number {
  const spent = ["requests", "tokens"].find((unit) => header(`x-ratelimit-remaining-${unit}`) === "0");
  const parts = /^(?:(\d+)h)?(?:(\d+)m)?(?:([\d.]+)s)?(?:([\d.]+)ms)?$/.exec(
    (spent && header(`x-ratelimit-reset-${spent}`)) || "unknown",
  );
  if (!parts) return Number.NaN;
  return [3_600_000, 60_000, 1000, 1].reduce((sum, ms, index) => sum + ms * Number(parts[index + 1] ?? 0), 0);
}

function retryAfterMs(report: ErrorReport): number | undefined {
  const after = report.header("retry-after") ?? "";
  const waits = [
    Number.parseFloat(report.header("retry-after-ms") ?? ""),
    after ? Number(after) * 1000 : Number.NaN,
    Date.parse(after) - Date.now(),
    refillMs(report),
    Number(/retry in ([\d.]+)s/.exec(report.message)?.[1]) * 1000,
  ];
  return waits.find((ms) => ms >= 0);
}

export function classify(report: ErrorReport): Fault {
  // In mid-stream, OpenRouter and vLLM give the status as the code.
  const statusInCode = /^[45]\d\d$/.test(report.code ?? "") ? Number(report.code) : undefined;
  const status = report.status ?? statusInCode ?? STATUS_OF_TYPE.get(report.type ?? "") ?? 500;
  const fault = kindOf(status, report);
  const remedy = knownRefusal(status, report.message)?.remedy;
  return {
    fault,
    message: `${report.status ?? report.type ?? "error"} ${report.message}${remedy ? ` ${remedy}` : ""}`,
    maybeBilled: report.status === undefined,
    retryAfterMs: retryAfterMs(report),
    inputTokensPerMinute: rateLimitsOf(report.header).find(({ unit }) => unit === "input-tokens")?.limit,
    tokens:
      fault !== "too_long"
        ? undefined
        : report.code === "context_length_exceeded"
          ? sizesIn(report.message)
          : overflowIn(report.message),
  };
}
