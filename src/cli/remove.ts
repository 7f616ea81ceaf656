import { basename } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { type Removed, remove, runsOlderThan } from "../runs/remove.js";
import { findRun } from "../runs/stored-runs.js";
import { outputFormatOf } from "./command.js";
import { EXIT } from "./exit-codes.js";
import { printData, printWarning, stderr, stdout } from "./terminal/output.js";

interface RemoveFlags {
  /** In milliseconds. */
  olderThan?: number;
  force?: boolean;
  dryRun?: boolean;
}

function chosenRuns(references: string[], olderThan: number | undefined): string[] {
  if (references.length > 0 === (olderThan !== undefined))
    throw new UsageError("Name the runs to delete, or else give an age, as in: brood rm --older-than 30d");
  if (olderThan !== undefined) return runsOlderThan(olderThan);
  // All are found before any goes, so that a slip deletes nothing, and `last` does not move on to another run.
  return [...new Set(references.map((reference) => basename(findRun(reference, {}))))];
}

function* removedLines({ session_id, branches, copies }: Removed, dryRun: boolean | undefined): Iterable<string> {
  yield `${dryRun ? "Would delete" : "Deleted"} ${session_id}`;
  for (const copy of copies) yield `  with the unmerged work in ${copy}`;
  for (const branch of branches) yield `  but not the branch ${branch}`;
}

export async function removeAction(references: string[], flags: RemoveFlags, command: Command): Promise<void> {
  const format = outputFormatOf(command);
  const { olderThan, force, dryRun } = flags;
  const ids = chosenRuns(references, olderThan);
  const removed: Removed[] = [];
  const refused: { session_id: string; reason: string }[] = [];
  for (const id of ids) {
    try {
      const run = await remove(id, { force, dryRun });
      removed.push(run);
      if (format !== "json") await printData(format, run, () => removedLines(run, dryRun));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      refused.push({ session_id: id, reason: error.message });
      // A sweep by age is expected to pass some runs over.
      if (olderThan !== undefined) printWarning(error.message);
      else stderr.line([{ text: "error: ", tone: "bad" }, error.message]);
    }
  }
  if (format === "json") stdout.json({ removed, refused, dry_run: dryRun ?? false });
  if (ids.length === 0) stderr.line("No run is that old.");
  if (olderThan === undefined && refused.length > 0) process.exitCode = EXIT.usage;
}
