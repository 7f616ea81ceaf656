import type { Command } from "commander";
import { UsageError } from "../../base/errors.js";
import { type FollowOptions, followRun, followTranscript } from "../../runs/follow.js";
import type { EffectiveSettings } from "../../orchestrator/setup/inspect.js";
import { agentLabel, type StatusWord } from "../../runs/names.js";
import type { RunResult } from "../../runs/result.js";
import { type OpenedRun, openRun } from "../../runs/stored-runs.js";
import { totalsText } from "../../suite/formats/figures.js";
import type { SuiteResult } from "../../suite/result.js";
import type { AgentRecord } from "../../transcript/agent-records.js";
import { kindOf } from "../../transcript/kinds.js";
import { type OutputFormat, outputFormatOf } from "../command.js";
import { isHalted } from "../ending/summary.js";
import { reportFiles, writeReports } from "../reports.js";
import { printWarning, stdout } from "../terminal/output.js";
import { changeLine, endingLines, type Filter, type Outcomes, treeLines } from "./run-tree.js";
import { titleLines, toldLines, TranscriptPrinter, unreadLines } from "./transcript.js";
import { workflowLines, workflowSummaries } from "./workflow.js";

interface Showing {
  format: OutputFormat;
  /** Given if the run is to be followed. */
  following: FollowOptions | undefined;
}

/** The settings, where the ending needs them. A run can be shown even if its folder is gone, or they are broken by now. */
async function settingsFor(result: RunResult): Promise<EffectiveSettings | undefined> {
  if (!isHalted(result) && result.permission_denials.length === 0) return undefined;
  const { effectiveSettings } = await import("../../orchestrator/setup/inspect.js");
  return effectiveSettings({}, result.session_id).catch(() => undefined);
}

async function suiteOf({ id, result }: OpenedRun): Promise<SuiteResult | undefined> {
  return kindOf(result).hasAttempts ? (await import("../../suite/result.js")).openSuite(id) : undefined;
}

function outcomesOf(suite: SuiteResult | undefined): Outcomes {
  return new Map(suite?.cases.map(({ agent_id, outcome }) => [agent_id, outcome]));
}

async function showRun(run: OpenedRun, words: StatusWord[] | undefined, { format, following }: Showing): Promise<void> {
  const suite = await suiteOf(run);
  const outcomes = outcomesOf(suite);
  const wanted: Filter = ({ id, status }) =>
    words?.some((word) => word === status || word === outcomes.get(id)) ?? true;
  const filter = words && wanted;
  const updates = following ? followRun(run.id, following) : [{ result: run.result, changed: run.result.agents }];
  let last: RunResult | undefined;
  for await (const { result, changed } of updates) {
    if (format === "stream-json") await stdout.jsonLines(changed.filter(wanted));
    if (format === "text")
      await stdout.lines(last ? changed.filter(wanted).map(changeLine) : treeLines(run, result, outcomes, filter));
    last = result;
  }
  const result = last ?? run.result;
  if (format === "json") stdout.json({ ...result, agents: result.agents.filter(wanted) });
  if (format !== "text") return;
  const now = following ? await openRun(run.id) : run;
  if (!filter) await stdout.lines(workflowSummaries(now));
  const scored = following ? await suiteOf(run) : suite;
  if (scored) await stdout.lines(["", totalsText(scored)]);
  await stdout.lines(endingLines(result, await settingsFor(result), filter));
}

/** Gives the records only if they are to be printed as one JSON value. */
async function printRecords(
  records: Iterable<AgentRecord> | AsyncIterable<AgentRecord>,
  format: OutputFormat,
  printer = new TranscriptPrinter(),
): Promise<AgentRecord[]> {
  const kept = [];
  for await (const record of records) {
    if (stdout.closed.aborted) break;
    if (format === "json") kept.push(record);
    else await (format === "text" ? stdout.lines(printer.linesOf(record)) : stdout.jsonLines([record]));
  }
  if (format === "text") await stdout.lines(printer.openCallLines());
  return kept;
}

async function showAgent(run: OpenedRun, reference: string, { format, following }: Showing): Promise<void> {
  const { id } = run.agent(reference);
  const outcome = format === "text" ? outcomesOf(await suiteOf(run)).get(id) : undefined;
  if (format === "text") await stdout.lines(titleLines(run.agent(id), outcome, run.workflow(id)));
  const source = following ? followTranscript(run.id, id, following) : run.transcript(id);
  const records = await printRecords(source, format, new TranscriptPrinter(outcome));
  if (format === "stream-json" || stdout.closed.aborted) return;
  const now = following ? await openRun(run.id) : run;
  const [told, unread] = [now.told(id), now.unread(id)];
  const workflow = now.workflow(id);
  if (format === "json") return stdout.json({ ...now.agent(id), records, told, unread, workflow });
  if (workflow) await stdout.lines(workflowLines(workflow, now.agent(id)));
  await stdout.lines([...unread.flatMap(unreadLines), ...told.flatMap(toldLines)]);
  if (now.agent(id).status !== run.agent(id).status) await stdout.lines(["", ...titleLines(now.agent(id)).slice(0, 1)]);
}

/** The agent's status and figures are those of its latest attempt, so they are left out. */
async function showAttempt(run: OpenedRun, reference: string, attempt: number, format: OutputFormat): Promise<void> {
  const agent = run.agent(reference);
  const source = run.transcript(agent.id, attempt);
  if (format === "text") await stdout.lines([[{ text: `${agentLabel(agent)}, attempt ${attempt}`, tone: "bold" }]]);
  const records = await printRecords(source, format);
  if (format === "json") stdout.json({ id: agent.id, number: agent.number, attempt, records });
}

export async function showAction(
  reference: string,
  agent: string | undefined,
  { status, follow, attempt }: { status?: StatusWord[]; follow?: boolean; attempt?: number },
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  if (status && agent !== undefined) throw new UsageError("--status filters the tree. Leave it out to show one agent.");
  if (attempt && (agent === undefined || follow))
    throw new UsageError(
      "--attempt needs an agent, and cannot be followed. For example: brood show last 3 --attempt 1",
    );
  const run = await openRun(reference);
  const reports = await reportFiles(command);
  if (reports.length > 0 && kindOf(run.result).hasAttempts)
    throw new UsageError(`Run ${run.id} is a suite. Write its report with \`brood suite report ${run.id}\`.`);
  const onWarning = (message: string): void => {
    if (!run.warnings.includes(message)) printWarning(message);
  };
  const showing = { format, following: follow ? { signal: stdout.closed, onWarning } : undefined };
  try {
    if (agent === undefined) await showRun(run, status, showing);
    else await (attempt ? showAttempt(run, agent, attempt, format) : showAgent(run, agent, showing));
    await writeReports(reports, follow && reports.length > 0 ? (await openRun(run.id)).result : run.result);
  } finally {
    for (const message of run.warnings) printWarning(message);
  }
}
