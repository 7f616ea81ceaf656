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
  /** No credit, a spend limit, or no access. */
  | "account"
  | "unknown_model"
  | "invalid"
  | "aborted";

/** A request that failed. Plain data, so that it crosses threads. */
export interface Fault {
  fault: FaultKind;
  message: string;
  /** The request may have been billed, and nothing says for how much. */
  maybeBilled: boolean;
  retryAfterMs?: number;
  inputTokensPerMinute?: number;
  /** For `too_long`: what the server counted, and the most that it takes. */
  tokens?: { counted: number; most: number };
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

function kindOf(status: number, { code, message }: ErrorReport): FaultKind {
  if (status === 401) return "bad_key";
  if (status === 402 || status === 403 || code?.includes("spend_limit")) return "account";
  if (status === 404) return "unknown_model";
  if (status === 413) return "too_long";
  if (status === 429) return "rate_limit";
  if (status === 408 || status === 409 || status >= 500) return "server";
  // The API has no codes for these, so the words must do.
  if (/credit balance|reached your specified|usage limits/i.test(message)) return "account";
  if (/prompt is too long|context (length|window|limit)/i.test(message)) return "too_long";
  if (/bound to a different conversation|signature.*thinking|thinking.*(signature|cannot be modified)/i.test(message))
    return "bad_thinking";
  return /\bimages?\b/i.test(message) ? "bad_image" : "invalid";
}

function retryAfterMs({ header }: ErrorReport): number | undefined {
  const after = header("retry-after") ?? "";
  const waits = [
    Number.parseFloat(header("retry-after-ms") ?? ""),
    after ? Number(after) * 1000 : Number.NaN,
    Date.parse(after) - Date.now(),
  ];
  return waits.find((ms) => ms >= 0);
}

export function classify(report: ErrorReport): Fault {
  const status = report.status ?? STATUS_OF_TYPE.get(report.type ?? "") ?? 500;
  const fault = kindOf(status, report);
  const sizes = fault === "too_long" ? /(\d+) tokens > (\d+)/.exec(report.message) : null;
  return {
    fault,
    message: `${report.status ?? report.type ?? "error"} ${report.message}`,
    maybeBilled: report.status === undefined,
    retryAfterMs: retryAfterMs(report),
    tokens: sizes ? { counted: Number(sizes[1]), most: Number(sizes[2]) } : undefined,
  };
}
