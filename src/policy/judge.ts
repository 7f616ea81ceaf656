import { messageOf, UsageError } from "../base/errors.js";
import type { Access, Call, Ceiling, Guard, Policy, Refusal, Verdict } from "./access.js";
import { refuseOutsideCopy } from "./copy.js";
import { judgeFetch } from "./fetch.js";
import { judgeRead, judgeWrite } from "./files.js";
import { findGuard } from "./guards.js";
import { pathSpecifier } from "./path-rules.js";
import { realPath } from "./paths.js";
import { findPlainRule, isDenied, isGranted, parseRules } from "./rules.js";
import { isSandboxed } from "./sandbox.js";
import { refuseOutOfScope } from "./scopes.js";
import { isScratch } from "./scratch.js";
import { type ShellEffects, shellEffects } from "./shell/effects.js";
import { lineGrants } from "./shell/grants.js";
import { judgeShell } from "./shell/judge-shell.js";
import { refuseLineOutsideCopy } from "./shell/named-files.js";
import { ALLOWED, allowFlag, ask, refuse } from "./verdict.js";

export { isDenied };

/** Whether a call may run unasked. Deny beats ask beats allow, and nothing lets a read-only agent make a change. */
export async function judge(
  toolName: string,
  access: Access,
  policy: Policy,
  input?: unknown,
  hookDecision?: "allow" | "ask",
): Promise<Verdict> {
  if (isDenied(toolName, policy)) return refuse(`${toolName} is denied by a rule.`, null);
  try {
    const call = { toolName, access, input };
    const verdict = await judgeCall(call, policy, hookDecision);
    const tooHigh =
      policy.ceiling && (verdict.allowed || verdict.question) && (await judgeByCeiling(call, policy.ceiling));
    if (tooHigh) return tooHigh;
    return verdict.allowed || policy.mode !== "dontAsk" ? verdict : { ...verdict, question: undefined };
  } catch (error) {
    return refuse(`The call could not be checked (${messageOf(error)}).`, null);
  }
}

/** Nobody at a worker can be asked, and no flag of a run would help. */
export async function judgeByCeiling(call: Call, ceiling: Ceiling): Promise<Refusal | undefined> {
  const { toolName, access, input } = call;
  const { policy, commands, workerName, withheld } = ceiling;
  const worker = workerName ? `Worker ${workerName}` : "The worker";
  if ((access.kind === "read" || access.kind === "write") && withheld?.includes(realPath(access.path)))
    return refuse(
      `${access.path} may hold secrets, so no worker has it or can change it. Leave it to the parent or the user.`,
      null,
    );
  if (access.kind === "shell" && commands === "none")
    return refuse(`${worker} runs no shell command unless it is started with --sandbox or --allow 'Bash(…)'.`, null);
  // These touch nothing of the worker's, but for a private address, which a hook cannot allow either.
  const isForRunToSay = access.kind === "fetch" || access.kind === "custom";
  const verdict = await judge(toolName, access, policy, input, isForRunToSay ? "allow" : undefined);
  return verdict.allowed ? undefined : refuse(`${worker}'s own rules do not allow it: ${verdict.reason}`, null);
}

/** Whether a deny rule with this text would stop the call. Throws if the text cannot be understood. */
export async function matchesRule(
  ruleText: string,
  toolName: string,
  access: Access,
  input: unknown,
  policy: Policy,
): Promise<boolean> {
  const source = { text: ruleText, anchor: policy.cwd, origin: "A hook's condition" };
  const { rules } = parseRules([source], "deny", [toolName, "Read", "Edit", "Write"]);
  if (!ruleText.trim()) throw new UsageError(`${source.origin} is empty.`);
  const effects =
    access.kind === "shell" ? await shellEffects(access.command, policy.cwd, isSandboxed(policy)) : undefined;
  return findGuard(rules, { toolName, access, input }, policy, effects) !== undefined;
}

