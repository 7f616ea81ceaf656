import type { Command } from "commander";
import { addCommand, lazily } from "./command.js";
import { FOLLOW_UP_EXAMPLE } from "./examples.js";
import { parsePositiveWhole } from "./numbers.js";
import { addNameOption, addReduceOptions, addReportOptions, addRunOptions } from "./settings.js";

const FORK_EXAMPLE = 'brood fork last --at 6 "Try it without the cache"';

export function addContinuingCommands(program: Command): void {
  const resumeCommand = addCommand(program, "resume [run] [prompt]", {
    summary: "Continue a run where it stood",
    details:
      "[run] defaults to `last`, the newest run started in this folder. A prompt is a follow-up for the parent. The run keeps its options unless you give others. On a terminal, a run with a parent goes on as a conversation.",
    examples: ["brood resume", "brood resume k7m2 --max-budget-usd 50", FOLLOW_UP_EXAMPLE],
    onExtraWords: `Put the whole follow-up in quotes, as in: ${FOLLOW_UP_EXAMPLE}`,
  })
    .option("--limit <n>", "for a map: run only n of the items left", (text) => parsePositiveWhole(text, "--limit"))
    .option("--script <file>", "for a workflow: go on with this script; agents that completed are kept")
    .option("--args <json>", "for a workflow: go on with these args, as JSON or @FILE")
    .option("--no-conversation", "run to the end and exit, on a terminal too");
  addRunOptions(addReportOptions(addReduceOptions(resumeCommand))).action(
    lazily(async () => (await import("./continue.js")).resumeAction),
  );

  const forkCommand = addCommand(program, "fork <run> <prompt>", {
    summary: "Start a new run from a point in an old one",
    details: "The old run stays as it is, and its options carry over. Files are not taken back in time.",
    examples: [FORK_EXAMPLE],
    onExtraWords: `Put the whole prompt in quotes, as in: ${FORK_EXAMPLE}`,
  }).option("--at <record>", "the last record to keep, as `brood show RUN root` numbers them (default: all)", (text) =>
    parsePositiveWhole(text, "--at"),
  );
  addRunOptions(addReportOptions(addNameOption(forkCommand))).action(
    lazily(async () => (await import("./continue.js")).forkAction),
  );

  const redoCommand = addCommand(program, "redo <run> <agent...>", {
    summary: "Run some children afresh",
    details:
      "Name each by number, item or id. Their earlier work is replaced only if the new work lands. Old transcripts are kept, and the parent hears the new reports.",
    examples: ["brood redo last 3 7", 'brood redo last src/app.ts --prompt "Check {item} for leaks too"'],
  }).option("--prompt <text>", "a new brief for those children");
  addRunOptions(addReportOptions(redoCommand)).action(lazily(async () => (await import("./continue.js")).redoAction));
}
