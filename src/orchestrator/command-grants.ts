import type { Question } from "../loop/host.js";
import type { Policy } from "../policy/access.js";
import { judge } from "../policy/judge.js";
import { parseRules } from "../policy/rules.js";
import { BUILTIN_TOOLS } from "../tools/builtin.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { Plan } from "./setup/plan.js";
import { type Session, toolNamesWith } from "./setup/session.js";

/** The `allowed-tools` of the command that the user last ran. */
export function commandRules({ plan }: Session, root: AgentNode): string[] {
  return plan.files.skills
    .filter(({ name, needsTrust }) => root.skills?.get(name) && (!needsTrust.toAllow || plan.files.trustsCommands))
    .flatMap(({ allow }) => allow);
}

/** Why some of the allow rules given with an answer have no effect. */
export function problemsOf(texts: readonly string[], { files, inCode, settings }: Plan): string[] {
  if (files.onlyManagedRules) return ["Managed settings allow only their own rules, so this answer is for one call."];
  const sources = texts.map((text) => ({ text, anchor: settings.cwd, origin: "In an answer" }));
  return parseRules(sources, "allow", toolNamesWith(inCode.tools)).unsupported;
}

/** Whether allow rules that came after the run's start answer a question. Deny and ask rules still come first. */
export async function isAllowedBy(
  texts: readonly string[],
  { plan, hostedTools }: Session,
  asker: AgentNode,
  policy: Policy,
  { key, tool, input, grants }: Question,
): Promise<boolean> {
  // A child on a worker that has no copy of its own could not bring its changes back.
  if (asker.parent && plan.queueUrl && !plan.isolates) return false;
  if (texts.length === 0 || plan.files.onlyManagedRules) return false;
  // No rule waives a hook's question, which has no grants. One that a call raised as it ran is not about its input alone.
  if (grants.length === 0 || key.split("/", 1)[0]?.includes("+")) return false;
  const sources = texts.map((text) => ({ text, anchor: policy.cwd, origin: "given" }));
  const { rules } = parseRules(sources, "allow", toolNamesWith(plan.inCode.tools));
  const { readOnly = false, asks = true } = hostedTools.get(tool) ?? {};
  const access = BUILTIN_TOOLS.get(tool)?.access(input, policy.cwd) ?? { kind: "custom", readOnly, asks };
  return (await judge(tool, access, { ...policy, allow: [...policy.allow, ...rules] }, input)).allowed;
}
