import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { addCommand, lazily } from "./command.js";
import { MAP_EXAMPLE, RUN_EXAMPLE } from "./examples.js";
import { parsePositiveWhole } from "./numbers.js";
import {
  addNameOption,
  addReduceOptions,
  addReportOptions,
  addRunOptions,
  collect,
  helpWithModel,
} from "./settings.js";
import { mapAction, runAction } from "./start.js";

const DRY_REUSE = "with --reuse: say which children would run again, and why; needs no key";
const SCAN_EXAMPLE = 'brood scan last "Did it change the tests to make them pass?"';

export function addStartingCommands(program: Command): void {
  const runCommand = addCommand(program, "run [prompt]", {
    summary: "Run a job; a parent delegates as it sees fit",
    details:
      "With no prompt, or -, it is read from standard input; with one, piped input is added to it. Agents may read the working folder; edits, most commands and the web need your approval, or a flag under Permissions.",
    examples: [
      RUN_EXAMPLE,
      'brood run "Compare three job queues" --allow WebSearch --allow WebFetch',
      "brood run --permission-mode acceptEdits --max-budget-usd 5 < task.md",
    ],
    onExtraWords: `Put the whole prompt in quotes, as in: ${RUN_EXAMPLE}`,
  }).option("--dry-run", DRY_REUSE);
  addRunOptions(addReportOptions(addNameOption(runCommand))).action(runAction);

  const mapCommand = addCommand(program, "map <prompt>", {
    summary: "Run one child for each file, line or record",
    details:
      "There is no parent model. {item} in the prompt stands for the item, {item.NAME} for a record's field, and {content} for the text of its file. Edits need your approval, or --permission-mode acceptEdits.",
    examples: [
      `${MAP_EXAMPLE} --limit 3`,
      `brood map "Port {item}" --glob '*.js' --verify "npm test" --permission-mode acceptEdits`,
      'git diff --name-only | brood map "Review {item}" --items -',
    ],
    onExtraWords: `Put the prompt in quotes, and each pattern too, or the shell expands it: ${MAP_EXAMPLE}`,
  })
    .optionsGroup("Items:")
    .option("--glob <pattern>", "files that match, less those that .gitignore names (repeatable)", collect)
    .option("--exclude <pattern>", "leave these files out (repeatable)", collect)
    .option(
      "--items <file>",
      "JSON, JSONL or CSV by its ending, or one item a line; - is standard input",
      (path, earlier?: string) => {
        if (earlier === undefined) return path;
        throw new UsageError("--items takes one file. To join several: cat a.txt b.txt | brood map PROMPT --items -");
      },
    )
    .option("--dry-run", "list the items, say what they will cost, and stop; needs no key")
    .option("--limit <n>", "run only the first n; resume does the rest", (text) => parsePositiveWhole(text, "--limit"));
  const model = "the children's model: an id, or opus, sonnet, haiku or fable (default: sonnet)";
  addRunOptions(addReportOptions(addNameOption(addReduceOptions(mapCommand))), helpWithModel(model)).action(mapAction);

  const workflowCommand = addCommand(program, "workflow <name|file> [text]", {
    summary: "Run a job of many stages, from a script",
    details:
      "The script passes results from agent to agent, and its value is printed. It gets [text], or the value of --args, as `args`. `brood workflows` lists the names.",
    examples: [
      'brood workflow audit "Look for unchecked input in src/"',
      `brood workflow dead-code.js --args '{"files":"src/**/*.ts"}'`,
    ],
    onExtraWords: 'Put the whole text in quotes, as in: brood workflow audit "Look for unchecked input in src/"',
  })
    .option("--args <json>", "the script's args as JSON, or @FILE for the JSON in a file")
    .option("--dry-run", DRY_REUSE);
  addRunOptions(addReportOptions(addNameOption(workflowCommand)), helpWithModel(model)).action(
    lazily(async () => (await import("./workflow.js")).workflowAction),
  );

  const scanCommand = addCommand(program, "scan <run> <question>", {
    summary: "Ask a question about each transcript of a run",
    details:
      "A model answers for each agent of a run or a suite, and cites the turns that show it. The scan is a run of its own.",
    examples: [SCAN_EXAMPLE, 'brood scan k7m2 "Why did it fail?" --report why.csv'],
    onExtraWords: `Put the whole question in quotes, as in: ${SCAN_EXAMPLE}`,
  });
  addRunOptions(addReportOptions(addNameOption(scanCommand)), helpWithModel(model)).action(
    lazily(async () => (await import("./workflow.js")).scanAction),
  );
}
