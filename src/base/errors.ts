/** Bad usage, settings or input. Nothing was spent, and the message says what to do. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

/** What was asked of a job came too late: its run is ending, or has ended. A resume can take it up. */
export class RunOverError extends UsageError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A failed `fetch` says why only in its cause. */
export function messageWithCause(error: unknown): string {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause.message : "";
  return cause ? `${messageOf(error)}: ${cause}` : messageOf(error);
}

/** The system's code for a failure, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error ? (error as NodeJS.ErrnoException).code : undefined;
}

/** What `work` gives, or nothing if it throws. For a look at something that may well be missing or malformed. */
export function attempt<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
