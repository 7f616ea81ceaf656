import { startShell } from "../../process/shell.js";
import type { ToolContext } from "../tool.js";
import { OutputFile } from "./output-file.js";

/** Starts a command that lives until it exits or the agent ends. Returns what to tell the model. */
export async function runInBackground(command: string, context: ToolContext): Promise<string> {
  const file = new OutputFile(context.outputPath);
  if (file.shortfall) throw new Error(`The command was not started, as ${context.outputPath} could not be created.`);
  const shell = await startShell(context.processes, command, {
    cwd: context.policy.cwd,
    env: context.env,
    onOutput: (chunk) => file.append(chunk),
  }).catch((error: unknown) => {
    file.close();
    throw error;
  });
  void shell.drained.then(async () => {
    file.note(`Exit code ${await shell.exited}`);
    file.close();
  });
  return `Running in the background until it exits or you finish. Stop it with \`kill -- -${shell.group}\`. Read its output and exit code in ${context.outputPath}`;
}
