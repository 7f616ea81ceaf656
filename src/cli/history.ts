import type { Command } from "commander";
import { plural } from "../base/text.js";
import { type DiffOptions, diff, diffStat, undo } from "../index.js";
import { outputFormatOf } from "./command.js";
import { printData, printWarning, stderr, stdout } from "./terminal/output.js";
import type { Line, Tone } from "./terminal/text.js";

const PATCH_TONES: [RegExp, Tone][] = [
  [/^(diff |index |--- |\+\+\+ )/, "bold"],
  [/^@@/, "busy"],
  [/^\+/, "good"],
  [/^-/, "bad"],
];

const options = { onWarning: printWarning };

export function* patchLines(patch: string): Iterable<Line> {
  for (const text of patch.split("\n").slice(0, -1))
    yield [{ text, tone: PATCH_TONES.find(([start]) => start.test(text))?.[1] }];
}

export async function diffAction(
  run: string,
  agents: string[],
  { stat, nameOnly }: Pick<DiffOptions, "stat" | "nameOnly">,
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  if ((stat || nameOnly) && format !== "text") {
    const files = await diffStat(run, agents, options);
    return printData(format, { files: stat ? files : files.map(({ path }) => path) }, () => []);
  }
  const bytes = await diff(run, agents, { ...options, stat, nameOnly });
  const text = bytes.toString();
  if (format === "text" && !process.stdout.isTTY) stdout.exact(bytes);
  else await printData(format, { patch: text }, () => (nameOnly ? text.split("\n").slice(0, -1) : patchLines(text)));
  if (text !== "") return;
  stderr.line(
    agents.length === 0
      ? "No work of this run stands. To see a child's work that was not merged, name the child."
      : "Nothing was changed, or the work was taken back.",
  );
}

export async function undoAction(run: string, named: string[], _flags: unknown, command: Command): Promise<void> {
  const format = outputFormatOf(command);
  const undone = await undo(run, named, options);
  const { agents, files } = undone;
  await printData(format, undone, () => files);
  stderr.line(
    agents.length + files.length === 0
      ? "There is no work to take back."
      : `Took back the work of ${agents.length > 0 ? plural(agents.length, "agent") : "the script"}, in ${plural(files.length, "file")}.`,
  );
}
