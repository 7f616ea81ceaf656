import type { Command } from "commander";
import { realFolder } from "../../config/folders.js";
import { loadUserFiles } from "../../config/user-files.js";
import { LIMIT_NAMES } from "../../runs/limits.js";
import { resolveHome } from "../../runs/stored-runs.js";
import type { Caps } from "../../suite/run/caps.js";
import { givenSettings, misspeltVariables } from "../settings.js";
import { printWarning } from "../terminal/output.js";

/** The caps in the user's variables, or else their settings. A suite takes nothing else from those. */
export async function usersCaps(command: Command, cwd = "."): Promise<Caps> {
  for (const message of misspeltVariables()) printWarning(message);
  // What would need trust can only loosen a cap.
  const place = { cwd: realFolder(cwd, "cwd"), home: resolveHome(undefined), ignoreProject: true };
  const { options } = await loadUserFiles({ ...place, sources: ["user", "project", "local"] });
  const all = { ...options, ...givenSettings(command, { flagsOnly: true, butFor: [...LIMIT_NAMES] }) };
  return Object.fromEntries(LIMIT_NAMES.flatMap((name) => (all[name] === undefined ? [] : [[name, all[name]]])));
}
