import { stripVTControlCharacters } from "node:util";
import { roomFor } from "../base/descriptors.js";
import { Lock } from "../base/lock.js";
import { ownTurn } from "../base/own-turn.js";
import { oneLine } from "../base/text.js";
import { waitFor } from "../base/time-limit.js";
import { Mask } from "../policy/mask.js";
import { ProcessScope } from "../process/scope.js";
import { startShell } from "../process/shell.js";
import { EarlyFailures } from "./failing-part.js";

const MAX_OUTPUT_BYTES = 8 * 1024;
const PROGRESS_MS = 3000;
const SETUP_OUTPUT_CHARS = 400;

let turns: Lock | undefined;

export interface CheckOptions {
  cwd: string;
  env: Readonly<Record<string, string>>;
  mask?: Mask | undefined;
  timeoutMs: number;
  signal: AbortSignal;
  /** Called every few seconds while it runs. */
  onProgress?(elapsedMs: number, lastLine: string): void;
}

export interface CheckResult {
  ok: boolean;
  /** The end of what it printed. */
  output: string;
  timedOut: boolean;
  exitCode?: number | undefined;
}

export function outputNote(output: string): string {
  return output.trim() ? `Its output ended:\n${output}` : "It printed nothing.";
}

/** Runs one check. Nothing that it started is left when this settles. Rejects if `signal` aborts. */
export function runCheck(command: string, options: CheckOptions): Promise<CheckResult> {
  return (turns ??= new Lock(roomFor("checks"))).run(() => run(command, options), options.signal);
}

async function run(command: string, options: CheckOptions): Promise<CheckResult> {
  const { cwd, env, signal } = options;
  await ownTurn();
  signal.throwIfAborted();
  let tail = Buffer.alloc(0);
  let totalBytes = 0;
  const early = new EarlyFailures();
  const masked = (options.mask ?? new Mask([])).stream((chunk) => {
    totalBytes += chunk.length;
    const all = Buffer.concat([tail, chunk]);
    tail = all.subarray(-MAX_OUTPUT_BYTES);
    early.add(all.subarray(0, all.length - tail.length));
  });

  const startedAt = performance.now();
  const plainTail = (): string => stripVTControlCharacters(tail.toString());
  const lastLine = (): string =>
    plainTail()
      .trim()
      .split(/[\r\n]/)
      .at(-1) ?? "";
  const progress = setInterval(() => options.onProgress?.(performance.now() - startedAt, lastLine()), PROGRESS_MS);
  const scope = new ProcessScope();
  try {
    const shell = await startShell(scope, command, { cwd, env, onOutput: masked.add });
    const outcome = await waitFor(shell.exited, options.timeoutMs, signal);
    const exitCode = typeof outcome === "number" ? outcome : undefined;
    await scope.close();
    signal.throwIfAborted();
    // A process that escaped its scope could hold the output open for ever.
    await shell.isStillWriting();
    masked.end();
    const dropped = totalBytes - tail.length;
    // The shell's word for our own signal is nothing that the check said.
    const printed = exitCode === undefined ? plainTail().replace(/Terminated(: 15)?\n$/, "") : plainTail();
    const output = (dropped > 0 ? early.noteOn(dropped, tail) : "") + printed;
    return { ok: exitCode === 0, output, timedOut: exitCode === undefined, exitCode };
  } finally {
    clearInterval(progress);
    await scope.close();
  }
}

/** Runs a command that prepares a folder. Throws, with the end of its output, unless it succeeds. */
export async function runSetup(
  command: string,
  options: CheckOptions & { wrap?: ((command: string) => string) | undefined },
): Promise<void> {
  const { ok, output, timedOut, exitCode } = await runCheck(options.wrap?.(command) ?? command, options);
  const how = timedOut
    ? `did not finish in ${options.timeoutMs / 1000} s (--verify-timeout)`
    : `failed with exit code ${exitCode}`;
  if (!ok)
    throw new Error(
      `its set-up command \`${oneLine(command, 200)}\` ${how}. ${oneLine(output.slice(-SETUP_OUTPUT_CHARS), SETUP_OUTPUT_CHARS)}`,
    );
}
