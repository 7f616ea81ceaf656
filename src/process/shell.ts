import { once } from "node:events";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import type { Readable } from "node:stream";
import { waitFor } from "../base/time-limit.js";
import { sendSignal } from "./kill.js";
import { MarkFinder } from "./mark-finder.js";
import type { ProcessScope } from "./scope.js";

const END_MARK = "\u0001end of the command\u0002";
const PRINT_MARK = `printf '\\001%s\\002' '${END_MARK.slice(1, -1)}' || echo unmarked >&3`;
const CAT = "{ trap '' TERM; PATH=/usr/bin:/bin:$PATH; exec cat 3>&-; }";
/** How long to wait for the last output when something left in the background holds the pipe. */
const DRAIN_MS = 750;

/**
 * Node's "pipes" are sockets, which Linux cannot reopen, so `> /dev/stderr` would fail without the real pipe to `cat`.
 * The exit code comes on descriptor 3, because `cat` lives as long as any background process holds that pipe.
 * On a busy machine the code can overtake the output by seconds, so a mark shows where that ends.
 * It cannot be written to a full pipe that a background process has made non-blocking, and descriptor 3 then says so.
 * The traps let output and exit code through while the command is being asked to stop.
 */
const WRAPPER = `trap : TERM
{ trap : TERM; bash -c "$1" 2>&1 3>&-; echo "$?" >&3; ${PRINT_MARK}; } | ${CAT}`;
/** The same with a pipe, and a mark, for each of output and errors. */
const WRAPPER_APART = `trap : TERM
{ trap : TERM
  { trap : TERM; bash -c "$1" 2>&1 >&4 3>&- 4>&-; echo "$?" >&3; ${PRINT_MARK}; { ${PRINT_MARK}; } >&4; } | ${CAT} >&2 4>&-
} 4>&1 | ${CAT}`;

export interface ShellOptions {
  cwd: string;
  env: Readonly<Record<string, string>>;
  /** Gets output and errors in the order written, for as long as any process writes them. Must not throw. */
  onOutput: (chunk: Buffer) => void;
  /** Gets the errors in its place. */
  onErrors?: (chunk: Buffer) => void;
}

export interface RunningShell {
  readonly group: number;
  /** The shell's exit code, once its output has come: 128 plus the signal's number if a signal ended it. */
  readonly exited: Promise<number>;
  /** Resolves when no process is left that could write output. */
  readonly drained: Promise<void>;
  /** Waits a moment for `drained`. Whether a process is still there to write. */
  isStillWriting(): Promise<boolean>;
  /** Whether a process that it started in the background is still there. */
  hasSurvivors(): boolean;
  stop(): Promise<void>;
}

/** Runs a command line with bash. */
export async function startShell(scope: ProcessScope, command: string, options: ShellOptions): Promise<RunningShell> {
  const { cwd, env, onOutput, onErrors } = options;
  // The system reports this as if the shell itself were missing.
  if (!existsSync(cwd)) throw new Error(`The working folder ${cwd} no longer exists.`);
  const started = scope.start("/bin/sh", ["-c", onErrors ? WRAPPER_APART : WRAPPER, "sh", command], {
    cwd,
    env: { ...env, PWD: cwd },
    outputs: ["pipe", onErrors ? "pipe" : "ignore", "pipe"],
  });
  const { child } = started;
  if (child.pid === undefined) throw (await once(child, "error"))[0];

  const outputs = [{ stream: child.stdout, finder: new MarkFinder(END_MARK, onOutput) }];
  if (onErrors) outputs.push({ stream: child.stderr, finder: new MarkFinder(END_MARK, onErrors) });
  const exited = new Promise<number>((resolve) => {
    let sent: number | undefined;
    let isUnmarked = false;
    const resolveIfWhole = (): void => {
      if (sent !== undefined && (outputs.every(({ finder }) => finder.isFound) || isUnmarked)) resolve(sent);
    };
    for (const { stream, finder } of outputs) {
      stream?.on("end", () => finder.end());
      stream?.on("data", (chunk: Buffer) => {
        finder.add(chunk);
        resolveIfWhole();
      });
    }
    (child.stdio[3] as Readable).on("data", (lines: Buffer) => {
      sent ??= Number.parseInt(lines.toString(), 10);
      isUnmarked = lines.includes("unmarked");
      resolveIfWhole();
    });
    // The wrapper ends with 0 after it has sent the code, which may not have been read yet.
    child.once("exit", (_code, signal) => signal && resolve(sent ?? 128 + constants.signals[signal]));
    child.once("close", (code) => resolve(sent ?? (code || 128 + constants.signals.SIGKILL)));
  });
  const drained = new Promise<void>((resolve) => child.once("close", () => resolve()));
  const isStillWriting = async (): Promise<boolean> => (await waitFor(drained, DRAIN_MS)) === "timeout";
  const group = child.pid;
  return {
    group,
    exited,
    drained,
    isStillWriting,
    hasSurvivors: () => sendSignal(-group, 0),
    stop: () => started.stop(),
  };
}
