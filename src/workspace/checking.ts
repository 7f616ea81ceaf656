import { fillItem } from "../base/fill-item.js";
import { type CheckResult, runCheck } from "../checks/verify.js";
import type { Snapshot } from "../transcript/workspace-records.js";
import type { Source } from "./dependencies.js";
import { environmentIn } from "./programs.js";
import type { Workspace } from "./workspace.js";

/** Runs commands in turn on a fresh copy of `snapshot`. The result is the first failure's, or the last one's. */
export async function checkSnapshot(
  workspace: Workspace,
  source: Source,
  snapshot: Snapshot,
  commands: readonly string[],
  signal: AbortSignal,
): Promise<CheckResult & { command: string }> {
  let result = { ok: true, output: "", timedOut: false, command: "" };
  if (commands.length === 0) return result;
  signal.throwIfAborted();
  const { options, pool, store } = workspace;
  const copy = await pool.take(source, snapshot);
  try {
    const env = environmentIn(options.env, store.repository.root, copy.root);
    for (const command of commands) {
      const wrapped = options.wrap?.(`cd ${fillItem("{item}", copy.cwd)} || exit\n${command}`, copy.root) ?? command;
      const checked = await runCheck(wrapped, { cwd: copy.cwd, env, timeoutMs: options.verifyTimeoutMs, signal });
      // The copy will hold something else by the time that anyone follows a path into it.
      const output = checked.output.replaceAll(`${copy.root}/`, () => `${store.repository.root}/`);
      result = { ...checked, output, command };
      if (!result.ok) break;
    }
    return result;
  } finally {
    pool.release(copy);
  }
}
