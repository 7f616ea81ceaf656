import { firstNames } from "../base/text.js";
import { type CheckResult, runCheck } from "../checks/verify.js";
import { secretsAround } from "../policy/known-secrets.js";
import { Mask } from "../policy/mask.js";
import type { Snapshot } from "../transcript/workspace-records.js";
import { toText } from "./byte-paths.js";
import type { Copy } from "./copy.js";
import type { SourceFolder } from "./source.js";
import { SetupFailed } from "./installed.js";
import { inputsOfSetup, isManifest } from "./manifests.js";
import type { Workspace } from "./workspace.js";

const NAMES_SHOWN = 5;

type Checked = CheckResult & { command: string; mayNeedSetup?: true };

interface CheckExtras {
  variables?: Record<string, string> | undefined;
  /** To look at the copy before and after each command. */
  around?: (copy: Copy, run: () => Promise<Checked>) => Promise<Checked>;
}

async function runIn(
  workspace: Workspace,
  copy: Copy,
  command: string,
  signal: AbortSignal,
  variables: Record<string, string> = {},
): Promise<Checked> {
  const { options, store } = workspace;
  const wrapped = options.wrap?.(command, copy.cwd, { root: copy.root, mainRoot: store.repository.root }) ?? command;
  const env = { ...(await workspace.environmentOf(copy)), ...variables };
  const checked = await runCheck(wrapped, {
    cwd: copy.cwd,
    env,
    // The output is sent to the agent whose work failed.
    mask: new Mask([...secretsAround([store.repository.root], env), ...(options.keys ?? [])]),
    timeoutMs: options.verifyTimeoutMs,
    signal,
    onProgress: (elapsedMs, lastLine) => options.onProgress?.(command, elapsedMs, lastLine),
  });
  // The copy will hold something else by the time that anyone follows a path into it.
  return { ...checked, output: checked.output.replaceAll(`${copy.root}/`, () => `${store.repository.root}/`), command };
}

/** A copy of `snapshot`, with what `--setup` installs for it. Rejects with `SetupFailed` if that fails. */
export async function takeInstalled(
  workspace: Workspace,
  source: SourceFolder,
  snapshot: Snapshot,
  signal: AbortSignal,
  tree?: string,
): Promise<Copy> {
  const { options, store, pool, installed } = workspace;
  if (!options.setup) return pool.take(source, snapshot, tree);
  const { command, onlyForChanges } = options.setup;
  const stateOf = async (files: string): Promise<string> =>
    JSON.stringify(inputsOfSetup(command, store.repository.prefix, await store.filesOf(files)));
  const state = await stateOf(snapshot.tree);
  if (onlyForChanges && state === (await stateOf(workspace.firstTree))) return pool.take(source, snapshot, tree);
  const install = async (copy: Copy): Promise<void> => {
    const result = await runIn(workspace, copy, command, signal);
    if (!result.ok) throw new SetupFailed(result);
  };
  return installed.take(`${source.root} ${state}`, install, source, snapshot, tree);
}

/** The agent may have seen the check pass, with what it had installed in its own copy. */
async function dependencyNote({ options, store, firstTree }: Workspace, { tree }: Snapshot): Promise<string> {
  if (options.setup) return "";
  const changed = (await store.changes(firstTree, tree)).map(({ path }) => toText(path)).filter(isManifest);
  if (changed.length === 0) return "";
  return `\n[${firstNames(changed, NAMES_SHOWN)} changed, but the check has only the dependencies that the user had installed, and none from an agent's copy. If one is missing, trying again will not help: do without it, or report that the run needs --setup, as in --setup "npm install".]`;
}

/** Runs commands in turn on a fresh copy of `snapshot`. The result is the first failure's, or the last one's. */
export async function checkSnapshot(
  workspace: Workspace,
  source: SourceFolder,
  snapshot: Snapshot,
  commands: readonly string[],
  signal: AbortSignal,
  { variables, around = (_copy, run) => run() }: CheckExtras = {},
): Promise<Checked> {
  let result = { ok: true, output: "", timedOut: false, command: "" };
  if (commands.length === 0) return result;
  signal.throwIfAborted();
  let copy: Copy | undefined;
  try {
    copy = await takeInstalled(workspace, source, snapshot, signal);
    await copy.readyForCheck(source, (await workspace.outside()).trackedLinks);
    const ready = copy;
    for (const command of commands) {
      result = await around(ready, () => runIn(workspace, ready, command, signal, variables));
      if (result.ok) continue;
      const note = await dependencyNote(workspace, snapshot);
      return note ? { ...result, output: result.output + note, mayNeedSetup: true } : result;
    }
    return result;
  } catch (error) {
    if (error instanceof SetupFailed) return error.result;
    throw error;
  } finally {
    if (copy) workspace.pool.release(copy);
  }
}