async function judgeCall(call: Call, policy: Policy, hookDecision: "allow" | "ask" | undefined): Promise<Verdict> {
  const { access } = call;
  const effects =
    access.kind === "shell" ? await shellEffects(access.command, policy.cwd, isSandboxed(policy)) : undefined;
  const denial = policy.deny.length > 0 && findGuard(policy.deny, call, policy, effects);
  if (denial) return refuse(guardReason(denial, "is denied by"), null);
  const stray = refuseOutOfScope(call, effects, policy) ?? (policy.copy && refuseStray(access, effects, policy));
  if (stray) return stray;

  const ordinary = effects ? await judgeShell(effects, policy) : judgeAccess(call, policy);
  if ((policy.readOnly || policy.mode === "plan") && mayChange(access, effects, policy)) {
    return refuseChange(ordinary, policy, effects?.doubts[0]);
  }
  if (!ordinary.allowed && !ordinary.question) return ordinary;

  const guard = policy.ask.length > 0 && findGuard(policy.ask, call, policy, effects);
  if (hookDecision === "ask") return ask("A hook asks for approval of this call.", null, []);
  if (guard) {
    const grants = exactGrants(call, effects, policy).map((text) => `${text} despite the ask rule ${guard.rule.text}`);
    return ask(guardReason(guard, "needs approval under"), null, grants);
  }
  return hookDecision === "allow" && !(access.kind === "fetch" && access.isPrivate) ? ALLOWED : ordinary;
}

/** The verdict of the allow rules, the mode and the defaults on a call that is not a shell line. */
function judgeAccess(call: Call, policy: Policy): Verdict {
  const { toolName, access } = call;
  if (access.kind === "fetch") return judgeFetch(call, access, policy);
  if (isGranted(toolName, policy)) return ALLOWED;
  if (access.kind === "read") return judgeRead(access.path, policy);
  if (access.kind === "write") return judgeWrite(access.path, policy);
  if (access.kind !== "custom" || !access.asks || findPlainRule(policy.allow, call)) return ALLOWED;
  return ask(`${toolName} needs approval.`, allowFlag(toolName), [toolName]);
}

function refuseStray(access: Access, effects: ShellEffects | undefined, policy: Policy): Refusal | undefined {
  if (effects) return refuseLineOutsideCopy(effects, policy);
  const usesFile = access.kind === "read" || access.kind === "write";
  return usesFile ? refuseOutsideCopy(access.path, access.kind, policy) : undefined;
}

function guardReason({ rule, subject, doubt }: Guard, verb: string): string {
  return doubt
    ? `${subject} might fall under the rule ${rule.text}, as ${doubt}.`
    : `${subject} ${verb} the rule ${rule.text}.`;
}

/** Texts that stand for this call and hardly any other. */
function exactGrants({ toolName, access }: Call, effects: ShellEffects | undefined, policy: Policy): string[] {
  if (effects) return lineGrants(effects);
  switch (access.kind) {
    case "read":
    case "write":
      return [`${access.kind === "read" ? "Read" : "Edit"}(${pathSpecifier(realPath(access.path), policy)})`];
    case "fetch":
      return [`WebFetch(domain:${new URL(access.url).host})${access.isPrivate ? " at a private address" : ""}`];
    case "agent":
      return [`Agent(${access.type.toLowerCase()})`];
    default:
      return [toolName];
  }
}

function mayChange(access: Access, effects: ShellEffects | undefined, policy: Policy): boolean {
  if (effects) return effects.doubts.length > 0 || !effects.writes.every((path) => isScratch(path, policy));
  return access.kind === "write" ? !isScratch(access.path, policy) : access.kind === "custom" && !access.readOnly;
}

/** Overrules the verdict on a call that may change something, for an agent that may change nothing. */
function refuseChange(verdict: Verdict, policy: Policy, doubt: string | undefined): Refusal {
  const detail = doubt ? `, and this command is not plainly read-only: ${doubt}` : "";
  if (policy.readOnly) return refuse(`This agent may change nothing${detail}.`, null);
  const reason = `Nothing may be changed in plan mode${detail}.`;
  const otherFlag = verdict.allowed ? "" : verdict.flag;
  if (otherFlag === null || otherFlag.includes("--permission-mode")) return refuse(reason, otherFlag);
  return refuse(reason, `--permission-mode default ${otherFlag}`.trimEnd());
}
