import type { Policy, Refusal, Verdict } from "../access.js";
import { EDIT_GRANT, judgeRead, judgeWrite } from "../files.js";
import { realPath } from "../paths.js";
import { commandRuleText } from "../rule-syntax.js";
import { isGranted, rulesFor } from "../rules.js";
import { isSecretPath } from "../secrets.js";
import { ALLOWED, allowFlag, ask } from "../verdict.js";
import { allowsLine, allowsPart } from "./command-rules.js";
import type { ShellEffects } from "./effects.js";
import { lineGrants, partRule } from "./grants.js";
import type { Footprint, Part } from "./line-walker.js";
import { findInTree, TOO_LARGE } from "./tree.js";
import type { Read } from "./usage.js";

const USE_TOOLS = "to look at files, use the Grep, Glob or Read tool";
/** A longer rule is of no use in a summary. */
const MAX_FLAG_LENGTH = 200;

/** What a line may do once deny and ask rules have had their say. Each part needs a rule, or is judged by its files. */
export async function judgeShell(effects: ShellEffects, policy: Policy): Promise<Verdict> {
  const rules = rulesFor(policy.allow, "Bash");
  if (policy.sandbox || isGranted("Bash", policy) || allowsLine(rules, effects.line)) return ALLOWED;
  if (policy.checks?.some((check) => check.trim() === effects.line.trim())) return ALLOWED;
  const [doubt] = effects.frame.doubts;
  if (doubt) return askForLine(doubtReason(doubt), effects);

  const refusals: Refusal[] = [];
  for (const part of effects.parts) {
    if (!allowsPart(rules, part)) refusals.push(...(await judgePart(part, effects, policy)));
  }
  refusals.push(...(await judgeFiles(effects.frame, policy)));
  const [first] = refusals;
  if (!first) return ALLOWED;

  const flags = new Set(refusals.map(({ flag }) => flag));
  const grants = refusals.map(({ question }) => question?.grants ?? []);
  const flag = flags.has(null) ? lineFlag(effects.line) : joined(flags);
  return ask(first.reason, flag, grants.some((each) => each.length === 0) ? [] : [...new Set(grants.flat())]);
}

async function judgePart(part: Part, effects: ShellEffects, policy: Policy): Promise<Refusal[]> {
  const [doubt] = part.doubts;
  const refusals = doubt ? [ask(doubtReason(doubt), null, [])] : await judgeFiles(part, policy);
  if (refusals.length === 0) return refusals;
  const rule = partRule(part, policy);
  // After `cd`, the same words name other files.
  const moves = effects.parts.some(({ invocation }) => invocation.name === "cd");
  const ownGrants = rule && (!moves || rule.endsWith(" *)")) ? [rule] : lineGrants(effects);

  return refusals.map(({ reason, flag, question }) => {
    const fileGrants = question?.grants ?? [];
    if (flag === null) return ask(reason, rule ? allowFlag(rule) : null, ownGrants);
    if (part.writes.length === 0 || fileGrants.length === 0) return ask(reason, flag, fileGrants);
    // Removing or replacing files is more than editing them.
    const more = fileGrants.filter((grant) => grant !== EDIT_GRANT);
    const destroys = /^(rm|mv|cp)$/.test(part.invocation.name);
    return ask(reason, flag, destroys ? ownGrants.flatMap((grant) => [grant, ...more]) : fileGrants);
  });
}

async function judgeFiles({ reads, writes }: Footprint, policy: Policy): Promise<Refusal[]> {
  const verdicts = writes.map((path) => judgeWrite(path, policy));
  for (const read of reads) verdicts.push(await judgeShellRead(read, policy));
  return verdicts.filter((verdict) => !verdict.allowed);
}

async function judgeShellRead(read: Read, policy: Policy): Promise<Verdict> {
  const verdict = judgeRead(read.path, policy);
  // `xargs` would split such a name, and could take a piece of it for an option or another path.
  const rootLength = read.reach === "listed" ? realPath(read.path).length : Number.POSITIVE_INFINITY;
  const splits = (path: string): boolean => /[\s'"\\]/.test(path.slice(rootLength));
  if (read.reach !== "listed" && isGranted("Read", policy)) return verdict;

  const found = await findInTree(read, (path, isLink) => {
    const isBarred = (isLink || isSecretPath(path)) && !judgeRead(path, policy).allowed;
    return isBarred || splits(path) ? path : undefined;
  });
  if (found === undefined) return verdict;
  const detail = found === TOO_LARGE ? "too many files to check for secrets" : `${found}, which needs approval`;
  return ask(`This command reads whole folders, and would reach ${detail}; ${USE_TOOLS}.`, null, []);
}

function askForLine(reason: string, effects: ShellEffects): Refusal {
  return ask(reason, lineFlag(effects.line), lineGrants(effects));
}

function doubtReason(doubt: string): string {
  return `This command needs approval, because ${doubt}; ${USE_TOOLS}.`;
}

/** Flags for folders and modes are kept whole, however long. */
function joined(flags: ReadonlySet<string | null>): string {
  const text = [...flags].join(" ");
  return text.includes("Bash(") ? shortened(text) : text;
}

function lineFlag(line: string): string {
  return shortened(allowFlag(commandRuleText(line)));
}

function shortened(flag: string): string {
  return flag.length > MAX_FLAG_LENGTH || /\p{Cc}/u.test(flag) ? allowFlag("Bash") : flag;
}
