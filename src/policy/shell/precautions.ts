// A sandboxed program runs unasked, though nobody can tell what it does. These keep it from what rules would have.
import { basename, dirname, join, relative } from "node:path";
import { firstNames } from "../../base/text.js";
import type { Policy } from "../access.js";
import { realPath, topOf } from "../paths.js";
import { isGranted, rulesFor } from "../rules.js";
import type { Precautions } from "../sandbox-layout.js";
import { allowsLine, allowsPart } from "./command-rules.js";
import type { ShellEffects } from "./effects.js";
import { isDisposable, lossIn } from "./losses.js";
import { Screen } from "./screen.js";
import { unwatchedFiles } from "./unwatched.js";
import { Doubt } from "./doubt.js";

const NAMES_SHOWN = 5;
/** These print no file of the history and start no program, unless they have one of the options below. */
const PLAIN_GIT =
  /^git (-c user\.\w+=.*? )*(add|am|apply|branch|checkout|cherry-pick|clean|commit|describe|init|merge|mv|rebase|reset|restore|revert|rev-\w+|rm|stash(?! (show|list))|switch|tag)( |$)|^git (log|status)( |$)/s;
const SHOWS_OR_RUNS = /^(-[a-z]*[pvx]|--(patch|verbose|exec|interactive))/;
const TEXT_TOOL = /^(cat|cd|echo|grep|head|printf|tail|true|wc)$/;
const MET_A_MOUNT = /read-only file system|EROFS|fatal: |exit status 128/i;

/** Undefined unless the line has a program that only the sandbox lets run. */
export async function precautionsFor(effects: ShellEffects, policy: Policy): Promise<Precautions | undefined> {
  const rules = rulesFor(policy.allow, "Bash");
  const { line, scan, parts, doubts } = effects;
  if (!policy.sandbox || policy.sandboxAsks || policy.ceiling || doubts.length === 0) return undefined;
  // Where a loss can be seen, a person has allowed it.
  if (isGranted("Bash", policy) || allowsLine(rules, line) || (await lossIn(effects, policy))) return undefined;
  const unknown = [...scan.sightings].flatMap(([node, { commands }]) => {
    const part = parts.find((each) => each.node === node);
    return part && (part.doubts.length === 0 || allowsPart(rules, part)) ? [] : commands;
  });
  if (unknown.length + effects.frame.doubts.length === 0) return undefined;

  const isOpaque = scan.blindSpot !== undefined || !unknown.every(isPlain);
  const stores = isOpaque ? await storesToHide(effects, policy) : [];
  const runsGit = [...scan.sightings.values()].some(({ commands }) =>
    commands.some(([program = ""]) => basename(program) === "git"),
  );
  const freezesGit = stores.length > 0 || (!runsGit && !isDisposable(policy));
  return { ...(await unwatchedFiles(effects.probe, policy)), stores, freezesGit };
}

function isPlain(words: readonly string[]): boolean {
  const [program = "", subcommand = ""] = words;
  const mayShow = !/^(branch|clean|mv|tag)$/.test(subcommand) && words.some((word) => SHOWS_OR_RUNS.test(word));
  return TEXT_TOOL.test(program) || (PLAIN_GIT.test(words.join(" ")) && !mayShow);
}

/** The folders of git's objects, if they hold a file that the sandbox hides. */
async function storesToHide(effects: ShellEffects, policy: Policy): Promise<string[]> {
  const root = topOf(policy.cwd);
  if (!root) return [];
  const isBarred = await new Screen(effects, policy).barsHistory(root).catch((error: unknown) => {
    if (error instanceof Doubt) return true;
    throw error;
  });
  if (!isBarred) return [];
  const own = await effects.probe.gitLater(root, ["rev-parse", "--path-format=absolute", "--git-path", "objects"]);
  const borrowed = (await effects.probe.gitLater(root, ["count-objects", "-v"])).match(/(?<=^alternate: )\/.*/gm);
  return [own.replace(/\n$/, "") || join(root, ".git/objects"), ...(borrowed ?? [])].map((path) => realPath(path));
}

/** Tells the model why its command failed, if the `output` looks as if a precaution was the cause. */
export function explainPrecautions(output: string, precautions: Precautions | undefined, { cwd }: Policy): string {
  if (!precautions || !MET_A_MOUNT.test(output)) return "";
  const { readOnly, stores, freezesGit } = precautions;
  const names = readOnly.map((path) => relative(cwd, path) || relative(dirname(cwd), path));
  const causes = [
    names.length > 0 && `cannot change ${firstNames(names, NAMES_SHOWN)}, which undo could not restore`,
    stores.length > 0 ? "cannot use git's history, which holds hidden files" : freezesGit && "cannot change .git",
  ].filter(Boolean);
  if (causes.length === 0) return "";
  return `\n[In the sandbox, a line with a program that no Bash rule allows ${causes.join(", and ")}. Give git and plain file commands a call of their own.]`;
}
