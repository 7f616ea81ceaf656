import type { Command } from "commander";
import { plural } from "../base/text.js";
import { diff, undo } from "../index.js";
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

function* patchLines(patch: string): Iterable<Line> {
  for (const text of patch.split("\n").slice(0, -1))
    yield [{ text, tone: PATCH_TONES.find(([start]) => start.test(text))?.[1] }];
}

export async function diffAction(
  run: string,
  agent: string | undefined,
  _flags: unknown,
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  const patch = await diff(run, agent, options);
  const text = patch.toString();
  if (format === "text" && !process.stdout.isTTY) stdout.exact(patch);
  else await printData(format, { patch: text }, () => patchLines(text));
  if (text !== "") return;
  stderr.line(
    agent === undefined
      ? "No merged work stands. To see a child's work that was not merged, name the child."
      : "It changed nothing, or its work was taken back.",
  );
}

export async function undoAction(
  run: string,
  agent: string | undefined,
  _flags: unknown,
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  const undone = await undo(run, agent, options);
  const { agents, files } = undone;
  await printData(format, undone, () => files);
  stderr.line(
    agents.length === 0
      ? "There is no merged work to take back."
      : `Took back the work of ${plural(agents.length, "child", "children")}, in ${plural(files.length, "file")}.`,
  );
}
