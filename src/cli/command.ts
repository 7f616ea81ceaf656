import { type Command, Option } from "commander";
import { UsageError } from "../base/errors.js";

const OUTPUT_FORMATS = ["text", "json", "stream-json"] as const;
export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

interface CommandHelp {
  /** A line for the list of commands. */
  summary: string;
  /** What the command's own help adds to the summary. */
  details: string;
  examples: string[];
  /** What to tell someone who gave too many arguments. */
  onExtraWords?: string;
  /** Output formats beside those that every command has. */
  moreFormats?: readonly string[];
}

/** Adds a command with what all of them share: examples, the output format, and a refusal of stray words. */
export function addCommand(program: Command, usage: string, help: CommandHelp): Command {
  const caller = program.parent ? `brood ${program.name()}` : "brood";
  const formats = [...OUTPUT_FORMATS, ...(help.moreFormats ?? [])];
  return program
    .command(usage)
    .summary(help.summary)
    .description(`${help.summary}. ${help.details}`)
    .optionsGroup("Options:")
    .helpOption("-h, --help", "show this help")
    .addOption(new Option("--output-format <format>", "what standard output gets").choices(formats))
    .option("--json", "short for --output-format json")
    .addHelpText("after", `\nExamples:\n${help.examples.map((example) => `  ${example}`).join("\n")}`)
    .showHelpAfterError(`Run \`${caller} ${usage.split(" ")[0]} --help\` for its arguments and options.`)
    .allowExcessArguments()
    .hook("preAction", ({ args, registeredArguments }) => {
      const extra = args[registeredArguments.length];
      if (extra === undefined || registeredArguments.at(-1)?.variadic) return;
      throw new UsageError(
        `Unexpected argument "${extra}". ${help.onExtraWords ?? `The usage is: ${caller} ${usage}`}`,
      );
    });
}

export function outputFormatOf<More extends string = never>(command: Command): OutputFormat | NoInfer<More> {
  const { outputFormat, json } = command.opts<{ outputFormat?: OutputFormat | More; json?: boolean }>();
  if (json && outputFormat && outputFormat !== "json")
    throw new UsageError(`--json and --output-format ${outputFormat} disagree. Give one of them.`);
  return outputFormat ?? (json ? "json" : "text");
}

/** An action whose code, and the library with it, is loaded only if its command is the one given. */
export function lazily<Args extends unknown[]>(
  load: () => Promise<(...args: Args) => Promise<void>>,
): (...args: Args) => Promise<void> {
  return async (...args) => (await load())(...args);
}
