import { attempt } from "../../base/errors.js";
import type { Policy } from "../access.js";
import { isOrdinaryPath } from "../files.js";
import { locate } from "../paths.js";
import { commandRuleText } from "../rule-syntax.js";
import type { ShellEffects } from "./effects.js";
import { isKnown, looseWords, UNKNOWN } from "./loose-words.js";
import type { Part } from "./part.js";

/** Everyday commands that do the same kind of thing whichever files of the project they are given. */
const ROUTINE = new RegExp(
  `^(${[
    String.raw`(npm|pnpm|yarn|bun) (test|run \w[\w:.-]*)`,
    "(npx )?(biome (check|format|lint)|eslint|jest|mocha|oxlint|prettier|tsc|vitest)",
    "(python3? -m |uv run )?(black|flake8|mypy|pytest|ruff (check|format))",
    "cargo (build|check|clippy|fmt|test)",
    "go (build|fmt|test|vet)",
    "git (add|commit)",
  ].join("|")})(?= |$)`,
);

/** Options by which such a command can be made to run another, or code from the line itself. */
const RUNS_OTHER_CODE =
  /^--?(\w+-)*(call|config|eval|exec|toolexec|vettool|import|loader|options|require|shell|ldflags)\b|^-[cp]$|^data:/;

/** The rule for a part: with any arguments if it is routine, and otherwise with exactly these. Nothing if none fits. */
export function partRule({ invocation }: Part, policy: Policy): string | undefined {
  const { text, args, xargsWords } = invocation;
  const words = args.flatMap(looseWords);
  if (xargsWords || words.some((word) => word.includes(UNKNOWN))) return undefined;
  const routine = ROUTINE.exec(text)?.[0];
  const isPlain = (word: string): boolean => isKnown(word) && !RUNS_OTHER_CODE.test(word) && isInProject(word, policy);
  return routine && words.every(isPlain) ? `Bash(${routine} *)` : commandRuleText(text);
}

function isInProject(word: string, policy: Policy): boolean {
  const value = word.replace(/^-(-[\w-]+=|\w)/, "");
  // Too long for a path, as a commit's message may be.
  return attempt(() => !value.startsWith("~") && isOrdinaryPath(locate(policy.cwd, value), policy)) ?? true;
}

/** The line as its own grant, unless the same text could do something else next time. */
export function lineGrants({ line, scan }: ShellEffects): string[] {
  const words = [...scan.sightings.values()].flatMap(({ commands, inputs, outputs }) =>
    [...commands, inputs, outputs].flat(),
  );
  return scan.blindSpot || scan.evaluates || words.some((word) => word.includes(UNKNOWN))
    ? []
    : [commandRuleText(line)];
}
