import { isRecord } from "../../base/records.js";
import type { Usage } from "../../transcript/usage.js";
import type { ErrorReport } from "../faults.js";

const word = (value: unknown): string | null =>
  typeof value === "string" || typeof value === "number" ? String(value) : null;

/** An error as a server sent it: JSON, with or without a field `error`, or plain text. One in mid-stream has no status. */
export class ApiError extends Error {
  readonly report: ErrorReport;
  usageSoFar: Usage | undefined;

  constructor(sent: unknown, status?: number, header: ErrorReport["header"] = () => null) {
    // Google puts one in a list, and gives its type as `status`.
    const body: unknown = Array.isArray(sent) ? sent[0] : sent;
    const error = (isRecord(body) && body.error) || body;
    const {
      status: named,
      type = named,
      code,
      details,
      message,
    } = isRecord(error) ? error : ({} as Record<string, unknown>);
    super((word(message ?? error) ?? JSON.stringify(error)) || "status code (no body)");
    const ownCode = isRecord(details) ? details.error_code : undefined;
    this.report = { status, type: word(type), code: word(ownCode ?? code), message: this.message, header };
  }
}
