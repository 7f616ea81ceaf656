import { oneLine } from "../base/text.js";
import type { Access, Policy, Verdict } from "../policy/access.js";
import { judge } from "../policy/judge.js";
import { isSandboxed } from "../policy/sandbox.js";
import { shellEffects } from "../policy/shell/effects.js";
import { describeBadInput } from "../tools/schema.js";
import type { Tool } from "../tools/tool.js";
import type { Agent } from "./agent.js";
import { askAbout } from "./approval.js";
import { inputForHooks, runHooks } from "./hooks.js";
import type { Host } from "./host.js";

export const SUMMARY_LENGTH = 120;
const NO_WAY_ROUND = "Use an allowed way if one is named here. Otherwise go on without it, and say so in your report.";
const NO_OTHER_WAY = "Do not try it another way. Go on without it, and say so in your report.";

/** A call may not run. The message is for the model. */
export class Denied extends Error {
  readonly denial: { reason: string; flag: string | null; byUser: boolean };

  constructor(reason: string, flag: string | null, advice = NO_WAY_ROUND, byUser = false) {
    super(`Permission denied. ${reason} ${advice}`.trim());
    this.denial = { reason, flag, byUser };
  }
}

export interface Request {
  tool: Tool<unknown, Host>;
  input: unknown;
  /** Names a question about it, so that a resume finds the answer. */
  key: string;
  toolUseId: string;
  /** What it would touch, if that is not what its input says. */
  access?: Access;
}

/** Puts a call to the hooks, the rules and, if need be, a person. Gives the input to run it with, or throws `Denied`. */
export async function authorize(agent: Agent, request: Request): Promise<{ input: unknown; context: string[] }> {
  const { policy, host } = agent;
  const { tool, key, toolUseId } = request;
  let { input } = request;
  const hooks = await runHooks(agent, {
    hook_event_name: "PreToolUse",
    tool_name: tool.name,
    tool_input: inputForHooks(input, policy.cwd),
    tool_use_id: toolUseId,
  });
  if (hooks?.blocked !== undefined) throw new Denied(`A hook blocked the call: ${hooks.blocked}`, null, "");
  if (hooks?.updatedInput !== undefined) {
    const parsed = tool.input.safeParse(hooks.updatedInput);
    if (!parsed.success)
      throw new Denied(`A hook changed the input. ${describeBadInput(tool.name, parsed.error)}`, null);
    input = parsed.data;
  }

  const access = request.access ?? tool.access(input, policy.cwd);
  const verdictUnder = (rules: Policy): Promise<Verdict> => judge(tool.name, access, rules, input, hooks?.decision);
  const verdict = await verdictUnder(policy);
  const mayBeCheck = verdict.allowed && access.kind === "shell" && agent.assignment.isolated && policy.checks?.length;
  if (mayBeCheck && !(await verdictUnder({ ...policy, checks: [] })).allowed) {
    const { writes } = await shellEffects(access.command, policy.cwd, isSandboxed(policy));
    const objection = await host.objectionToCheck({ written: agent.transcript.state.written, writes });
    if (objection) throw new Denied(objection, null, "");
  }
  if (!verdict.allowed) {
    const reason = (hooks?.decision === "ask" && verdict.question && hooks.reason) || verdict.reason;
    const summary = oneLine(tool.summarize(input), SUMMARY_LENGTH);
    const answer =
      verdict.question &&
      (await askAbout(agent, tool, {
        key,
        tool: tool.name,
        input,
        summary,
        reason,
        grants: verdict.question.grants,
      }));
    if (typeof answer === "object") {
      const { deniedBecause: words } = answer;
      const said = words ? `The user said no: ${words}` : "The user said no.";
      throw new Denied(said, verdict.flag, words ? "" : NO_OTHER_WAY, true);
    }
    const advice = ["Nobody can approve it in this run.", verdict.instead, NO_WAY_ROUND].filter(Boolean).join(" ");
    if (answer !== "allowed") throw new Denied(reason, verdict.flag, advice);
  }
  return { input, context: hooks?.context ?? [] };
}
