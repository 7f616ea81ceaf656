import { existsSync } from "node:fs";
import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import { checkWorkflow, listWorkflows, scan, workflow } from "../index.js";
import { outputFormatOf } from "./command.js";
import { readArgs, readMessage } from "./input.js";
import { launch } from "./launch.js";
import { optionsOf } from "./run-options.js";
import { printData } from "./terminal/output.js";
import type { Line } from "./terminal/text.js";

const DESCRIPTION_LENGTH = 200;

function isFile(target: string): boolean {
  return /\.m?js$/.test(target) || (target.includes("/") && existsSync(target));
}

export async function workflowAction(
  target: string,
  text: string | undefined,
  flags: { args?: string; name?: string; dryRun?: boolean },
  command: Command,
): Promise<void> {
  if (text !== undefined && flags.args !== undefined)
    throw new UsageError("Give the script its args as text or with --args, not both.");
  const options = await optionsOf(command);
  if (flags.dryRun) return (await import("./dry-run.js")).printReusePreview(options, outputFormatOf(command));
  const args = text === undefined ? await readArgs(flags.args) : await readMessage(text);
  const which = isFile(target) ? { file: target } : { name: target };
  const check = (common: typeof options): Promise<unknown> => checkWorkflow({ ...common, ...which });
  await launch(command, { options, check }, (common) => workflow({ ...common, ...which, args, runName: flags.name }));
}

export async function scanAction(
  run: string,
  argument: string,
  { name }: { name?: string },
  command: Command,
): Promise<void> {
  const options = await optionsOf(command);
  const question = await readMessage(argument);
  await launch(command, { options }, (common) => scan(run, { ...common, question, name }));
}

export async function workflowsAction(_flags: unknown, command: Command): Promise<void> {
  const listings = await listWorkflows(await optionsOf(command));
  const lines = (): Line[] =>
    listings.flatMap(({ name, description, source, file, needsTrust, problem }): Line[] => [
      [
        { text: name, tone: "bold" },
        { text: `  ${source === "bundled" ? source : `${source}: ${file}`}`, tone: "dim" },
        ...(needsTrust ? [{ text: "  needs `brood trust`", tone: "warn" } as const] : []),
      ],
      problem ? [{ text: `  ${problem}`, tone: "warn" }] : `  ${oneLine(description, DESCRIPTION_LENGTH)}`,
    ]);
  await printData(outputFormatOf(command), listings, lines, listings);
}
