import type { Check, CheckOutcome, CheckResult } from "../checks/check.js";
import type { CommonOptions } from "../orchestrator/setup/run-options.js";
import type { AgentStatus } from "../transcript/outcome.js";
import type { Usage } from "../transcript/usage.js";

/** Files by their path in the workspace: given in place, or copied from an absolute path, which may be a folder. */
export type Files = Record<string, { content: string } | { from: string }>;

/** What an attempt's folder starts as. `files` go on top of `folder` or `git`, and then `setup` runs. */
export interface WorkspaceSource {
  folder?: string;
  git?: { repository: string; commit: string };
  files: Files;
  setup?: string;
}

export interface Case {
  id: string;
  /** With its columns filled in. */
  prompt: string;
  vars: Record<string, string>;
  workspace: WorkspaceSource;
  /** Put in place after the agent has ended. */
  hidden: Files;
  /** Empty only for a SWE-bench instance, which its own harness scores. */
  checks: Check[];
  repeats: number;
  /** Over the suite's defaults, and under the variant's. */
  options: CommonOptions;
  /** Its patch is collected as a prediction. */
  isSweBench: boolean;
  /** `file:line` */
  origin: string;
}

export interface Variant {
  name: string;
  options: CommonOptions;
  /** Wraps each case's prompt, for which `{prompt}` stands. */
  prompt?: string;
}

/** A suite, checked whole. Every format is read into this. */
export interface Suite {
  name: string;
  /** The file that it came from, unless it was given in code. */
  file: string | undefined;
  defaults: CommonOptions;
  graderModel: string | undefined;
  /** Whether prompts are sent alone, if the suite says. */
  plain: boolean | undefined;
  /** Some case has files, or some option is for agents, whichever cases and variants are selected. */
  isForAgents: boolean;
  /** At least one; `default` if the suite names none. */
  variants: Variant[];
  cases: Case[];
  /** Every file and folder that holds prompts, answers or hidden files. No agent may read them. */
  secretPaths: string[];
  /** Where a promptfoo config names its models, if it does. */
  providersAt: string | undefined;
  warnings: string[];
}

/** One attempt, in a result. */
export interface AttemptResult {
  id: string;
  variant: string;
  /** From 1. */
  repeat: number;
  /**
   * `unscored` for a SWE-bench instance with no check; `pending` until the attempt has been run to its end; `steered` if
   * a person had a hand in it, whatever its checks found.
   */
  outcome: CheckOutcome | "unscored" | "pending" | "steered";
  /** Why it failed or errored, in a line. */
  reason: string | null;
  checks: CheckResult[];
  answer: string;
  /** What was taken from `answer` to compare with the target. */
  final_answer: string | null;
  /** It failed because nothing could be taken. */
  no_answer: boolean;
  /** The rule by which its target was compared. 1 for any score from before rules were recorded. */
  target_rule: number | null;
  agent_id: string | null;
  agent_status: AgentStatus | null;
  /** Of the agent and its children, without the grader. */
  cost_usd: number | null;
  usage: Usage;
  turns: number;
  duration_ms: number;
  transcript_path: string | null;
  /** Changes when the case's prompt, workspace or checks do, so that a comparison can tell. */
  case_hash: string;
}
