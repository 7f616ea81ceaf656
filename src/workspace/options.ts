import type { CheckResult } from "../checks/verify.js";
import type { WorkspaceState, WorkspaceStep } from "../transcript/workspace-records.js";

export interface IsolationOptions {
  /** A real path: the repository, or a folder in it. */
  cwd: string;
  runDir: string;
  runId: string;
  env: Record<string, string>;
  /** Model keys, which are masked in a check's output. */
  keys?: readonly string[];
  branch?: string;
  verifyTimeoutMs: number;
  /** The user's check. */
  verify?: string | undefined;
  /** With `onlyForChanges`, what the user has installed serves until the manifests change. */
  setup?: { command: string; onlyForChanges: boolean } | undefined;
  /** Called now and then while a check or the set-up runs. */
  onProgress?(command: string, elapsedMs: number, lastLine: string): void;
  /** Agents' copies get no ignored files, as nothing runs in them: they only hold what workers have saved. */
  bareCopies?: boolean;
  state: WorkspaceState;
  /** Applies the step to `state` and stores it. False means that it is not on disk. */
  record(step: WorkspaceStep): boolean;
  warn(message: string): void;
  /** Runs a job that changes these files of the user's, so that no command that runs meanwhile is taken to have done it. */
  unwatched?: (paths: readonly string[], job: () => Promise<void>) => Promise<void>;
  /** Applied to each check. `folder` is the root of the copy that it runs in. */
  wrap?(command: string, cwd: string, copy: { root: string; mainRoot: string }): string;
}

/** What the record of a run's changes needs, with or without copies. */
export type HistoryOptions = Pick<
  IsolationOptions,
  "cwd" | "runDir" | "env" | "state" | "record" | "warn" | "unwatched"
>;

export interface EnteredCopy {
  cwd: string;
  root: string;
  /** The user's HEAD when the copy was made; empty in a repository with no commit. */
  base: string;
  /** The user's repository. */
  mainRoot: string;
  /** The variables for commands in the copy. */
  env: Record<string, string>;
}

/** Files are absolute: merged ones in the target folder, conflicting ones in the agent's copy. */
export type LandResult =
  | { kind: "merged"; files: string[] }
  | { kind: "conflict"; files: string[] }
  | { kind: "failed"; command: string; output: string; timedOut: boolean; mayNeedSetup?: true; isUnchanged?: true };

export interface LeaveResult {
  /** Files are relative to the repository. */
  kept?: { branch?: string; path?: string; files: string[] };
  /** Ignored files that the agent wrote and that never land, and the folder that holds them now. */
  setAside?: { path: string; files: string[] } | undefined;
}

export interface Baseline extends CheckResult {
  /** The check, or the set-up if that failed. */
  command: string;
  /** If it failed, how a copy differs from the checkout, a sentence each. */
  differences: string[];
}
