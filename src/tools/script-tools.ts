// Bash, Read and Glob as a workflow's script has them: judged the same, but giving whole values in place of prose.
import { isUtf8 } from "node:buffer";
import { waitFor } from "../base/time-limit.js";
import { MAX_AGENTS } from "../config/options.js";
import { hiddenUnder } from "../policy/guards.js";
import { maskedValuesOf } from "../policy/known-secrets.js";
import { Mask } from "../policy/mask.js";
import { realPath } from "../policy/paths.js";
import { explainPrecautions } from "../policy/shell/precautions.js";
import type { Screened } from "../policy/shell/screen.js";
import { runTracked } from "./bash.js";
import { findFiles } from "./files/find-files.js";
import { OpenFile } from "./files/open-file.js";
import { displayPath, resolvePath } from "./files/paths.js";
import { launch } from "./shell/launch.js";
import { type ToolContext, type ToolOutput, withLock } from "./tool.js";

const MAX_TEXT_MIB = 16;
/** As the program `timeout` has it. */
const TIMED_OUT = 124;
export const KILLED = 137;

/** `text` is what the command wrote to standard output. */
export interface CommandOutput extends ToolOutput {
  code: number;
  stderr: string;
  isTooLong: boolean;
}

function collector(mask: Mask): { add(chunk: Buffer): void; finish(): string | undefined } {
  const chunks: Buffer[] = [];
  let size = 0;
  const { add, end } = mask.stream((chunk) => {
    if ((size += chunk.length) <= MAX_TEXT_MIB * 2 ** 20) chunks.push(chunk);
  });
  const finish = (): string | undefined => {
    end();
    return size <= MAX_TEXT_MIB * 2 ** 20 ? Buffer.concat(chunks).toString() : undefined;
  };
  return { add, finish };
}

async function runApart(
  screened: Screened,
  timeoutMs: number,
  context: ToolContext,
): Promise<CommandOutput & { leftRunning: boolean }> {
  const { mask, note, precautions } = screened;
  const [output, errors] = [collector(mask), collector(mask)];
  const shell = await launch(
    screened,
    context,
    (chunk) => output.add(chunk),
    (chunk) => errors.add(chunk),
  );
  const outcome = await waitFor(shell.exited, timeoutMs, context.signal);
  if (typeof outcome !== "number") await shell.stop();
  const leftRunning = (await shell.isStillWriting()) || shell.hasSurvivors();
  const [stdout, stderr] = [output.finish(), errors.finish()];
  const code = typeof outcome === "number" ? outcome : outcome === "timeout" ? TIMED_OUT : KILLED;
  const notes = [
    note,
    explainPrecautions(stderr ?? "", precautions, context.policy),
    outcome === "timeout" && `[Timed out after ${timeoutMs} ms, and was killed]`,
  ].filter(Boolean);
  const isTooLong = stdout === undefined || stderr === undefined;
  return {
    text: stdout ?? "",
    stderr: (stderr ?? "") + notes.join("\n"),
    code,
    isError: code !== 0,
    isTooLong,
    leftRunning,
  };
}

export const TOO_LONG = `The command ran, but printed more than ${MAX_TEXT_MIB} MiB. Have it write to a file, or print less.`;

/** `onStart` is called when nothing more is waited for, and may throw. */
export function runCommand(
  command: string,
  timeoutMs: number,
  context: ToolContext,
  onStart: () => void,
): Promise<CommandOutput> {
  const run = async (line: Screened): ReturnType<typeof runApart> => {
    onStart();
    return runApart(line, timeoutMs, context);
  };
  return withLock(context.host, "shell", () => runTracked<CommandOutput>(command, context, run));
}

export function readWhole(given: string, { policy, env }: Pick<ToolContext, "policy" | "env">): string {
  const path = resolvePath(given, policy.cwd);
  const name = displayPath(path, policy.cwd);
  const file = new OpenFile(path, name);
  try {
    if (file.size > MAX_TEXT_MIB * 2 ** 20)
      throw new Error(`${name} is over ${MAX_TEXT_MIB} MiB, too large for read().`);
    const bytes = file.readAll();
    if (bytes.includes(0) || !isUtf8(bytes)) throw new Error(`${name} is not UTF-8 text.`);
    return new TextDecoder().decode(new Mask(maskedValuesOf(realPath(path), policy, env)).apply(bytes));
  } finally {
    file.close();
  }
}

export async function listFiles(patterns: string[], { policy, signal, env }: ToolContext): Promise<string[]> {
  const { cwd } = policy;
  const isHidden = (folder: string): ReturnType<typeof hiddenUnder> => hiddenUnder(folder, policy.deny, policy);
  const { paths, truncated } = await findFiles({
    cwd,
    patterns,
    hiddenUnder: isHidden,
    asItems: true,
    limit: MAX_AGENTS,
    signal,
    env,
  });
  if (truncated) throw new Error(`glob() gives at most ${MAX_AGENTS} files. Narrow the pattern.`);
  return paths;
}
