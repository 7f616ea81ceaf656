import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { fork, openRun, redo, resume } from "../index.js";
import { kindOf } from "../transcript/kinds.js";
import { outputFormatOf } from "./command.js";
import { FOLLOW_UP_EXAMPLE } from "./examples.js";
import { readArgs, readPrompt, STDIN } from "./input.js";
import { launch } from "./launch.js";
import { optionsOf } from "./run-options.js";
import { talk } from "./talk.js";
import { canConverse } from "./terminal/output.js";

export async function resumeAction(
  run: string | undefined,
  argument: string | undefined,
  {
    limit,
    conversation,
    report,
    script: file,
    args: json,
  }: { script?: string; args?: string; limit?: number; conversation: boolean; report?: string[] },
  command: Command,
): Promise<void> {
  if (run?.includes(" ")) throw new UsageError(`Name the run before the follow-up, as in: ${FOLLOW_UP_EXAMPLE}`);
  const options = await optionsOf(command);
  const args = await readArgs(json);
  const prompt = argument && (await readPrompt(argument));
  // A prompt from standard input has used it up.
  if (
    conversation &&
    canConverse() &&
    outputFormatOf(command) === "text" &&
    !limit &&
    !file &&
    !json &&
    !report &&
    argument !== STDIN
  ) {
    const { id, result } = await openRun(run ?? "last", options);
    if (kindOf(result).hasParent) return talk(options, { resume: id, prompt });
  }
  await launch(command, { options, run: run ?? "last", isFollowUp: Boolean(prompt) }, (common) =>
    resume(run, { ...common, prompt, limit, file, args }),
  );
}

export async function forkAction(
  run: string,
  argument: string,
  { at, name }: { at?: number; name?: string },
  command: Command,
): Promise<void> {
  const options = await optionsOf(command);
  const prompt = await readPrompt(argument);
  await launch(command, { options, run, isFork: true }, (common) => fork(run, { ...common, prompt, at, name }));
}

export async function redoAction(
  run: string,
  agents: string[],
  flags: { prompt?: string },
  command: Command,
): Promise<void> {
  const options = await optionsOf(command);
  const prompt = flags.prompt && (await readPrompt(flags.prompt));
  await launch(command, { options, run }, (common) => redo(run, agents, { ...common, prompt }));
}
