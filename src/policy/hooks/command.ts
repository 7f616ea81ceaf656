import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { ownTurn } from "../../base/own-turn.js";
import { oneLine } from "../../base/text.js";
import type { ProcessScope } from "../../process/scope.js";
import type { CommandHandler } from "./handlers.js";
import type { HookInput } from "./protocol.js";
import { CappedOutput, type HookReply, replyFromText } from "./reply.js";

/** How long after a command's exit its output may stay open, as it does when a background process holds it. */
const DRAIN_MS = 100;
const OBJECTION_CODE = 2;

export interface CommandSetting {
  processes: ProcessScope;
  projectDir: string;
  env: Readonly<Record<string, string>>;
}

/** Runs a command with the input as JSON on stdin. `signal` ends it and all that it started. */
export async function runCommand(
  handler: CommandHandler,
  input: HookInput,
  { processes, projectDir, env }: CommandSetting,
  signal: AbortSignal,
): Promise<HookReply> {
  await ownTurn();
  signal.throwIfAborted();
  const { cwd } = input;
  // The system reports this as if the program were missing.
  if (!existsSync(cwd)) throw new Error(`the working folder ${cwd} no longer exists`);
  const json = `${JSON.stringify(input)}\n`;
  const [program, args] = commandLine(handler, projectDir);
  const started = processes.start(program, args, {
    cwd,
    env: { ...env, ...handler.env, PWD: cwd, CLAUDE_PROJECT_DIR: projectDir, BROOD_PROJECT_DIR: projectDir },
    input: "pipe",
  });
  const { child } = started;
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  signal.addEventListener("abort", () => void started.stop(), { once: true });

  const stdout = new CappedOutput();
  const stderr = new CappedOutput();
  child.stdout?.on("data", (chunk: Buffer) => stdout.add(chunk));
  child.stderr?.on("data", (chunk: Buffer) => stderr.add(chunk));
  // A hook need not read its input.
  for (const stream of child.stdio) stream?.on("error", () => {});
  child.stdin?.end(json);

  await ended(child);
  // A background process may write on: it is not held up, and nothing more is kept.
  for (const stream of [child.stdout, child.stderr]) stream?.removeAllListeners("data").resume();

  const reply = replyFromText(stdout, input.hook_event_name);
  if (child.exitCode === 0) return reply;
  if (child.exitCode === OBJECTION_CODE) return { output: reply.output, objection: stderr.text };
  const ending = child.signalCode ? `it was ended by ${child.signalCode}` : `it exited with ${child.exitCode}`;
  const lastWords = oneLine(stderr.text.slice(-1000), 1000);
  return { output: reply.output, failure: lastWords ? `${ending}: ${lastWords}` : ending };
}

function commandLine({ command, args }: CommandHandler, projectDir: string): [string, string[]] {
  // With a socket for stdin, which is what Node's pipes are, bash would otherwise read ~/.bashrc.
  if (!args) return ["bash", ["--norc", "-c", command]];
  const expand = (word: string): string => word.replace(/\$\{(CLAUDE|BROOD)_PROJECT_DIR\}/g, () => projectDir);
  return [expand(command), args.map(expand)];
}

function ended(child: ChildProcess): Promise<void> {
  return new Promise((resolve) => {
    let timer: NodeJS.Timeout | undefined;
    // The immediate lets a busy event loop read what was written before the exit.
    child.once("exit", () => (timer = setTimeout(() => setImmediate(resolve), DRAIN_MS)));
    child.once("close", () => {
      clearTimeout(timer);
      resolve();
    });
  });
}
