import type { Question } from "../loop/host.js";
import type { Policy } from "../policy/access.js";
import { judge } from "../policy/judge.js";
import { parseRules } from "../policy/rules.js";
import { BUILTIN_TOOLS } from "../tools/builtin.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { type Session, toolNamesWith } from "./setup/session.js";

/** Whether the `allowed-tools` of the command that the user last ran answer a question. Deny and ask rules still come first. */
export async function isAllowedByCommand(
  { plan, hostedTools }: Session,
  root: AgentNode,
  asker: AgentNode,
  policy: Policy,
  { key, tool, input, grants }: Question,
): Promise<boolean> {
  // A child on a worker that has no copy of its own could not bring its changes back.
  if (asker !== root && plan.queueUrl && !plan.isolates) return false;
  const skills = plan.files.skills.filter(
    ({ name, needsTrust }) => root.skills?.get(name) && (!needsTrust.toAllow || plan.files.trustsCommands),
  );
  // No rule waives a hook's question, which has no grants. One that a call raised as it ran is not about its input alone.
  if (skills.length === 0 || grants.length === 0 || key.split("/", 1)[0]?.includes("+")) return false;
  const sources = skills.flatMap(({ name, allow }) =>
    allow.map((text) => ({ text, anchor: policy.cwd, origin: name })),
  );
  const { rules } = parseRules(sources, "allow", toolNamesWith(plan.inCode.tools));
  const { readOnly = false, asks = true } = hostedTools.get(tool) ?? {};
  const access = BUILTIN_TOOLS.get(tool)?.access(input, policy.cwd) ?? { kind: "custom", readOnly, asks };
  return (await judge(tool, access, { ...policy, allow: [...policy.allow, ...rules] }, input)).allowed;
}
