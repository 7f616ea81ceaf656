import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { plural } from "../base/text.js";
import { type ItemSource, listItems, map, run } from "../index.js";
import { addCommand, type OutputFormat, outputFormatOf } from "./command.js";
import { driveCommand } from "./drive.js";
import { readItems, readPrompt, STDIN } from "./input.js";
import { parsePositiveWhole } from "./numbers.js";
import { optionsOf } from "./run-options.js";
import { addRunOptions, collect } from "./settings.js";
import { stderr, stdout } from "./terminal/output.js";

interface MapFlags {
  glob?: string[];
  exclude?: string[];
  items?: string;
  dryRun?: boolean;
  limit?: number;
}

export const RUN_EXAMPLE = 'brood run "Audit every route for missing auth"';
export const MAP_EXAMPLE = `brood map "List the bugs in {item}" --glob 'src/**/*.ts'`;

async function runAction(argument: string | undefined, _flags: unknown, command: Command): Promise<void> {
  if (argument === undefined && process.stdin.isTTY)
    throw new UsageError(`Give a prompt, or pipe one in. For example: ${RUN_EXAMPLE}`);
  const settings = await optionsOf(command);
  const prompt = await readPrompt(argument ?? STDIN);
  await driveCommand(command, (signal) => run({ ...settings, prompt, signal }));
}

async function printItems(source: ItemSource, limit: number | undefined, format: OutputFormat): Promise<void> {
  const all = await listItems(source);
  const items = all.slice(0, limit);
  if (format === "json") stdout.json(items);
  else await (format === "text" ? stdout.lines(items) : stdout.jsonLines(items));
  const share = items.length < all.length ? `The first ${items.length} of ` : "";
  stderr.line(`${share}${plural(all.length, "item")}. Nothing was run.`);
}

async function mapAction(argument: string, flags: MapFlags, command: Command): Promise<void> {
  const { glob, exclude, limit } = flags;
  if (argument === STDIN && flags.items === STDIN)
    throw new UsageError("Standard input can give the prompt or the items, not both. Put one of them in a file.");
  const settings = await optionsOf(command);
  const prompt = await readPrompt(argument);
  const items = flags.items === undefined ? undefined : await readItems(flags.items);
  const source = { items, glob, exclude, cwd: settings.cwd };
  if (flags.dryRun) await printItems(source, limit, outputFormatOf(command));
  else await driveCommand(command, (signal) => map({ ...settings, ...source, prompt, limit, signal }));
}

export function addStartingCommands(program: Command): void {
  const runCommand = addCommand(program, "run [prompt]", {
    summary: "Run a job; a parent delegates as it sees fit",
    details: "With no prompt, or -, it is read from standard input.",
    examples: [RUN_EXAMPLE, "brood run --permission-mode acceptEdits --max-budget-usd 5 < task.md"],
    onExtraWords: `Put the whole prompt in quotes, as in: ${RUN_EXAMPLE}`,
  });
  addRunOptions(runCommand).action(runAction);

  const mapCommand = addCommand(program, "map <prompt>", {
    summary: "Run one child for each file or line",
    details: "There is no parent model. {item} in the prompt stands for the file or line.",
    examples: [`${MAP_EXAMPLE} --limit 3`, 'git diff --name-only | brood map "Review {item}" --items -'],
    onExtraWords: `Put the prompt in quotes, and each pattern too, or the shell expands it: ${MAP_EXAMPLE}`,
  })
    .optionsGroup("Items:")
    .option("--glob <pattern>", "files that match, less those that .gitignore names (repeatable)", collect)
    .option("--exclude <pattern>", "leave these files out (repeatable)", collect)
    .option("--items <file>", "a file with one item a line; - is standard input", (path, earlier?: string) => {
      if (earlier === undefined) return path;
      throw new UsageError("--items takes one file. To join several: cat a.txt b.txt | brood map PROMPT --items -");
    })
    .option("--dry-run", "list the items and stop; needs no key")
    .option("--limit <n>", "run only the first n; resume does the rest", (text) => parsePositiveWhole(text, "--limit"));
  addRunOptions(mapCommand).action(mapAction);
}
