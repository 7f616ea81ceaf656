import * as z from "zod";
import { type Cause, causeSchema } from "./cause.js";

export const FINAL_STATUSES = [
  "completed",
  "max_turns",
  "budget",
  "timeout",
  "context_exhausted",
  "refused",
  "cancelled",
  "failed",
] as const;
export const UNFINISHED_STATUSES = ["queued", "running", "waiting", "paused"] as const;

export type FinalStatus = (typeof FINAL_STATUSES)[number];
export type AgentStatus = FinalStatus | (typeof UNFINISHED_STATUSES)[number];

export const endStatusSchema = z.enum([...FINAL_STATUSES, "paused"]);
/** How a loop, or a run, stopped. Only `paused` goes on by itself at a resume. */
export type EndStatus = z.infer<typeof endStatusSchema>;

export function isFinal(status: AgentStatus): status is FinalStatus {
  return (FINAL_STATUSES as readonly string[]).includes(status);
}

/** Why a call may not run, the flag that would allow it, and whether a person said no. */
export const deniedSchema = z.object({ reason: z.string(), flag: z.string().nullable(), byUser: z.boolean() });
export const denialSchema = deniedSchema.extend({
  tool: z.string(),
  toolUseId: z.string(),
  input: z.unknown(),
  /** The agent made the same call again, and was allowed to. */
  allowedLater: z.boolean().optional(),
});
export type Denial = z.infer<typeof denialSchema>;

export const sourceSchema = z.object({
  url: z.string(),
  title: z.string().optional(),
  /** Where the page's text is saved. A search result has none. */
  path: z.string().optional(),
});
export type Source = z.infer<typeof sourceSchema>;

/** What the runtime knows of an agent that has stopped. Only `summary` is the model's word. */
export const outcomeSchema = z.object({
  status: endStatusSchema,
  /** Why the status is not `completed`, as a word and as a sentence. */
  cause: causeSchema.nullable(),
  error: z.string().nullable(),
  summary: z.string(),
  /** The whole report, when `summary` was cut. */
  reportPath: z.string().nullable(),
  stopReason: z.string().nullable(),
  turns: z.number(),
  filesChanged: z.array(z.string()),
  /** Those of them that Write or Edit changed. It is not stored once the agent has left its copy. */
  filesEdited: z.array(z.string()).optional(),
  /** Calls that may have changed files which `filesChanged` does not list. */
  untrackedCalls: z.number(),
  /** The tools of those calls. */
  untrackedTools: z.array(z.string()).optional(),
  denials: z.array(denialSchema),
  sources: z.array(sourceSchema),
  /** What was not done of the last list that it gave to TodoWrite. */
  openTodos: z.array(z.string()).optional(),
  /** Its scratch folder, if it left anything there. */
  scratchPath: z.string().optional(),
  /** The report as data, when it had to fit a schema. */
  structuredOutput: z.unknown().optional(),
  /** For an agent with a copy of its own: the commit that it started from, and where its work is if that was not merged. */
  isolation: z
    .object({
      base: z.string(),
      /** The files that it changed directly, which no check has seen. */
      outsideCopy: z.array(z.string()).optional(),
      unmerged: z
        .object({ branch: z.string().optional(), path: z.string().optional(), files: z.array(z.string()) })
        .optional(),
    })
    .optional(),
  /** The last piece of mail that the agent has read. */
  mailRead: z.number(),
});
export type Outcome = z.infer<typeof outcomeSchema>;

/** The files that an agent's calls were seen to write. */
export const writtenSchema = outcomeSchema.pick({ filesChanged: true, filesEdited: true });
export type Written = z.infer<typeof writtenSchema>;

/** Whether the agent ended of its own accord, with a report, even if that fell short of the job. */
export function hasAnswer({ status, cause }: Outcome): boolean {
  return status === "completed" || cause === "blocked" || cause === "open_todos";
}

/** The outcome of an agent that has done nothing yet. */
export function blankOutcome(status: EndStatus, cause: Cause | null = null, error: string | null = null): Outcome {
  return {
    status,
    cause,
    error,
    summary: "",
    reportPath: null,
    stopReason: null,
    turns: 0,
    filesChanged: [],
    untrackedCalls: 0,
    denials: [],
    sources: [],
    mailRead: 0,
  };
}
