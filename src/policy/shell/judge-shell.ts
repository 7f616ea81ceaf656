import type { Policy, Refusal, Verdict } from "../access.js";
import { EDIT_GRANT } from "../files.js";
import { commandRuleText } from "../rule-syntax.js";
import { isGranted, rulesFor } from "../rules.js";
import { ALLOWED, allowFlag, ask } from "../verdict.js";
import { allowedInstead } from "./advice.js";
import { Checks } from "./checks.js";
import { allowsLine, allowsPart } from "./command-rules.js";
import type { ShellEffects } from "./effects.js";
import { lineGrants, partRule } from "./grants.js";
import { judgeFiles } from "./judge-files.js";
import { judgeSandboxed } from "./judge-sandboxed.js";
import { isDisposable, tooMuchToSave } from "./losses.js";
import { Screen } from "./screen.js";
import type { Part } from "./part.js";
import { headOf, sharedRules } from "./widen.js";

/** A longer rule is of no use in a summary. */
const MAX_FLAG_LENGTH = 200;

/** What a line may do once deny and ask rules have had their say. Each part needs a rule, or is judged by its files. */
export async function judgeShell(effects: ShellEffects, policy: Policy): Promise<Verdict> {
  const own = await judgeLine(effects, policy);
  const exposure = await new Screen(effects, policy).refusal();
  if (exposure && !exposure.question) return exposure;
  const verdict = exposure && own.allowed ? ask(exposure.reason, allowFlag("Read"), []) : own;
  return verdict.allowed || (policy.sandbox && !policy.sandboxAsks)
    ? verdict
    : { ...verdict, instead: allowedInstead(policy) };
}

async function judgeLine(effects: ShellEffects, policy: Policy): Promise<Verdict> {
  const rules = rulesFor(policy.allow, "Bash");
  if (isGranted("Bash", policy) || allowsLine(rules, effects.line)) return ALLOWED;
  if (policy.checks?.some((check) => check.trim() === effects.line.trim())) return ALLOWED;
  const unruled = effects.parts.filter((part) => !allowsPart(rules, part));
  if (policy.sandbox && !policy.sandboxAsks) {
    const refusal = await judgeSandboxed([effects.frame, ...unruled], effects, policy);
    return refusal?.flag === null ? askForLine(refusal.reason, effects) : (refusal ?? ALLOWED);
  }
  const [doubt] = effects.frame.doubts;
  if (doubt) return askForLine(doubtReason(doubt), effects);

  const refusals: Refusal[] = [];
  let checks: Checks | undefined;
  for (const part of unruled) {
    const own = judgePart(part, effects, policy);
    if (own.length === 0) continue;
    checks ??= await Checks.of(policy);
    const match = checks.match(part);
    if (match !== true)
      refusals.push(...own.map((refusal) => (match ? { ...refusal, reason: doubtReason(match) } : refusal)));
  }
  refusals.push(...judgeFiles(effects.frame, policy));
  const [first] = refusals;
  if (!first) {
    const loss = [effects.frame, ...unruled].some(({ writes }) => writes.length > 0) && tooMuchToSave(effects, policy);
    return loss ? askForLine(doubtReason(loss), effects) : ALLOWED;
  }

  const flags = new Set(refusals.map(({ flag }) => flag));
  const grants = refusals.map(({ question }) => question?.grants ?? []);
  const flag = flags.has(null) ? lineFlag(effects.line) : joined(flags);
  return ask(first.reason, flag, grants.some((each) => each.length === 0) ? [] : [...new Set(grants.flat())]);
}

function judgePart(part: Part, effects: ShellEffects, policy: Policy): Refusal[] {
  const rewinds = !isDisposable(policy) && part.runs.some(({ usage }) => usage?.rewinds);
  const doubt = part.doubts[0] ?? (rewinds && "it would take away the user's own uncommitted work too");
  const refusals = doubt ? [ask(doubtReason(doubt), null, [])] : judgeFiles(part, policy);
  if (refusals.length === 0) return refusals;
  const rule = partRule(part, policy);
  // After `cd`, the same words name other files.
  const moves = effects.parts.some(({ invocation }) => invocation.name === "cd");
  const ownGrants = rule && (!moves || rule.endsWith(" *)")) ? [rule] : lineGrants(effects);

  return refusals.map(({ reason, flag, question }) => {
    const fileGrants = question?.grants ?? [];
    if (flag === null) return ask(reason, rule ? allowFlag(rule) : wideFlag(part), ownGrants);
    if (part.writes.length === 0 || fileGrants.length === 0) return ask(reason, flag, fileGrants);
    // Removing or replacing files is more than editing them.
    const more = fileGrants.filter((grant) => grant !== EDIT_GRANT);
    const destroys = !/^(mkdir|touch|sed|perl|tee)$/.test(part.invocation.name);
    return ask(reason, flag, destroys ? ownGrants.flatMap((grant) => [grant, ...more]) : fileGrants);
  });
}

/** For a part whose words are not all known, as in a loop. */
function wideFlag({ invocation }: Part): string | null {
  const head = headOf(invocation.text);
  return head ? allowFlag(`Bash(${head} *)`) : null;
}

function askForLine(reason: string, effects: ShellEffects): Refusal {
  return ask(reason, lineFlag(effects.line), lineGrants(effects));
}

function doubtReason(doubt: string): string {
  return `This command needs approval, because ${doubt}.`;
}

/** Flags for folders and modes are kept whole, however long. */
function joined(flags: ReadonlySet<string | null>): string {
  // A loop has a part for each of its rounds.
  const ruleIn = (flag: string | null): string => /^--allow '(Bash\([^']*\))'$/.exec(flag ?? "")?.[1] ?? "";
  const shared = sharedRules([...flags].map(ruleIn).filter(Boolean));
  const fewest = [...flags].map((flag) => (ruleIn(flag) ? allowFlag(shared.get(ruleIn(flag)) ?? "") : flag));
  const text = [...new Set(fewest)].join(" ");
  return text.includes("Bash(") ? shortened(text) : text;
}

function lineFlag(line: string): string {
  return shortened(allowFlag(commandRuleText(line)));
}

function shortened(flag: string): string {
  return flag.length > MAX_FLAG_LENGTH || /\p{Cc}/u.test(flag) ? allowFlag("Bash") : flag;
}
