import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { map, run } from "../index.js";
import { workflowNamedBy } from "../orchestrator/workflows/start.js";
import { outputFormatOf } from "./command.js";
import { RUN_EXAMPLE } from "./examples.js";
import { readItems, readMessage, readPrompt, STDIN } from "./input.js";
import { launch } from "./launch.js";
import { refuseReportOn, schemaForReports } from "./reports.js";
import { optionsOf } from "./run-options.js";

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
  { name, dryRun }: { name?: string; dryRun?: boolean },
  command: Command,
): Promise<void> {
  if (dryRun)
    return (await import("./dry-run.js")).printReusePreview(await optionsOf(command), outputFormatOf(command));
  if (argument === undefined && process.stdin.isTTY)
    throw new UsageError(`Give a prompt, or pipe one in. For example: ${RUN_EXAMPLE}`);
  const options = await optionsOf(command);
  const prompt = await readPrompt(argument ?? STDIN);
  const named = await workflowNamedBy(prompt, options);
  // It needs no parent to start it.
  if (named)
    return (await import("./workflow.js")).workflowAction(named.name, named.args || undefined, { name }, command);
  await launch(command, { options }, (common) =>
    run({ jsonSchema: schemaForReports(command), ...common, prompt, name }),
  );
}

export async function mapAction(argument: string, flags: MapFlags, command: Command): Promise<void> {
  const { glob, exclude, limit, name } = flags;
  if (argument === STDIN && flags.items === STDIN)
    throw new UsageError("Standard input can give the prompt or the items, not both. Put one of them in a file.");
  const given = await optionsOf(command);
  // One shape serves both, so that the reducer's findings take the place of the items'.
  const findings = given.jsonSchema ? undefined : schemaForReports(command);
  const options = { ...given, ...(findings && { jsonSchema: findings }) };
  if (findings && given.reduce !== undefined) options.reduceSchema ??= findings;
  const listed = flags.items === undefined ? {} : await readItems(flags.items);
  // A dry run may be piped to, as in a loop, and must not wait for that or use it up.
  const prompt = await (flags.dryRun ? readMessage : readPrompt)(argument);
  const job = { ...listed, glob, exclude, prompt, limit, name };
  if (flags.dryRun) return (await import("./dry-run.js")).printPreview({ ...options, ...job }, outputFormatOf(command));
  refuseReportOn(command, flags.items);
  await launch(command, { options }, (common) => map({ ...common, ...job }));
}
