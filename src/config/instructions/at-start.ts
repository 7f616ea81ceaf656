import { dirname, join } from "node:path";
import { isInside } from "../../policy/paths.js";
import { type ConfigDir, foldersDownTo, isUsersOwn, MANAGED_CLAUDE_DIR } from "../places.js";
import type { Reading } from "../reading.js";
import { type InstructionChoices, instructionFilesIn, matcherOf } from "./choices.js";
import { Collector, type Gate, rulesIn } from "./collector.js";

/** The instructions that every agent starts with, from the most general to the most particular. */
export async function readInstructions(reading: Reading, choices: InstructionChoices): Promise<string> {
  const { project, dirs, review, warnings } = reading;
  const collector = new Collector(warnings);
  const addRules = async (dir: ConfigDir, gate: Gate): Promise<void> => {
    for (const { path, body, globs } of await rulesIn(join(dir.path, "rules"), gate, warnings)) {
      if (globs.length === 0) await collector.add(path, gate, body);
    }
  };
  const addOwn = async (source: ConfigDir["source"], gate: Gate): Promise<void> => {
    for (const dir of dirs.filter((candidate) => candidate.source === source)) {
      for (const { path } of instructionFilesIn([dir.path], choices)) await collector.add(path, gate);
      await addRules(dir, gate);
    }
  };

  await collector.add(join(MANAGED_CLAUDE_DIR, "CLAUDE.md"), () => true);
  await addOwn("managed", () => true);
  if (choices.files !== "managed-only") {
    const isExcluded = await matcherOf(choices.excludes);
    await addOwn("user", (path) => !isExcluded(path));
  }
  if (choices.files !== "managed-only" && choices.readsProject) {
    const isExcluded = await matcherOf([...choices.excludes, ...choices.projectExcludes]);
    const within =
      (boundary: string): Gate =>
      (path, importedAt) =>
        !isExcluded(path) && review.admitsPath(path, boundary, importedAt);
    const isOwn = (path: string): boolean => isUsersOwn(dirname(path), reading.home);
    for (const { folder, path } of instructionFilesIn(foldersDownTo(project.cwd), choices, isOwn)) {
      // A file above the project may import from the folder that it is in.
      await collector.add(path, within(isInside(folder, project.root) ? folder : project.root));
    }
    for (const dir of dirs.filter(({ source }) => source === "project")) await addRules(dir, within(project.root));
  }
  return collector.files.map(({ path, text }) => `Contents of ${path}:\n\n${text}`).join("\n\n");
}
