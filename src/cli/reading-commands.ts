import type { Command } from "commander";
import { addCommand, lazily, outputFormatOf } from "./command.js";
import { parseAge, parsePort, parsePositiveWhole } from "./numbers.js";
import { addReportOptions } from "./settings.js";
import { parseStatuses } from "./show/statuses.js";

const MATCHES_SHOWN = 200;
const SEARCH_EXAMPLE = 'brood search "permission denied" last';

export function addReadingCommands(program: Command): void {
  addCommand(program, "runs", {
    summary: "List the stored runs, newest first",
    details: "The runs of every folder are listed.",
    examples: ["brood runs", "brood runs --json"],
  }).action(async (_flags: unknown, command: Command) => {
    const { printRuns } = await import("./show/runs.js");
    await printRuns(outputFormatOf(command));
  });

  const showCommand = addCommand(program, "show <run> [agent]", {
    summary: "Show a run's tree, or one transcript",
    details:
      "<run> is an id, the start of one, a name, or `last`. [agent] is `root`, or a child's number, item, id or the start of its id.",
    examples: [
      "brood show last",
      "brood show last --status problems",
      "brood show last 3 --follow",
      "brood show k7m2 src/app.ts --json",
    ],
  })
    .option(
      "--status <statuses>",
      "only these, as in failed,timeout; `problems` is every end but completed",
      parseStatuses,
    )
    .option("--attempt <n>", "of an agent that was redone, from 1", (text) => parsePositiveWhole(text, "--attempt"))
    .option("-f, --follow", "go on printing until the run, or the agent, ends");
  addReportOptions(showCommand).action(lazily(async () => (await import("./show/show.js")).showAction));

  addCommand(program, "search <text> [run]", {
    summary: "Find text in the transcripts of one run, or all",
    details: "Letter case makes no difference. It exits 1 if nothing is found.",
    examples: [SEARCH_EXAMPLE, "brood search --regex 'TS\\d{4}'", "brood search -- --force"],
    onExtraWords: `Put the whole text in quotes, as in: ${SEARCH_EXAMPLE}`,
  })
    .option("--regex", "the text is a JavaScript regular expression")
    .option("--limit <n>", "the most matches to print", (text) => parsePositiveWhole(text, "--limit"), MATCHES_SHOWN)
    .action(lazily(async () => (await import("./show/search.js")).searchAction));

  addCommand(program, "view [run]", {
    summary: "Serve a page to watch and steer runs",
    details: "It prints the address, which only this machine can reach, and runs until Ctrl-C.",
    examples: ["brood view", "brood view last --open"],
  })
    .option("--port <n>", "the port to listen on; 0 is any that is free", parsePort)
    .option("--open", "open the address in a browser")
    .action(lazily(async () => (await import("./show/view.js")).viewAction));

  addCommand(program, "export <run> <file.html>", {
    summary: "Write a run as one page that opens offline",
    details: "It is the page of `brood view`, with every transcript in it.",
    examples: ["brood export last audit.html"],
  })
    .option("--force", "replace a file that brood did not write")
    .action(lazily(async () => (await import("./show/view.js")).exportAction));
}

export function addRemoveCommand(program: Command): void {
  addCommand(program, "rm [run...]", {
    summary: "Delete stored runs",
    details: "It refuses a live run, or one with unmerged work. Your files and branches stay, but `undo` is then gone.",
    examples: ["brood rm last", "brood rm --older-than 30d --dry-run"],
  })
    .option("--older-than <age>", 'every run that has been idle this long: 30d, 12h, "2 weeks"', (text) =>
      parseAge(text, "--older-than"),
    )
    .option("--force", "also runs with unmerged work")
    .option("--dry-run", "list what would go, and delete nothing")
    .action(lazily(async () => (await import("./remove.js")).removeAction));
}
