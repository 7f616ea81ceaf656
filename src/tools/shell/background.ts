import { roomFor } from "../../base/descriptors.js";
import { isSandboxed } from "../../policy/sandbox.js";
import type { Screened } from "../../policy/shell/screen.js";
import type { ToolContext } from "../tool.js";
import { launch } from "./launch.js";
import { OutputFile } from "./output-file.js";

let running = 0;

/** Starts a command that lives until it exits or the agent ends. Returns what to tell the model. */
export async function runInBackground(screened: Screened, context: ToolContext, onEnd: () => void): Promise<string> {
  const { mask, note } = screened;
  if (running >= roomFor("backgroundCommands"))
    throw new Error("This machine has no room for another background command. Run it in the foreground, or later.");
  const file = new OutputFile(context.outputPath);
  if (file.shortfall) throw new Error(`The command was not started, as ${context.outputPath} could not be created.`);
  running++;
  const output = mask.stream((chunk) => file.append(chunk));
  const shell = await launch(screened, context, output.add).catch((error: unknown) => {
    running--;
    file.close();
    throw error;
  });
  void shell.drained.then(async () => {
    running--;
    output.end();
    file.note(`Exit code ${await shell.exited}`);
    file.close();
    if (!shell.hasSurvivors()) onEnd();
  });
  const control = isSandboxed(context.policy)
    ? "It has a sandbox of its own, so other commands can neither connect to it nor stop it."
    : `Stop it with \`kill -- -${shell.group}\`.`;
  return `Running in the background until it exits or you finish. ${control} Read its output and exit code in ${context.outputPath}${note && `\n${note}`}`;
}
