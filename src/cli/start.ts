import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { plural } from "../base/text.js";
import { type ItemSource, listItems, map, run } from "../index.js";
import { type OutputFormat, outputFormatOf } from "./command.js";
import { RUN_EXAMPLE } from "./examples.js";
import { readItems, readPrompt, STDIN } from "./input.js";
import { launch } from "./launch.js";
import { schemaForReports } from "./reports.js";
import { optionsOf } from "./run-options.js";
import { printData, stderr } from "./terminal/output.js";

interface MapFlags {
  glob?: string[];
  exclude?: string[];
  items?: string;
  dryRun?: boolean;
  limit?: number;
  name?: string;
}

export async function runAction(
  argument: string | undefined,
  { name }: { name?: string },
  command: Command,
): Promise<void> {
  if (argument === undefined && process.stdin.isTTY)
    throw new UsageError(`Give a prompt, or pipe one in. For example: ${RUN_EXAMPLE}`);
  const options = await optionsOf(command);
  const prompt = await readPrompt(argument ?? STDIN);
  await launch(command, { options }, (common) =>
    run({ jsonSchema: schemaForReports(command), ...common, prompt, name }),
  );
}

async function printItems(source: ItemSource, limit: number | undefined, format: OutputFormat): Promise<void> {
  const all = await listItems(source);
  const items = all.slice(0, limit);
  await printData(format, items, () => items, items);
  const share = items.length < all.length ? `The first ${items.length} of ` : "";
  stderr.line(`${share}${plural(all.length, "item")}. Nothing was run.`);
}

export async function mapAction(argument: string, flags: MapFlags, command: Command): Promise<void> {
  const { glob, exclude, limit, name } = flags;
  if (argument === STDIN && flags.items === STDIN)
    throw new UsageError("Standard input can give the prompt or the items, not both. Put one of them in a file.");
  const options = await optionsOf(command);
  const items = flags.items === undefined ? undefined : await readItems(flags.items);
  const source = { items, glob, exclude, cwd: options.cwd };
  if (flags.dryRun) return printItems(source, limit, outputFormatOf(command));
  const prompt = await readPrompt(argument);
  await launch(command, { options }, (common) =>
    map({ jsonSchema: schemaForReports(command), ...common, ...source, prompt, limit, name }),
  );
}
