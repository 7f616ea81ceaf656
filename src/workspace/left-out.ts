import { cp } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../base/errors.js";
import type { Written } from "../transcript/outcome.js";
import { runPaths } from "../transcript/run-paths.js";
import type { Stay } from "../transcript/workspace-records.js";
import type { LeaveResult } from "./options.js";
import { readCopy } from "./work.js";
import type { Workspace } from "./workspace.js";

/** Has the copy count the ignored files that are part of the agent's work, and saves the others beside its transcript. */
export async function saveLeftOut(
  workspace: Workspace,
  agent: string,
  stay: Stay,
  written: Written,
): Promise<LeaveResult["setAside"]> {
  const { options, pool, state } = workspace;
  const merged = new Set(state.mergedFiles(agent));
  if (written.filesChanged.every((file) => merged.has(file)) && !state.landings.some(({ into }) => into === agent))
    return undefined;
  const path = runPaths.leftOut(options.runDir, agent);
  try {
    const { leftOut: files } = await readCopy(workspace, agent, stay, written);
    for (const file of files) await cp(join(pool.of(stay).root, file), join(path, file), { verbatimSymlinks: true });
    return files.length > 0 ? { path, files } : undefined;
  } catch (error) {
    options.warn(`The ignored files that ${agent} wrote could not be saved. ${messageOf(error)}`);
    return undefined;
  }
}
