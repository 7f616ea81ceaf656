// Format 1 said why something ended in a sentence alone. Its sentences are listed here as it wrote them, and never change.
import type { Cause } from "./cause.js";

const OPENINGS: [opening: string | RegExp, cause: Cause][] = [
  ["It reached its limit of turns", "max_turns"],
  ["It reached its budget", "child_budget"],
  ["It reached its time limit", "child_timeout"],
  ["Its context window is full", "context_full"],
  ["Its reply overran the context window", "context_full"],
  ["It does not fit its context window", "context_full"],
  ["The model refused to go on", "refusal"],
  ["It ended without a report", "no_report"],
  ["Its reply was cut at max_tokens", "short_replies"],
  ["Its reply stopped with", "short_replies"],
  ["It repeated the same failing call", "repeated_calls"],
  ["A stop hook still objects", "hook_objection"],
  ["Its answer does not fit the JSON Schema", "schema_mismatch"],
  ["Its work was not merged", "not_merged"],
  ["Its last call could not be saved", "work_too_large"],
  ["It brought down its worker thread", "thread_lost"],
  ["Its request failed: ", "request_failed"],
  ["Its workspace could not be made: ", "workspace"],
  ["brood itself failed: ", "internal_error"],
  ["The user stopped it", "stopped_by_user"],
  ["Its parent stopped it", "stopped_by_parent"],
  ["A hook stopped it: ", "stopped_by_hook"],
  ["Its parent ended as", "parent_ended"],
  ["Its attempt has ended", "parent_ended"],
  ["The user interrupted its turn", "turn_interrupted"],
  ["It had not ended at the point where the run was forked", "forked"],
  ["The suite was resumed, and had no more use for it", "superseded"],
  [/^\S+ of \S+ items? did not complete/, "items_failed"],
  ["The parent's own edits could not be checked", "check_failed"],
  [/^`.*` fails with the parent's own edits/s, "check_failed"],
  ["The run was interrupted", "interrupted"],
  ["The run has reached its budget of $", "budget_usd"],
  ["The run has reached its budget of", "budget_tokens"],
  [/^\S+ calls? waits? for approval/, "approval"],
  ["The API refused the key", "bad_key"],
  ["The account cannot make the request", "account"],
  ["The key is not allowed to make the request", "forbidden"],
  ["The API has no such model or route", "unknown_model"],
  ["The API asks for a wait", "outage"],
  ["The API has asked for a wait", "outage"],
  ["No request has succeeded for", "outage"],
  ["Could not write ", "storage"],
  ["No worker takes the job", "no_worker"],
  [/Start one for the queue at .*, and resume\.$/, "no_worker"],
];

function causeOf(status: unknown, sentence: unknown): Cause | null {
  if (typeof sentence !== "string") return status === "paused" ? "killed" : null;
  const known = OPENINGS.find(([opening]) =>
    typeof opening === "string" ? sentence.startsWith(opening) : opening.test(sentence),
  );
  // All other pauses passed on the words of whatever kept a copy from being made, saved or merged.
  return known?.[1] ?? (status === "paused" ? "workspace" : null);
}

/** A line as parsed, which may yet turn out to be damaged. */
type Fields = Record<string, unknown> | null | undefined;

function addCause(ending: Fields, sentenceField: "error" | "reason"): void {
  if (ending instanceof Object && !("cause" in ending)) ending.cause = causeOf(ending.status, ending[sentenceField]);
}

function addDenier(denial: Fields): void {
  if (denial instanceof Object) denial.byUser ??= String(denial.reason).startsWith("The user said no.");
}

/**
 * Brings a record of format 1 up to date, in place, and leaves any other as it is. It goes by the record and not by its
 * file, since a resume adds new records to an old file. Nothing on disk is rewritten.
 */
export function migrate(value: unknown): void {
  const record = value as Fields;
  switch (record?.type) {
    case "end":
      return addCause(record, "error");
    case "stop":
    case "run_end":
      return addCause(record, "reason");
    case "tool_result":
      return addDenier(record.denied as Fields);
    case "agent_end": {
      const outcome = record.outcome as Fields;
      addCause(outcome, "error");
      if (Array.isArray(outcome?.denials)) outcome.denials.forEach(addDenier);
    }
  }
}
