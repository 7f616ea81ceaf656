/** What a function or module of the user's is given. */
export interface CheckInput {
  answer: string;
  /** The attempt's folder, with the files that only the checks need in place. */
  workspace: string;
  caseId: string;
  variant: string;
  /** The case's columns, and its `target` if it has one. */
  vars: Readonly<Record<string, string>>;
  signal: AbortSignal;
}

/** Anything thrown makes the attempt `errored`. */
export type CheckFunction = (input: CheckInput) => CheckVerdict | Promise<CheckVerdict>;
export type CheckVerdict = boolean | { pass: boolean; reason?: string };

/** A test of some text: the answer, or a file's content. */
export type TextTest =
  | { kind: "equals"; value: string; ignoreCase?: boolean }
  | { kind: "contains"; values: string[]; need: "any" | "all"; ignoreCase?: boolean }
  | { kind: "regex"; pattern: string; flags: string }
  /** With `within`, an object anywhere in the text will do. With `bare`, not even a code fence may be round it. */
  | { kind: "json"; schema?: Record<string, unknown>; within?: boolean; bare?: boolean };

/**
 * The rule by which a target is compared with a reply. Raise it with any change that could move a score, so that a resume
 * scores again and `compare` keeps the two apart. By rule 1, a reply only had to contain the target.
 */
export const TARGET_RULE = 2;

/** The final answer is one of `values`. With `needsAll` they are the letters of choices, and it gives just those. */
export interface TargetTest {
  kind: "target";
  values: string[];
  needsAll?: boolean;
  /** Its first group, in its last match, is the answer. */
  answerPattern?: string;
}

/** One check of an attempt, as every format is read into. Paths are absolute, but for `file`, which is in the workspace. */
export type Check = { not?: boolean /** `file:line` */; origin: string } & (
  | TextTest
  | TargetTest
  /** With no test, the file only has to exist. */
  | { kind: "file"; path: string; test?: TextTest }
  | { kind: "command"; command: string; exitCode: number; timeoutMs: number }
  | { kind: "function"; run: CheckFunction; timeoutMs: number }
  | { kind: "module"; path: string; exportName: string; timeoutMs: number }
  | { kind: "rubric"; rubric: string }
);

export type CheckOutcome = "passed" | "failed" | "errored";

export interface CheckResult {
  /** The check, in a line. */
  check: string;
  outcome: CheckOutcome;
  /** Why, or the end of what a command printed. Capped. */
  output: string;
  /** For a target: what was taken as the answer, or null if none was found. */
  final_answer?: string | null;
}
