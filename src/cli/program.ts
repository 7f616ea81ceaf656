import { Command } from "commander";
import { addCommand, outputFormatOf } from "./command.js";
import { addContinuingCommands } from "./continuing-commands.js";
import { MAP_EXAMPLE, RUN_EXAMPLE } from "./examples.js";
import { addSetupCommands } from "./setup-commands.js";
import { addStartingCommands } from "./starting-commands.js";
import { addAnsweringCommands, addHistoryCommands } from "./stored-run-commands.js";
import { addSuiteCommands } from "./suite/commands.js";
import { stderr, stdout } from "./terminal/output.js";

const GETTING_STARTED = `
Examples:
  brood demo
  ${RUN_EXAMPLE}
  ${MAP_EXAMPLE}

Real runs need ANTHROPIC_API_KEY, and are kept in $BROOD_HOME (~/.brood).
\`brood COMMAND --help\` lists a command's options.`;

function addDemo(program: Command): void {
  addCommand(program, "demo", {
    summary: "Watch a run on a sample project, with no key",
    details: "The threads, tools and transcripts are real; the model is scripted.",
    examples: ["brood demo", "brood demo --output-format stream-json"],
  }).action(async (_flags: unknown, command: Command) => {
    const { runDemo } = await import("./demo/demo.js");
    await runDemo(outputFormatOf(command));
  });
}

function addReadingCommands(program: Command): void {
  addCommand(program, "runs", {
    summary: "List the stored runs, newest first",
    details: "The runs of every folder are listed.",
    examples: ["brood runs", "brood runs --json"],
  }).action(async (_flags: unknown, command: Command) => {
    const { printRuns } = await import("./show/runs.js");
    await printRuns(outputFormatOf(command));
  });

  addCommand(program, "show <run> [agent]", {
    summary: "Show a run's tree, or one transcript",
    details:
      "<run> is an id, the start of one, or `last`. [agent] is `root`, or a child's number, item, id or the start of its id.",
    examples: ["brood show last", "brood show last 3", "brood show k7m2 src/app.ts --json"],
  }).action(async (run: string, agent: string | undefined, _flags: unknown, command: Command) => {
    const { show } = await import("./show/show.js");
    await show(run, agent, outputFormatOf(command));
  });
}

export function buildProgram(version: string): Command {
  const program = new Command("brood")
    .description("Hands a large job to many agents and gets it finished.")
    .version(version, "-V, --version", "show the version")
    .helpOption("-h, --help", "show this help")
    .helpCommand(false)
    .enablePositionalOptions()
    .addHelpText("after", GETTING_STARTED)
    .showHelpAfterError('A prompt goes after `run`: brood run "…". Run `brood --help` for the commands.')
    .configureHelp({ subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/^\[options] ?/, "")}` })
    .configureOutput({
      writeOut: (text) => stdout.line(text.replace(/\n$/, "")),
      writeErr: (text) => stderr.line(text.replace(/\n$/, "")),
    })
    .exitOverride();
  addStartingCommands(program);
  addDemo(program);
  addReadingCommands(program);
  addContinuingCommands(program);
  addHistoryCommands(program);
  addAnsweringCommands(program);
  addSetupCommands(program);
  addSuiteCommands(program);
  return program;
}
