import { delimiter, dirname } from "node:path";
import { confinedCommand } from "../../policy/sandbox.js";
import type { Screened } from "../../policy/shell/screen.js";
import { type RunningShell, startShell } from "../../process/shell.js";
import type { ToolContext } from "../tool.js";

let ripgrepFolder: Promise<string | undefined> | undefined;

/** Starts an agent's command, in the sandbox if the policy says so. */
export async function launch(
  { line, precautions }: Screened,
  context: ToolContext,
  onOutput: (chunk: Buffer) => void,
  onErrors?: (chunk: Buffer) => void,
): Promise<RunningShell> {
  const { policy, processes, env } = context;
  // Models reach for `rg`, which many machines lack. A shell still works where ours is missing too.
  ripgrepFolder ??= import("@vscode/ripgrep").then(({ rgPath }) => dirname(rgPath)).catch(() => undefined);
  const folder = await ripgrepFolder;
  context.signal.throwIfAborted();
  return startShell(processes, confinedCommand(line, policy, precautions), {
    cwd: policy.cwd,
    env: env.PATH && folder ? { ...env, PATH: env.PATH + delimiter + folder } : env,
    onOutput,
    onErrors,
  });
}
