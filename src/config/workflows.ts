import { basename, extname } from "node:path";
import type { WorkflowSource } from "../transcript/workflow-records.js";
import { entriesOf, readText, statOf } from "./files/text-file.js";
import { type ConfigDir, placesOf } from "./places.js";
import { scopedName } from "./plugins/plugin.js";
import { mayRead, orWarn, type Reading } from "./reading.js";
import type { Review } from "./trust/review.js";

/** A script in a `workflows/` folder. It is parsed only when a workflow is wanted. */
export interface SavedWorkflow extends WorkflowSource {
  /** The name of its file, without the ending. */
  stem: string;
  /** Goes before its name: `plugin:` for a plugin's, and otherwise empty. */
  prefix: string;
  from: ConfigDir["source"] | "bundled";
}

/** `place` is a folder, or one file. */
export async function workflowsIn(
  place: string,
  about: Pick<SavedWorkflow, "from" | "prefix">,
  warnings: string[],
  mayBeRead: (file: string) => boolean = () => true,
): Promise<SavedWorkflow[]> {
  const found: SavedWorkflow[] = [];
  for (const file of [place, ...entriesOf(place, warnings)]) {
    if (!/\.m?js$/.test(file) || !statOf(file)?.isFile() || !mayBeRead(file)) continue;
    const source = await orWarn(warnings, "The workflow is not loaded.", () => readText(file));
    if (source !== undefined) found.push({ file, source, ...about, stem: basename(file, extname(file)) });
  }
  return found;
}

/** The nearest first. A project's go to a `review` of their own, so that a run which uses none needs no trust for them. */
export async function readWorkflows(reading: Reading, review: Review): Promise<SavedWorkflow[]> {
  const found: SavedWorkflow[] = [];
  for (const dir of [...reading.dirs.toReversed(), ...reading.pluginDirs]) {
    const about = { from: dir.source, prefix: scopedName(dir.plugin, "") };
    for (const place of placesOf(dir, "workflows"))
      found.push(
        ...(await workflowsIn(place, about, reading.warnings, (file) => mayRead(file, dir, { ...reading, review }))),
      );
  }
  return found.filter(
    ({ file, source, stem, from }) =>
      from !== "project" ||
      review.admits({
        origin: `${file}:1`,
        what: `the workflow ${stem} starts agents, and may run commands`,
        content: source,
      }),
  );
}
