import * as z from "zod";

/**
 * Why an agent or a run ended short, or paused. Code and users' scripts decide by these words; the sentence beside one
 * is for people, and may change. They are stored, so one may be added but never renamed. docs/recovery.md explains each.
 */
export const causeSchema = z.enum([
  // A limit of the agent's own
  "max_turns",
  "child_budget",
  "child_timeout",
  "context_full",
  // What the model did
  "refusal",
  "blocked",
  "open_todos",
  "no_report",
  "short_replies",
  "repeated_calls",
  "calls_as_text",
  "hook_objection",
  "schema_mismatch",
  "not_merged",
  "work_too_large",
  "thread_lost",
  // No fault of the model's
  "request_failed",
  "workspace",
  "internal_error",
  // Somebody stopped it
  "stopped_by_user",
  "stopped_by_parent",
  "stopped_by_hook",
  "parent_ended",
  "turn_interrupted",
  "forked",
  "superseded",
  // The run failed
  "items_failed",
  "reduce_failed",
  "check_failed",
  // A workflow failed
  "agents_failed",
  "script_error",
  "script_limit",
  "max_agents",
  // The run halted, and its unfinished agents with it
  "interrupted",
  "killed",
  "budget_usd",
  "budget_tokens",
  "approval",
  "bad_key",
  "account",
  "forbidden",
  "unknown_model",
  "outage",
  "storage",
  "no_worker",
]);
export type Cause = z.infer<typeof causeSchema>;
