import { accessSync, constants, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf, messageOf, UsageError } from "../base/errors.js";
import { noteWritten, refuseReplacing } from "../base/own-files.js";
import { resolveHome } from "../runs/stored-runs.js";
import { stderr } from "./terminal/output.js";

export interface OutputFile<Kind> {
  path: string;
  kind: Kind;
  exists: boolean;
  /** It may replace a file that brood did not write. */
  force: boolean;
}

/** Refuses a path that cannot be written. */
export function outputFile<Kind>(path: string, kind: Kind, force: boolean): OutputFile<Kind> {
  const refusal = (why: string): UsageError => new UsageError(`Cannot write ${path}: ${why}.`);
  let found;
  try {
    found = statSync(path, { throwIfNoEntry: false });
    accessSync(found ? path : `${dirname(path)}/`, constants.W_OK);
  } catch (error) {
    const isMissing = ["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "");
    throw refusal(isMissing ? `there is no folder ${dirname(path)}. Make it first` : messageOf(error));
  }
  if (found?.isDirectory() || path.endsWith("/")) throw refusal("it is a folder");
  return { path, kind, exists: found !== undefined, force };
}

export async function refuseUsersFiles(files: readonly OutputFile<unknown>[]): Promise<void> {
  for (const { path, force } of files) if (!force) await refuseReplacing(path, resolveHome(undefined));
}

/** Writes all that can be written, and says whether that was all. `later` is the command that can try again. */
export async function writeOutputFiles<Kind>(
  files: readonly OutputFile<Kind>[],
  textOf: (kind: Kind) => string | Promise<string>,
  later: string,
): Promise<boolean> {
  let areWritten = true;
  for (const file of files) {
    const { path, kind } = file;
    try {
      // A run can take hours, and the file may be new since it began.
      await refuseUsersFiles([file]);
      await writeFile(path, await textOf(kind));
      await noteWritten(path, resolveHome(undefined));
      stderr.line(`Wrote ${path}`);
    } catch (error) {
      areWritten = false;
      stderr.line([
        { text: "error: ", tone: "bad" },
        `Could not write ${path}: ${messageOf(error).replace(/\.$/, "")}. \`brood ${later}\` can write it later.`,
      ]);
    }
  }
  return areWritten;
}
