import { structure } from "../tools/json-schema.js";
import { runPaths } from "../transcript/run-paths.js";
import type { Agent, Ending } from "./agent.js";
import { handIn } from "./hand-in.js";
import { runHooks } from "./hooks.js";
import { tell } from "./notices.js";
import { shortfallOf } from "./shortfall.js";

const MAX_HOOK_RETURNS = 8;
const MAX_SCHEMA_RETURNS = 3;
const WHOLE_REPORT = "Then end with your whole report again.";

async function stopHookObjection(agent: Agent, report: string): Promise<string | undefined> {
  const { id, name, parentId, type } = agent.assignment;
  const returns = agent.transcript.state.counters.sentBack.hook;
  const stop = { stop_hook_active: returns > 0, last_assistant_message: report };
  const child = {
    agent_id: id,
    agent_type: type,
    agent_transcript_path: runPaths.transcript(agent.setup.runDir, name),
  };
  const hooks = await runHooks(
    agent,
    parentId === null ? { hook_event_name: "Stop", ...stop } : { hook_event_name: "SubagentStop", ...stop, ...child },
  );
  return hooks?.stop === undefined ? hooks?.blocked : undefined;
}

/** A report must pass the stop hooks, its schema and the merge. Each may send it back a bounded number of times. */
export async function review(agent: Agent, report: string): Promise<Ending | undefined> {
  const { reply, counters } = agent.transcript.state;
  const { outputSchema } = agent.assignment;
  const objection = await stopHookObjection(agent, report);
  if (objection !== undefined) {
    if (counters.sentBack.hook >= MAX_HOOK_RETURNS) {
      return {
        status: "failed",
        cause: "hook_objection",
        error: `A stop hook still objects after ${MAX_HOOK_RETURNS} returns: ${objection}`,
        report,
      };
    }
    tell(agent, `A hook asks you to go on:\n${objection}\n${WHOLE_REPORT}`, { sentBackBy: "hook" });
    return undefined;
  }

  const shortfall = shortfallOf(agent, report);
  if (shortfall) return shortfall;

  const structured = outputSchema && (await structure(outputSchema, reply?.text || report));
  if (structured && "problem" in structured) {
    if (counters.sentBack.schema >= MAX_SCHEMA_RETURNS)
      return {
        status: "failed",
        cause: "schema_mismatch",
        error: `Its answer does not fit the JSON Schema: ${structured.problem}.`,
        report,
      };
    tell(agent, `Your answer does not fit the JSON Schema: ${structured.problem}. Answer again, with the JSON alone.`, {
      sentBackBy: "schema",
    });
    return undefined;
  }

  const mergeFailure = await handIn(agent, "end");
  if (mergeFailure) {
    if (mergeFailure.isFinal || counters.sentBack.merge + 1 >= agent.setup.mergeAttempts)
      return {
        status: "failed",
        cause: "not_merged",
        error: `Its work was not merged: ${mergeFailure.problem}.`,
        report,
      };
    tell(agent, `Your work was not merged: ${mergeFailure.problem}.\n${mergeFailure.advice}\n${WHOLE_REPORT}`, {
      sentBackBy: "merge",
    });
    return undefined;
  }
  if (!structured) return { status: "completed", cause: null, error: null, report };
  return {
    status: "completed",
    cause: null,
    error: null,
    report: JSON.stringify(structured.value),
    structuredOutput: structured.value,
  };
}
