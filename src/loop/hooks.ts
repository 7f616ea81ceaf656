import { resolve } from "node:path";
import { judge } from "../policy/judge.js";
import { capped, type HookOutcome, type ModelCheck } from "../policy/hooks/outcome.js";
import type { HookEventInput } from "../policy/hooks/protocol.js";
import type { Agent } from "./agent.js";
import { type Authorize, runModelCheck } from "./model-hooks.js";

/** Nothing, and at once, when the event has no hooks. */
export function runHooks(agent: Agent, input: HookEventInput): Promise<HookOutcome> | undefined {
  if (!agent.setup.hookEvents.has(input.hook_event_name)) return undefined;
  return agent.host.runHooks(input).then((outcome) => withModelChecks(agent, outcome, outcome.checks ?? []));
}

/** Hooks written for Claude Code expect a file's path to be absolute. */
export function inputForHooks(input: unknown, cwd: string): unknown {
  const path = (input as { file_path?: unknown } | null)?.file_path;
  return typeof path === "string" && !path.startsWith("~")
    ? { ...(input as object), file_path: resolve(cwd, path) }
    : input;
}

/** The run leaves `prompt` and `agent` hooks to the agent, whose transcript and budgets their requests belong to. */
async function withModelChecks(agent: Agent, outcome: HookOutcome, checks: ModelCheck[]): Promise<HookOutcome> {
  // One at a time, since nothing is gained by paying for another once one has blocked.
  for (const check of checks) {
    const verdict = await runModelCheck(agent, check, authorizerOf(agent));
    if ("ok" in verdict) continue;
    const isFailure = "failure" in verdict;
    const message = capped(
      isFailure
        ? `${check.name} failed: ${verdict.failure}`
        : verdict.objection || `${check.name} objected, and gave no reason.`,
    );
    if (!isFailure || check.onFailure === "block") return { ...outcome, decision: undefined, blocked: message };
    agent.emit({ type: "warning", message });
  }
  return outcome;
}

/** An `agent` hook may do what its agent may do unasked. It meets the other guards too, but for those of its own kind. */
function authorizerOf(agent: Agent): Authorize {
  const { policy, host, setup } = agent;
  return async (tool, given, toolUseId) => {
    const call = { tool_name: tool.name, tool_input: inputForHooks(given, policy.cwd), tool_use_id: toolUseId };
    const ofPrograms = setup.hookEvents.has("PreToolUse")
      ? await host.runHooks({ hook_event_name: "PreToolUse", ...call })
      : undefined;
    const prompts = ofPrograms?.checks?.filter(({ hasTools }) => !hasTools) ?? [];
    const hooks = ofPrograms && (await withModelChecks(agent, ofPrograms, prompts));
    if (hooks?.blocked !== undefined) throw new Error(`A hook blocked the call: ${hooks.blocked}`);
    const input = tool.input.parse(hooks?.updatedInput ?? given);
    // The run's check is allowed only once its scripts have been looked at, which is done for the agent's own calls.
    const verdict = await judge(
      tool.name,
      tool.access(input, policy.cwd),
      { ...policy, checks: [] },
      input,
      hooks?.decision,
    );
    if (!verdict.allowed) throw new Error(`Permission denied. ${verdict.reason}`);
    return input;
  };
}

/** What hooks have to say, marked so that the model does not take it for a tool's output or the user's words. */
export function fromHooks(words: readonly (string | undefined)[]): string[] {
  return words.flatMap((said) => (said?.trim() ? [`<hook>\n${said.trim()}\n</hook>`] : []));
}
