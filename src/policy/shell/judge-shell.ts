import { readdirSync } from "node:fs";
import type { Policy, Verdict } from "../access.js";
import { judgeRead, judgeWrite } from "../files.js";
import { isFolder } from "../paths.js";
import { isDenied, isGranted } from "../rules.js";
import { isSecretPath } from "../secrets.js";
import { ALLOWED, refuse } from "../verdict.js";
import type { ShellEffects } from "./effects.js";
import type { Read } from "./usage.js";

const MAX_TREE_ENTRIES = 5000;
const USE_TOOLS = "to look at files, use the Grep, Glob or Read tool";

/** What a command line may do when no rule names the shell: every file that it uses is judged on its own. */
export function judgeShell(effects: ShellEffects, policy: Policy, grantFlag: string): Verdict {
  const [doubt] = effects.doubts;
  if (doubt) return refuse(`This command needs approval, because ${doubt}; ${USE_TOOLS}.`, grantFlag);

  const refusals = [
    ...effects.reads.map((read) => judgeShellRead(read, policy, grantFlag)),
    ...effects.writes.map((path) =>
      isDenied("Edit", policy) ? refuse("Edits are denied by a rule.", grantFlag) : judgeWrite(path, policy, grantFlag),
    ),
  ].filter((verdict) => !verdict.allowed);
  const [first] = refusals;
  if (!first) return ALLOWED;
  return refusals.every(({ flag }) => flag === first.flag) ? first : refuse(first.reason, grantFlag);
}

function judgeShellRead({ path, reach }: Read, policy: Policy, grantFlag: string): Verdict {
  if (isDenied("Read", policy)) return refuse("Reading files is denied by a rule.", grantFlag);
  if (isGranted("Read", policy)) return ALLOWED;
  const verdict = judgeRead(path, policy, grantFlag);
  if (!verdict.allowed || reach === "path") return verdict;
  if (reach === "tree" && holdsOnlyPlainFiles(path, policy)) return ALLOWED;
  return refuse(`A command that reads whole folders could reach files of secrets; ${USE_TOOLS}.`, grantFlag);
}

/** False too if the tree is too large to look through. */
function holdsOnlyPlainFiles(root: string, policy: Policy): boolean {
  const folders = isFolder(root) ? [root] : [];
  let entryCount = 0;
  for (const folder of folders) {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = `${folder}/${entry.name}`;
      if (++entryCount > MAX_TREE_ENTRIES || isSecretPath(path)) return false;
      if (entry.isSymbolicLink() && !judgeRead(path, policy, "").allowed) return false;
      if (entry.isDirectory() && entry.name !== ".git") folders.push(path);
    }
  }
  return true;
}
