import type { Check } from "./check.js";

/** What a check found. A check that could not find out throws instead. */
export interface Judgement {
  pass: boolean;
  output: string;
  /** It fails even under `not`: there was nothing to test, or the test never ended. */
  isFinal?: boolean;
  finalAnswer?: string | null;
}

export interface CheckContext {
  answer: string;
  workspace: string;
  /** The files and folders in the workspace that came with the checks, so that none is taken for the agent's work. */
  hiddenPaths?: readonly string[];
  caseId: string;
  variant: string;
  vars: Readonly<Record<string, string>>;
  /** All of a command's environment. */
  env: Readonly<Record<string, string>>;
  signal: AbortSignal;
  /** Puts a command in a sandbox. */
  wrap?(command: string): string;
  /** Runs a check on the worker that has the workspace. */
  elsewhere?(check: Extract<Check, { kind: "file" | "command" }>, context: CheckContext): Promise<Judgement>;
  /** Asks the grader for an answer that fits `GRADE_SCHEMA`. */
  grade(prompt: string): Promise<{ pass: boolean; reason: string }>;
}

export type CommandContext = Pick<CheckContext, "answer" | "workspace" | "hiddenPaths" | "env" | "signal" | "wrap">;
