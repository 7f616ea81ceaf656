// The first check: whether a copy can stand for the checkout, and if its check fails, how it differs.
import { rm } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { UsageError } from "../base/errors.js";
import { namesItem } from "../base/fill-item.js";
import { escapePattern, firstNames } from "../base/text.js";
import { outermost, toText } from "./byte-paths.js";
import { checkSnapshot, takeInstalled } from "./checking.js";
import { FileTools } from "./file-tools.js";
import { SetupFailed } from "./installed.js";
import type { Baseline } from "./options.js";
import { foldersIn, leadsInto } from "./outside.js";
import { watchProducts } from "./products.js";
import { importedFrom, pointsInto } from "./python.js";
import { isGitFolder, staysOutOfCopies } from "./relocate.js";
import { shunnedFolderIn } from "./work-area.js";
import type { View, Workspace } from "./workspace.js";

const NAMES_SHOWN = 8;
const CHANGES_FOLDER = String.raw`(?:\bcd|\bpushd|\s-C|\s--(?:prefix|cwd|dir|directory|project|manifest-path))[\s=]+["']?`;
/** Python that reads no PYTHONPATH, or an install that would point an environment at the copy. */
const EVADES_REDIRECT =
  /\bpython[\d.]*\s+(-\w+\s+)*-[a-zB]*[IE]|\benv\s+-i\b|\binstall\b[^;&|]*\s(-e|--editable)\b|\bpoetry\s+(install|sync)\b/;
const REMEDY = "Activate a virtualenv and call its programs by name, or make one inside the repository.";

/** Refuses a command that can be seen to run the checkout's code wherever it is started. */
async function refuseLeadingBack(workspace: Workspace, command: string): Promise<void> {
  const { env, cwd } = workspace.options;
  const { checkout, virtualenv, pythonSources } = await workspace.outside();
  const expanded = command.replace(/(?<![\w/])~(?=\/)|\$HOME\b|\$\{HOME\}/g, () => env.HOME ?? "");
  if (new RegExp(`${CHANGES_FOLDER}${escapePattern(checkout)}(?![\\w.-])`).test(expanded))
    throw new UsageError(
      `\`${command}\` goes to ${checkout}, so it would run on your files and not on a child's copy. Give its paths from the working folder.`,
    );
  if (pythonSources.length === 0 || !EVADES_REDIRECT.test(command)) return;
  const named = Array.from(expanded.matchAll(/([^\s"'=;&|]+)\/bin\//g), ([, prefix = ""]) => resolve(cwd, prefix));
  for (const prefix of [...named, ...(virtualenv ? [] : foldersIn(env.PATH).map(dirname))]) {
    if (leadsInto(checkout, prefix) || !(await pointsInto(prefix, checkout))) continue;
    throw new UsageError(
      `${prefix} has an editable install of ${checkout}, and \`${command}\` would use or change that, and not the copy's code. ${REMEDY}`,
    );
  }
}

async function differencesOf(workspace: Workspace, { source, head }: View): Promise<string[]> {
  const { userFolder, store, places } = workspace;
  const { root, programs } = store.repository;
  const ignored = await new FileTools(programs).find(root, outermost(await userFolder.others("ignored")), []);
  const secrets = outermost(ignored.filter((path) => staysOutOfCopies(path, source.includes))).filter(
    (path) => !isGitFolder(path),
  );
  const shunned = shunnedFolderIn(places.slots);
  return [
    secrets.length > 0 &&
      `It lacks ignored files that may hold secrets: ${firstNames(secrets.map(toText), NAMES_SHOWN)}. To bring one, name it in a file .worktreeinclude in ${root}.`,
    `It lies under ${places.slots}, so whatever goes by the path ${root} does not find it.`,
    shunned && `Some tools pass over what is under ${shunned}. Set BROOD_HOME to a path with no such folder.`,
    "Its tracked files are newer than any build, and keep no permission but that to execute.",
    `Its repository has no hooks, filters or stash${head ? ", and uncommitted work is staged" : ""}.`,
    "The check has no terminal and no input, and none of the model's keys in its environment.",
    workspace.options.wrap &&
      "It runs in the sandbox, which has no network, can write only in the copy, and hides files of secrets that .worktreeinclude does not name.",
  ].filter((line) => typeof line === "string");
}

async function setUpOnly(workspace: Workspace, { source, snapshot }: View, signal: AbortSignal): Promise<Baseline> {
  try {
    if (workspace.options.setup?.onlyForChanges === false)
      workspace.pool.release(await takeInstalled(workspace, source, snapshot, signal));
    return { ok: true, output: "", timedOut: false, command: "", differences: [] };
  } catch (error) {
    if (error instanceof SetupFailed) return { ...error.result, differences: [] };
    throw error;
  }
}

/**
 * Runs `--setup`, and `command` unless it names an item, on an untouched copy of the user's files. Throws a `UsageError`
 * if they would not run the copy's code.
 */
export async function baselineOf(
  workspace: Workspace,
  command: string | undefined,
  signal: AbortSignal,
): Promise<Baseline> {
  const { options, store } = workspace;
  for (const each of [options.setup?.command, command]) if (each) await refuseLeadingBack(workspace, each);
  const view = await workspace.view(undefined);
  if (!command || namesItem(command)) return setUpOnly(workspace, view, signal);

  const { checkout, pythonSources } = await workspace.outside();
  const cache = store.scratchPath();
  const variables = pythonSources.length > 0 ? { PYTHONPYCACHEPREFIX: cache, PYTHONDONTWRITEBYTECODE: "" } : undefined;
  const result = await checkSnapshot(workspace, view.source, view.snapshot, [command], signal, {
    variables,
    around: async (copy, run) => {
      const made = await watchProducts(store, copy, view);
      const checked = await run();
      await workspace.ignoreProducts(await made());
      return checked;
    },
  });
  const imported = await importedFrom(cache, checkout, pythonSources);
  await rm(cache, { recursive: true, force: true });
  if (imported)
    throw new UsageError(
      `In a copy, \`${command}\` still imports ${checkout}/${imported}, so it would not test a child's work. If it sets PYTHONPATH, have it add to the variable. Or else: ${REMEDY}`,
    );
  return { ...result, differences: result.ok ? [] : await differencesOf(workspace, view) };
}
