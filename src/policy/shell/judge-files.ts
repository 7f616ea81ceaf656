import type { Policy, Refusal, Verdict } from "../access.js";
import { judgeRead, judgeWrite } from "../files.js";
import { isGranted } from "../rules.js";
import { isSecretPath } from "../secrets.js";
import { ask } from "../verdict.js";
import type { Footprint } from "./ledger.js";
import { findInTree, TOO_LARGE } from "./tree.js";
import type { Read } from "./usage.js";

/** Why the files that a piece of a line uses need approval. */
export function judgeFiles({ reads, writes }: Footprint, policy: Policy): Refusal[] {
  const named = new Map(reads.flatMap((read) => (read.reach === "path" ? [[read.path, read]] : [])));
  const verdicts = [
    ...[...new Set(writes)].map((path) => judgeWrite(path, policy)),
    ...[...named.values(), ...reads.filter(({ reach }) => reach !== "path")].map((read) =>
      judgeShellRead(read, policy),
    ),
  ];
  return verdicts.filter((verdict) => !verdict.allowed);
}

function judgeShellRead(read: Read, policy: Policy): Verdict {
  const verdict = judgeRead(read.path, policy);
  if (isGranted("Read", policy)) return verdict;
  const found = findInTree(read, (path, isLink) => {
    const isBarred = (isLink ? read.followsLinks : isSecretPath(path)) && !judgeRead(path, policy).allowed;
    return isBarred ? path : undefined;
  });
  if (found === undefined) return verdict;
  const detail = found === TOO_LARGE ? "too many files to check for secrets" : `${found}, which needs approval`;
  return ask(
    `This command reads whole folders, and would reach ${detail}; to search, use the Grep tool, rg or git grep.`,
    null,
    [],
  );
}
