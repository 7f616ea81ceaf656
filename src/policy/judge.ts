import { messageOf } from "../base/errors.js";
import type { Access, Policy, Verdict } from "./access.js";
import { judgeRead, judgeWrite } from "./files.js";
import { isDenied, isGranted } from "./rules.js";
import { shellEffects } from "./shell/effects.js";
import { judgeShell } from "./shell/judge-shell.js";
import { ALLOWED, refuse } from "./verdict.js";

export { isDenied };

/** Whether a call may run unasked. Deny beats allow beats mode, and nothing lets a read-only agent make a change. */
export async function judge(
  toolName: string,
  access: Access,
  policy: Policy,
  _input?: unknown,
  _hookDecision?: "allow" | "ask",
): Promise<Verdict> {
  if (isDenied(toolName, policy)) return refuse(`${toolName} is denied by a rule.`, null);
  try {
    return await judgeAccess(toolName, access, policy);
  } catch (error) {
    return refuse(`The call could not be checked (${messageOf(error)}).`, null);
  }
}

async function judgeAccess(toolName: string, access: Access, policy: Policy): Promise<Verdict> {
  const granted = isGranted(toolName, policy);
  const grantFlag = `--allow ${toolName}`;
  switch (access.kind) {
    case "none":
    case "agent":
    case "fetch":
      return ALLOWED;
    case "read":
      return granted ? ALLOWED : judgeRead(access.path, policy, grantFlag);
    case "write":
      return restrictChange(granted ? ALLOWED : judgeWrite(access.path, policy, grantFlag), policy);
    case "custom":
      return access.readOnly ? ALLOWED : restrictChange(ALLOWED, policy);
    case "shell": {
      if (granted && !policy.readOnly && policy.mode !== "plan") return ALLOWED;
      const effects = await shellEffects(access.command, policy.cwd);
      const verdict = granted ? ALLOWED : judgeShell(effects, policy, grantFlag);
      return effects.readOnly ? verdict : restrictChange(verdict, policy, effects.doubts[0]);
    }
  }
}

/** Overrules the verdict on a call that may change something, if the agent may change nothing. */
function restrictChange(verdict: Verdict, policy: Policy, doubt?: string): Verdict {
  const detail = doubt ? `, and this command is not plainly read-only: ${doubt}` : "";
  if (policy.readOnly) return refuse(`This agent may change nothing${detail}.`, null);
  if (policy.mode !== "plan") return verdict;

  const reason = `Nothing may be changed in plan mode${detail}.`;
  const otherFlag = verdict.allowed ? "" : verdict.flag;
  if (otherFlag === null || otherFlag.startsWith("--permission-mode")) return refuse(reason, otherFlag);
  return refuse(reason, `--permission-mode default ${otherFlag}`.trimEnd());
}

export async function matchesRule(
  ruleText: string,
  toolName: string,
  _access: Access,
  _input: unknown,
  _policy: Policy,
): Promise<boolean> {
  return ruleText.startsWith(toolName);
}
