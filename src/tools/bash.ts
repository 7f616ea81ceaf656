import * as z from "zod";
import { fitsBytes, headBytes, oneLine } from "../base/text.js";
import { millisecondsIn } from "../base/time-limit.js";
import { isSandboxed } from "../policy/sandbox.js";
import { isReadOnlyLine, type ShellEffects, shellEffects } from "../policy/shell/effects.js";
import { explainPrecautions, precautionsFor } from "../policy/shell/precautions.js";
import { Screen, type Screened } from "../policy/shell/screen.js";
import { runInBackground } from "./shell/background.js";
import { trackChanges, withFilesLocked } from "./shell/changes.js";
import { runInForeground } from "./shell/foreground.js";
import { printedFile } from "./shell/printed.js";
import { type Tool, type ToolContext, type ToolOutput, withLock } from "./tool.js";

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_TIMEOUT_MS = 600_000;
/** Linux takes no single argument over 128 KiB. */
const MAX_COMMAND_BYTES = 128_000;

const input = z.object({
  command: z
    .string()
    .refine(
      (command) => fitsBytes(command, MAX_COMMAND_BYTES),
      `The command is over ${MAX_COMMAND_BYTES} bytes. Write it to a file and run that.`,
    ),
  timeout: z.number().positive().optional().describe(`ms, default ${DEFAULT_TIMEOUT_MS}`),
  description: z.string().optional(),
  run_in_background: z.boolean().optional().describe("Return at once, with a file of the output to Read"),
});
type Input = z.infer<typeof input>;

export const bashTool: Tool<Input> = {
  name: "Bash",
  description:
    "Runs a bash command, with no input or terminal. Each starts afresh in the working folder. " +
    "Long output is cut and saved to a file. Prefer Read, Grep, Glob and Edit for files.",
  input,
  concurrent: ({ command, run_in_background }) => !run_in_background && isReadOnlyLine(command),
  access: ({ command }) => ({ kind: "shell", command }),
  summarize: ({ command }) => oneLine(command, 120),

  async run({ command, timeout, run_in_background }, context) {
    const timeoutMs = timeoutOf(timeout, context.env);
    return withLock(context.host, "shell", () =>
      run_in_background
        ? startTracked(command, context)
        : runTracked(command, context, (screened) => runForModel(screened, timeoutMs, context)),
    );
  },
};

/** The variables are Claude Code's. */
function timeoutOf(asked: number | undefined, env: ToolContext["env"]): number {
  const usual = millisecondsIn(env.BASH_DEFAULT_TIMEOUT_MS);
  const most = Math.max(millisecondsIn(env.BASH_MAX_TIMEOUT_MS) ?? MAX_TIMEOUT_MS, usual ?? 0);
  return Math.min(asked ?? usual ?? DEFAULT_TIMEOUT_MS, most);
}

type Foreground<Output> = (screened: Screened) => Promise<Output & { leftRunning: boolean }>;

async function runForModel(
  screened: Screened,
  timeoutMs: number,
  context: ToolContext,
): ReturnType<Foreground<ToolOutput>> {
  const output = await runInForeground(screened, timeoutMs, context);
  return { ...output, text: output.text + explainPrecautions(output.text, screened.precautions, context.policy) };
}

/** Has `run` run the command with its files locked and its secrets left out, and adds what it changed. */
export async function runTracked<Output extends ToolOutput>(
  command: string,
  context: ToolContext,
  run: Foreground<Output>,
): Promise<Output> {
  const effects = await shellEffects(command, context.policy.cwd, isSandboxed(context.policy));
  return withFilesLocked(effects, context.host, () => runWatched(effects, context, run));
}

async function prepare(effects: ShellEffects, { policy, env, keys }: ToolContext): Promise<Screened> {
  return {
    ...(await new Screen(effects, policy).apply(env, keys)),
    precautions: await precautionsFor(effects, policy),
  };
}

async function runWatched<Output extends ToolOutput>(
  effects: ShellEffects,
  context: ToolContext,
  run: Foreground<Output>,
): Promise<Output> {
  const screened = await prepare(effects, context);
  const findChanges = await trackChanges(effects, context, screened.precautions?.saved);
  const { leftRunning, ...output } = await run(screened).catch(async (error: unknown) => {
    await findChanges();
    throw error;
  });
  const { changed, complete } = await findChanges(leftRunning);
  const seen = printedFile(effects, output.text);
  return { ...(output as unknown as Output), ...(seen && { seen }), changed, untracked: !complete };
}

/** The call returns before the command has changed anything. Its changes join the agent's when it ends. */
async function startTracked(command: string, context: ToolContext): Promise<ToolOutput> {
  const effects = await shellEffects(command, context.policy.cwd, isSandboxed(context.policy));
  const screened = await prepare(effects, context);
  const findChanges = await trackChanges(effects, context, screened.precautions?.saved);
  const onEnd = (): void => void findChanges().catch(() => undefined);
  const text = await runInBackground(screened, context, onEnd).catch((error: unknown) => {
    onEnd();
    throw error;
  });
  return { text: headBytes(text, context.maxBytes), untracked: !(await findChanges(true)).complete };
}
