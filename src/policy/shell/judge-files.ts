import { relative } from "node:path";
import type { Policy, Refusal, Verdict } from "../access.js";
import { hiddenValuesOf, isBarredSecret, isGuardedName, judgeRead, judgeWrite } from "../files.js";
import { realPath } from "../paths.js";
import { isGranted } from "../rules.js";
import { ask } from "../verdict.js";
import { printsWholeLines } from "./invocation.js";
import type { Footprint } from "./ledger.js";
import { canLeaveOut, type Part } from "./part.js";
import { findInTree, INSTALLED, TOO_LARGE } from "./tree.js";
import type { Read } from "./usage.js";

/** These show nothing of what a file holds. */
const SHOWS_NO_CONTENT = /^(\[|du|echo|file|ls|readlink|realpath|stat|test|tree|wc)$/;

/** Why the files that a piece of a line uses need approval. */
export function judgeFiles(piece: Footprint | Part, policy: Policy): Refusal[] {
  const { reads, writes } = piece;
  const part = "invocation" in piece ? piece : undefined;
  const named = new Map(reads.flatMap((read) => (read.reach === "path" ? [[read.path, read]] : [])));
  const verdicts = [
    ...[...new Set(writes)].map((path) => judgeShellWrite(path, policy)),
    ...[...named.values(), ...reads.filter(({ reach }) => reach !== "path")].map((read) =>
      judgeShellRead(read, part, policy),
    ),
  ];
  return verdicts.filter((verdict) => !verdict.allowed);
}

/** A folder is judged by what it holds, but for what package managers have put there. */
export function judgeShellWrite(path: string, policy: Policy): Verdict {
  const verdict = judgeWrite(path, policy);
  if (
    !verdict.allowed ||
    isGranted("Edit", policy) ||
    relative(policy.cwd, path)
      .split("/")
      .some((name) => INSTALLED.includes(name))
  )
    return verdict;
  const found = findInTree({ path, reach: "tree", skipped: INSTALLED }, (inner, isLink) => {
    if (!isLink && hiddenValuesOf(inner, policy).length > 0)
      return ask(`${inner} holds secrets, so moving or removing it needs approval.`, null, []);
    const own = !isLink && isGuardedName(inner) ? judgeWrite(inner, policy) : verdict;
    return own.allowed ? undefined : own;
  });
  return found === TOO_LARGE ? ask(`${path} holds too many files to check.`, null, []) : (found ?? verdict);
}

function judgeShellRead(read: Read, part: Part | undefined, policy: Policy): Verdict {
  const verdict = judgeRead(read.path, policy);
  if (isGranted("Read", policy)) return verdict;
  if (verdict.allowed && hiddenValuesOf(realPath(read.path), policy).length > 0 && !(part && keepsSecretsWhole(part))) {
    return ask(
      `${read.path} holds secrets, which this command could give away; Read and cat show it with those masked.`,
      null,
      [],
    );
  }
  const isScreened = part !== undefined && canLeaveOut(part);
  const found = findInTree(read, (path, isLink) => {
    const holdsSecrets = (): boolean => isBarredSecret(path, policy) || hiddenValuesOf(path, policy).length > 0;
    const isBarred = isLink
      ? read.followsLinks && (!judgeRead(path, policy).allowed || hiddenValuesOf(realPath(path), policy).length > 0)
      : !isScreened && holdsSecrets();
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

/** A secret can be masked only if it is printed as it is. A search would give it away, guess by guess. */
function keepsSecretsWhole({ invocation, runs }: Part): boolean {
  return SHOWS_NO_CONTENT.test(invocation.name) || runs.every(({ isShown }) => isShown && printsWholeLines(invocation));
}
