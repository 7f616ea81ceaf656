import { join } from "node:path";
import ignore from "ignore";
import type { Policy } from "../policy/access.js";
import { matchesPath } from "../policy/path-rules.js";
import { rulesFor } from "../policy/rules.js";
import { type BytePath, toText } from "./byte-paths.js";
import { staysOutOfCopies } from "./relocate.js";

/** Whether a file, by its path in a folder that workers mirror, must stay on this machine. */
export type Withholds = (path: BytePath) => boolean;

/** Files of secrets stay, and those that `policy` denies reading in `root`, unless a pattern of `--queue-send` names them. */
export function withholding(policy: Policy, root: string, sent: readonly string[]): Withholds {
  const denials = rulesFor(policy.deny, "Read").filter(({ scope }) => scope.kind === "path");
  const named = ignore({ allowRelativePaths: true }).add([...sent]);
  const isDenied = (path: string): boolean => denials.some((rule) => matchesPath(rule, join(root, path), policy));
  return (path) => (staysOutOfCopies(path) || isDenied(toText(path))) && !named.ignores(toText(path));
}
