import type { Command } from "commander";
import { UsageError } from "../../base/errors.js";
import { addCommand, lazily } from "../command.js";
import { parseNumber, parsePositiveWhole } from "../numbers.js";
import { addNameOption, addRunOptions, collect, helpWithModel } from "../settings.js";

const RUN_EXAMPLE = "brood suite run suite.yaml";
const COMPARE_EXAMPLE = "brood suite compare baseline.json last --fail-on-regression";
const OF_MERGING = ["isolation", "verify", "branch"];
const moreFormats = ["csv", "markdown", "junit"];

function parseRate(text: string): number {
  const rate = parseNumber(text, "--min-pass-rate", "share");
  if (rate >= 0 && rate <= 1) return rate;
  throw new UsageError(`--min-pass-rate takes a share from 0 to 1, such as 0.8 or 80%, not "${text}".`);
}

function addResultOptions(command: Command): Command {
  return command
    .optionsGroup("Results:")
    .option("--min-pass-rate <share>", "exit 1 only if a variant passes less, such as 0.8 or 80%", parseRate)
    .option("--report <file>", "write a .json, .csv, .md or JUnit .xml file (repeatable)", collect)
    .option("--predictions <file>", "write one variant's patches as SWE-bench JSONL")
    .option("--force", "let those replace a file that brood did not write");
}

function addSuiteOptions(command: Command): Command {
  const count = (flag: string) => (text: string) => parsePositiveWhole(text, flag);
  command
    .optionsGroup("Attempts:")
    .option("--cases <file>", "this dataset, in place of the suite's cases")
    .option("--filter <id>", "only the cases with this id, or that match this glob (repeatable)", collect)
    .option("--sample <n>", "only n cases, drawn by the seed", count("--sample"))
    .option("--seed <seed>", "for --sample (default: 0)")
    .option("--limit <n>", "only the first n cases", count("--limit"))
    .option("--repeats <n>", "attempts at each case, in each variant", count("--repeats"))
    .option("--variant <name>", "only this variant (repeatable)", collect)
    .option("--repos <dir>", "the folder of clones, for SWE-bench instances")
    .option("--grader-model <model>", "grades rubrics, for every variant (default: sonnet)")
    .option("--plain", "send each prompt alone, with no system prompt or tools")
    .option("--no-plain", "run each attempt as an agent, even if the suite has no files or tools")
    .option("--keep-workspaces", "keep the workspaces of attempts that passed, too")
    .option("--dry-run", "list the attempts and stop; needs no key");
  const model = "each attempt's model: an id, or opus, sonnet, haiku or fable (default: the suite's, or opus)";
  addRunOptions(addResultOptions(command), helpWithModel(model));
  // They are still parsed, so that whoever gives one is told why a suite refuses it.
  for (const option of command.options) if (OF_MERGING.includes(option.name())) option.hideHelp();
  return command;
}

export function addSuiteCommands(program: Command): void {
  const suite = program
    .command("suite")
    .usage("<command>")
    .helpCommand("help [command]", "Show a command's options and examples")
    .summary("Run a benchmark, report on it, or compare two")
    .description("Runs cases as agents, scores them, and compares the results.")
    .addHelpText("after", `\nExamples:\n  ${RUN_EXAMPLE}\n  brood suite report --report out.md\n  ${COMPARE_EXAMPLE}`)
    .showHelpAfterError(`A file goes after \`run\`: ${RUN_EXAMPLE}. Run \`brood suite --help\` for the commands.`);

  const runCommand = addCommand(suite, "run <file>", {
    summary: "Run and score every case of a suite or dataset",
    details:
      "The file is YAML or JSON with `cases`, or a CSV, JSON, JSONL or Parquet dataset with `prompt` and `target`; docs/suite-files.md has the formats. Your settings files and BROOD_* option variables, but for those of the queue, are not read, so that results repeat elsewhere.",
    examples: [
      RUN_EXAMPLE,
      "brood suite run questions.csv --sample 50 --repeats 3 --model haiku",
      "brood suite run suite.yaml --min-pass-rate 80% --report junit.xml",
    ],
    moreFormats,
  });
  addSuiteOptions(addNameOption(runCommand)).action(lazily(async () => (await import("./run.js")).runAction));

  const resumeCommand = addCommand(suite, "resume [run]", {
    summary: "Run the attempts that are missing, errored or changed",
    details:
      "[run] defaults to `last`. The suite's file is read again. The run keeps its flags unless you give others.",
    examples: ["brood suite resume", "brood suite resume k7m2 --concurrency 4 --report junit.xml"],
    moreFormats,
  });
  addSuiteOptions(resumeCommand).action(lazily(async () => (await import("./run.js")).resumeAction));

  const reportCommand = addCommand(suite, "report [run]", {
    summary: "Show a suite's result, or write it to files",
    details: "[run] defaults to `last`. Nothing is run. The exit code is 0, unless --min-pass-rate is given.",
    examples: ["brood suite report", "brood suite report k7m2 --output-format csv"],
    moreFormats,
  });
  addResultOptions(reportCommand)
    .option("--variant <name>", "the variant for --predictions")
    .action(lazily(async () => (await import("./report.js")).reportAction));

  addCommand(suite, "compare <baseline> [candidate]", {
    summary: "Compare two runs or variants, case by case",
    details:
      "Each is a run or a saved .json result, with :VARIANT after it to choose one. Given alone, its first variant is the baseline for the others.",
    examples: ["brood suite compare last", "brood suite compare k7m2:solo p3x9:solo", COMPARE_EXAMPLE],
  })
    .option("--fail-on-regression", "exit 1 if the candidate is worse by more than chance explains")
    .action(lazily(async () => (await import("./compare.js")).compareAction));
}
