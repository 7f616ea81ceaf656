import { setTimeout as sleep } from "node:timers/promises";
import { ProcessScope } from "../process/scope.js";
import { startShell } from "../process/shell.js";

const ITEM = "{item}";
const MAX_OUTPUT_BYTES = 8 * 1024;
/** A process that escaped its scope could hold the output open for ever. */
const DRAIN_MS = 1000;

export function namesItem(command: string): boolean {
  return command.includes(ITEM);
}

/** Puts `item` in place of each `{item}`, so that the shell takes it literally, whatever quotes are open there. */
export function fillItem(command: string, item: string): string {
  const word = `'${item.replaceAll("'", `'\\''`)}'`;
  /** What is open at this point, innermost last: quotes, backticks and parentheses. */
  const open: string[] = [];
  let filled = "";
  for (let at = 0; at < command.length; ) {
    const inside = open.at(-1) ?? "";
    const quoted = inside === "'" || inside === "$'" || inside === '"';
    const pair = command.slice(at, at + 2);
    let token = command.charAt(at);
    if (command.startsWith(ITEM, at)) {
      // Backticks take one level of backslashes off before their content is parsed.
      const safe = open.includes("`") ? word.replace(/[\\`$]/g, "\\$&") : word;
      filled += quoted ? `${inside.slice(-1)}${safe}${inside}` : safe;
      at += ITEM.length;
      continue;
    }
    if (inside === "'") {
      if (token === "'") open.pop();
    } else if (token === "\\") token = pair;
    else if (token === (inside === "(" ? ")" : inside.slice(-1))) open.pop();
    else if (inside !== "$'") {
      // `${item}` is the shell's own variable.
      if (pair === "${" || pair === "$(" || (pair === "$'" && !quoted)) token = pair;
      if (token === "$(") open.push("(");
      else if (token === "`" || (!quoted && ["'", "$'", '"', "("].includes(token))) open.push(token);
    }
    filled += token;
    at += token.length;
  }
  return filled;
}

export interface CheckOptions {
  cwd: string;
  env: Readonly<Record<string, string>>;
  timeoutMs: number;
  signal: AbortSignal;
}

export interface CheckResult {
  ok: boolean;
  /** The end of what it printed. */
  output: string;
  timedOut: boolean;
}

/** Runs one check. Nothing that it started is left when this settles. Rejects if `signal` aborts. */
export async function runCheck(command: string, options: CheckOptions): Promise<CheckResult> {
  const { cwd, env, signal } = options;
  signal.throwIfAborted();
  let tail = Buffer.alloc(0);
  let totalBytes = 0;
  const onOutput = (chunk: Buffer): void => {
    totalBytes += chunk.length;
    tail = Buffer.concat([tail, chunk]).subarray(-MAX_OUTPUT_BYTES);
  };

  const scope = new ProcessScope();
  const timer = new AbortController();
  const stopTimer = (): void => timer.abort();
  signal.addEventListener("abort", stopTimer);
  try {
    const shell = await startShell(scope, command, { cwd, env, onOutput });
    const timeUp = sleep(Math.min(options.timeoutMs, 2 ** 31 - 1), undefined, { signal: timer.signal });
    const exitCode = await Promise.race([shell.exited, timeUp.catch(() => undefined)]);
    await scope.close();
    signal.throwIfAborted();
    await Promise.race([shell.drained, sleep(DRAIN_MS, undefined, { signal: timer.signal }).catch(() => undefined)]);
    const dropped = totalBytes - tail.length;
    const output = (dropped > 0 ? `[The first ${dropped} bytes are left out.]\n` : "") + tail.toString();
    return { ok: exitCode === 0, output, timedOut: exitCode === undefined };
  } finally {
    signal.removeEventListener("abort", stopTimer);
    stopTimer();
    await scope.close();
  }
}
