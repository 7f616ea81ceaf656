import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import { messageOf, UsageError } from "../../base/errors.js";
import { surroundingsOf } from "../../orchestrator/setup/attachments.js";
import { ProcessScope } from "../../process/scope.js";
import { startShell } from "../../process/shell.js";
import type { Line } from "../terminal/text.js";
import type { Dialogue } from "./dialogue.js";
import { measurable, toned } from "./rows.js";

/** Of a command's output, the end is kept. */
const MAX_OUTPUT_CHARS = 20_000;
const LINES_PREVIEWED = 5;

/** `![` starts an image in pasted Markdown. */
export function isShellCommand(line: string): boolean {
  return /^! *[^\s![]/.test(line);
}

/** A line that the user runs with `!`. The parent reads it and its output with the next message. */
export class ShellCommand {
  readonly #scope = new ProcessScope();
  #output = "";
  #isCut = false;

  /** The latest output. */
  preview(): Line[] {
    const lines = stripVTControlCharacters(this.#output)
      .trimEnd()
      .split(/\r?\n|\r/);
    return lines.slice(-LINES_PREVIEWED).map((line) => toned(line, "dim"));
  }

  stop(): Promise<void> {
    return this.#scope.close();
  }

  async run(command: string, dialogue: Dialogue, onOutput: () => void): Promise<void> {
    const { env, redact } = await surroundingsOf(await dialogue.plan());
    const decoder = new StringDecoder();
    const take = (chunk: Buffer): void => {
      // Before the cut, which could leave half of a key.
      const whole = redact(this.#output + decoder.write(chunk));
      this.#isCut ||= whole.length > MAX_OUTPUT_CHARS;
      this.#output = whole.slice(-MAX_OUTPUT_CHARS);
      onOutput();
    };
    const code = await startShell(this.#scope, command, { cwd: dialogue.settings.cwd, env, onOutput: take })
      .then(({ exited }) => exited)
      .catch((error: unknown) => Promise.reject(new UsageError(`The command did not run. ${messageOf(error)}`)))
      .finally(() => this.stop());
    const kept = stripVTControlCharacters(this.#output).toWellFormed().trimEnd();
    const output = this.#isCut ? `[The start is left out.]\n${kept}` : kept;
    dialogue.narrator.aside([
      ...(output ? measurable(output).split("\n") : []),
      toned(`Exit code ${code}. The parent reads this with your next message.`, code === 0 ? "dim" : "warn"),
    ]);
    dialogue.notes.push(
      `I ran this command myself:\n${redact(command)}\n<output exit_code="${code}">\n${output}\n</output>`,
    );
  }
}
