import type { Reply } from "../model/client.js";
import type { Fault, RateLimit } from "../model/faults.js";
import type { HookEventInput } from "../policy/hooks/protocol.js";
import type { HookOutcome } from "../policy/hooks/runner.js";
import type { HostedToolHost } from "../tools/hosted.js";
import type { TaskHost } from "../tools/task.js";
import type { LockHost } from "../tools/tool.js";
import type { AgentRecordOf, Limit } from "../transcript/agent-records.js";
import type { BatchTerms, CacheMarks } from "../transcript/batch-records.js";
import type { Cause } from "../transcript/cause.js";
import type { Written } from "../transcript/outcome.js";
import type { RunRecordOf } from "../transcript/run-records.js";
import type { CacheTtl, Usage } from "../transcript/usage.js";

/** What an agent has read of its mail, and how much more it has room for. */
export interface Mailbox {
  read: number;
  maxBytes: number;
}

export interface Letter {
  id: number;
  kind: "message" | "reports" | "compact";
  text: string;
  /** The user said it to the parent. */
  isPrompt?: boolean;
}

export interface PermitRequest {
  model: string;
  /** What the input cannot exceed, for money; and an estimate of the part that is not cached, for rates. */
  mostInputTokens: number;
  newInputTokens: number;
  maxTokens: number;
  /** The last reply was cut by its limit, so a lower one than `maxTokens` would be in vain. */
  wasCut?: boolean;
  /** The most web searches that the API may make for it. */
  searches?: number;
  /** Absent from a request to the small model, which is no turn of the conversation. */
  turn?: { mailbox: Mailbox; stage: "first" | "middle" | "last"; number: number; tokens: number };
  /** Only the run sets it, once it has chosen a batch for the request. */
  batch?: Pick<BatchTerms, "turn" | "marks" | "risk"> & { priceShare: number };
  /** It only keeps the agent's history in the cache for this long. It is granted at once or declined, and needs no slot. */
  renewal?: CacheTtl;
}

export type Permit =
  /** `isCeiling` if `maxTokens` is less than was asked for, and no wait would raise it. With `batch`, the request goes in one, or is `out` in one already. */
  | { kind: "granted"; id: number; maxTokens: number; isCeiling?: boolean; batch?: CacheMarks | "out" }
  /** Read this first. */
  | { kind: "mail"; letters: Letter[] }
  /** The agent is near a limit of its own, or has reached it. */
  | { kind: "wrap_up"; limit: Limit }
  | { kind: "exhausted"; limit: Limit }
  /** No minute's allowance would ever hold the request. */
  | { kind: "too_large"; tokensPerMinute: number; setBy: "--max-tpm" | "the account" }
  /** Only for a renewal: the agent is not waiting, or the run has no money or rate to spare just now. */
  | { kind: "declined" };

export type Question = Omit<RunRecordOf<"question">, "n" | "at" | "type" | "agentId">;

export interface MergeFailure {
  /** In a few words, for the report. */
  problem: string;
  /** What the agent should know and do. */
  advice: string;
  /** Others have tried to mend it, so it does not go back to the agent. */
  isFinal?: boolean;
}

export interface HandIn {
  /** The parent's edits also land before it delegates, and when it ends a reply to wait for children. */
  moment: "end" | "delegating" | "reply";
  written: Written;
}

/** A command that runs unasked only because it is the agent's check. `writes` are the paths that it is seen to change. */
export interface CheckUse extends Pick<HandIn, "written"> {
  writes: string[];
}

export type Paid = Pick<
  AgentRecordOf<"reply">,
  "permit" | "model" | "usage" | "searches" | "costUsd" | "savedUsd" | "durationMs"
>;

/** A reply with what it cost. */
export interface BatchAnswer {
  reply: Reply;
  paid: Paid;
}

export type Settlement =
  | {
      stopReason: string;
      usage: Usage;
      searches?: number;
      costUsd: number | null;
      savedUsd: number | null;
      durationMs: number;
    }
  | Fault;

/**
 * All that an agent asks of its run. Arguments and answers are plain data, so the parent calls it directly and a thread
 * over a port. Whatever waits rejects when the agent is stopped, and with `Paused` when the run pauses.
 */
export interface Host extends LockHost, TaskHost, HostedToolHost {
  permit(request: PermitRequest): Promise<Permit>;
  responseStarted(permit: number, limits: RateLimit[]): void;
  /** How much longer to wait for a request that has been silent for `stallMs`. More than 0 if it is in the server's queue. */
  patience(permit: number, stallMs: number): Promise<number>;
  settle(permit: number, settlement: Settlement): void;
  /** Sends a request in a batch, unless it is out already, and waits without a slot. The run settles its permit. */
  awaitBatch(permit: number, params: string | null): Promise<BatchAnswer | Fault>;
  /** Resolves when it is time for retry number `attempt`. */
  awaitRetry(fault: Fault, attempt: number): Promise<void>;
  /** Unread mail. Waits for it while background children work, and is empty when none can come. */
  awaitMail(mailbox: Mailbox): Promise<Letter[]>;
  runHooks(input: HookEventInput): Promise<HookOutcome>;
  /** Whether a call that needs approval has it. `unanswered` when nobody could be asked. */
  ask(question: Question): Promise<"allowed" | "unanswered" | { deniedBecause: string | undefined }>;
  /** Merges the work of an agent that has a copy of its own. Resolves to what stands in the way, if anything does. */
  land(handIn: HandIn): Promise<MergeFailure | undefined>;
  /** Why the check may not run, such as that the agent has rewritten it. A person is asked first. */
  objectionToCheck(use: CheckUse): Promise<string | undefined>;
}

/** The run is pausing. The agent leaves its work as it stands, for a resume to take up. */
export class Paused extends Error {}

/** Why an agent's signal was aborted. */
export interface Stop {
  status: "cancelled" | "timeout" | "paused";
  cause: Cause;
  error: string;
}
