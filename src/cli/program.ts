import { Command } from "commander";
import { addCommand, lazily, outputFormatOf } from "./command.js";
import { addContinuingCommands } from "./continuing-commands.js";
import { MAP_EXAMPLE, RUN_EXAMPLE } from "./examples.js";
import { withHint } from "./hints.js";
import { addMcpCommand } from "./mcp/command.js";
import { addReadingCommands, addRemoveCommand } from "./reading-commands.js";
import { addNameOption, addRunOptions } from "./settings.js";
import { addSetupCommands } from "./setup-commands.js";
import { addStartingCommands } from "./starting-commands.js";
import { addSteeringCommands } from "./steering-commands.js";
import { addAnsweringCommands, addHistoryCommands } from "./stored-run-commands.js";
import { addSuiteCommands } from "./suite/commands.js";
import { stderr, stdout } from "./terminal/output.js";
import { addWorkerCommands } from "./worker-commands.js";

const GETTING_STARTED = `
Examples:
  brood demo
  ${RUN_EXAMPLE}
  ${MAP_EXAMPLE}

On a terminal, \`brood\` alone starts a conversation, with the options of \`run\`.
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

function bareCommand(): Command {
  return new Command("brood")
    .showHelpAfterError('A prompt goes after `run`: brood run "…". Run `brood --help` for the commands.')
    .configureOutput({
      writeOut: (text) => stdout.line(text.replace(/\n$/, "")),
      writeErr: (text) => stderr.line(text.replace(/\n$/, "")),
      outputError: (text, write) => write(withHint(text)),
    })
    .exitOverride();
}

/** What `brood` with no command is on a terminal. */
export function buildConversation(): Command {
  return addRunOptions(addNameOption(bareCommand())).action(lazily(async () => (await import("./talk.js")).talkAction));
}

export function buildProgram(version: string): Command {
  const program = bareCommand()
    .description("Hands a large job to many agents and gets it finished.")
    .version(version, "-V, --version", "show the version")
    .helpOption("-h, --help", "show this help")
    .helpCommand("help [command]", "Show a command's options and examples")
    .enablePositionalOptions()
    .addHelpText("after", GETTING_STARTED)
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/^\[options] ?/, "")}`,
    });
  addStartingCommands(program);
  addDemo(program);
  addReadingCommands(program);
  addContinuingCommands(program);
  addHistoryCommands(program);
  addSteeringCommands(program);
  addAnsweringCommands(program);
  addRemoveCommand(program);
  addSetupCommands(program);
  addSuiteCommands(program);
  addWorkerCommands(program);
  addMcpCommand(program);
  return program;
}
