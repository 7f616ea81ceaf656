import { formatClock, formatValue, plural } from "../../base/text.js";
import type { AgentResult, OpenedRun, OpenedWorkflow, WorkflowLogLine } from "../../index.js";
import { agentLabel } from "../../runs/names.js";
import { suggestion } from "../ending/suggestion.js";
import { toneOf } from "../terminal/format.js";
import type { Line } from "../terminal/text.js";
import { body, heading } from "./layout.js";

const LAST_LOG_LINES = 10;
const LOG_TONES = { log: undefined, phase: "bold", warning: "warn" } as const;

function section(title: string, facts: string, lines: Line[]): Line[] {
  return ["", heading(undefined, title, facts), ...lines];
}

function logLines({ at, kind, text }: WorkflowLogLine): Line[] {
  return body(`${formatClock(at)}  ${kind === "phase" ? "Phase: " : ""}${text}`, LOG_TONES[kind]);
}

/** With line numbers, which its errors name. */
function scriptLines({ script }: OpenedWorkflow): Line[] {
  if (!script) return section("Script", "a function given in code", []);
  const lines = script.source.trimEnd().split(/\r?\n/);
  const numbered = lines.map((line, at) => `${String(at + 1).padStart(String(lines.length).length)}  ${line}`);
  return section(
    "Script",
    script.file,
    numbered.flatMap((line) => body(` ${line}`)),
  );
}

function valueLines({ structured_output: value }: AgentResult): Line[] {
  return value === null ? [] : section("Value", "", body(formatValue(value)));
}

/** All that is known of one workflow. */
export function workflowLines(workflow: OpenedWorkflow, agent: AgentResult): Line[] {
  const { args, log, pass } = workflow;
  return [
    ...scriptLines(workflow),
    ...(args === undefined ? [] : section("Args", "", body(formatValue(args)))),
    ...section(
      "Log",
      [plural(log.length, "line"), ...(pass > 1 ? [`pass ${pass}`] : [])].join(", "),
      log.flatMap(logLines),
    ),
    ...valueLines(agent),
    ...(agent.error ? ["", ...body(agent.error, toneOf(agent.status))] : []),
  ];
}

/** For below a run's tree: the end of each workflow's log, and the value of the run's own. */
export function* workflowSummaries(run: OpenedRun): Iterable<Line> {
  // A workflow has no model.
  for (const agent of run.result.agents.filter(({ model }) => model === null)) {
    const workflow = run.workflow(agent.id);
    if (!workflow) continue;
    const { log, name } = workflow;
    const whose = agent.parent_id === null ? name : agentLabel(agent);
    const part = log.length > LAST_LOG_LINES ? `, the last ${LAST_LOG_LINES} of ${log.length} lines` : "";
    if (log.length > 0) yield* section("Log", whose + part, log.slice(-LAST_LOG_LINES).flatMap(logLines));
    if (agent.parent_id === null) yield* valueLines(agent);
    yield* ["", suggestion("Read its script and its whole log with", `show ${run.id} ${agent.number || "root"}`)];
  }
}
