import { UsageError } from "../../base/errors.js";
import { defined } from "../../base/records.js";
import { realFolder } from "../../config/folders.js";
import { withoutPassword } from "../../config/queue-url.js";
import { loadUserFiles } from "../../config/user-files.js";
import type { CommonOptions } from "../../orchestrator/setup/run-options.js";
import { resolveHome } from "../../runs/stored-runs.js";

/** `options`, over the queue in the user's settings. That says where an attempt runs, and not what it does. */
export async function withUsersQueue(options: CommonOptions, given: CommonOptions): Promise<CommonOptions> {
  const { settingSources: sources = ["user", "project", "local"], trust, ignoreProject } = given;
  const place = { cwd: realFolder(options.cwd ?? ".", "cwd"), home: resolveHome(options.home), sources };
  // A suite needs no trust in the folder, so it does without what would.
  const files = await loadUserFiles({ ...place, trust, ignoreProject }).catch((error: unknown) => {
    if (!(error instanceof UsageError)) throw error;
    return loadUserFiles({ ...place, ignoreProject: true });
  });
  const { queue, queueLease, queueSend } = files.options;
  // A stored run has the address without its password.
  const isSame = queue !== undefined && options.queue === withoutPassword(queue);
  return { ...defined({ queue, queueLease, queueSend }), ...options, ...(isSame && { queue }) };
}
