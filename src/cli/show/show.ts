import type { Command } from "commander";
import { UsageError } from "../../base/errors.js";
import { type FollowOptions, followRun, followTranscript } from "../../runs/follow.js";
import type { EffectiveSettings } from "../../orchestrator/setup/inspect.js";
import type { RunResult } from "../../runs/result.js";
import { type OpenedRun, openRun } from "../../runs/stored-runs.js";
import { kindOf } from "../../transcript/kinds.js";
import type { AgentStatus } from "../../transcript/outcome.js";
import { type OutputFormat, outputFormatOf } from "../command.js";
import { isHalted } from "../ending/summary.js";
import { reportFiles, writeReports } from "../reports.js";
import { printWarning, stdout } from "../terminal/output.js";
import { changeLine, endingLines, type Filter, treeLines } from "./run-tree.js";
import { TranscriptPrinter, titleLines, toldLines } from "./transcript.js";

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

async function showRun(run: OpenedRun, filter: Filter | undefined, { format, following }: Showing): Promise<void> {
  const wanted = filter ?? ((): boolean => true);
  const updates = following ? followRun(run.id, following) : [{ result: run.result, changed: run.result.agents }];
  let last: RunResult | undefined;
  for await (const { result, changed } of updates) {
    if (format === "stream-json") await stdout.jsonLines(changed.filter(wanted));
    if (format === "text")
      await stdout.lines(last ? changed.filter(wanted).map(changeLine) : treeLines(run, result, filter));
    last = result;
  }
  const result = last ?? run.result;
  if (format === "json") stdout.json({ ...result, agents: result.agents.filter(wanted) });
  if (format === "text") await stdout.lines(endingLines(result, await settingsFor(result), filter));
}

async function showAgent(run: OpenedRun, reference: string, { format, following }: Showing): Promise<void> {
  const { id } = run.agent(reference);
  const narrator = new TranscriptPrinter();
  const records = [];
  if (format === "text") await stdout.lines(titleLines(run.agent(id)));
  for await (const record of following ? followTranscript(run.id, id, following) : run.transcript(id)) {
    if (stdout.closed.aborted) return;
    if (format === "json") records.push(record);
    else await (format === "text" ? stdout.lines(narrator.linesOf(record)) : stdout.jsonLines([record]));
  }
  if (format === "stream-json") return;
  const now = following ? await openRun(run.id) : run;
  const told = now.told(id);
  if (format === "json") return stdout.json({ ...now.agent(id), records, told });
  await stdout.lines([...narrator.openCallLines(), ...told.flatMap(toldLines)]);
  if (now.agent(id).status !== run.agent(id).status) await stdout.lines(["", ...titleLines(now.agent(id)).slice(0, 1)]);
}

export async function showAction(
  reference: string,
  agent: string | undefined,
  { status, follow }: { status?: AgentStatus[]; follow?: boolean },
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  if (status && agent !== undefined) throw new UsageError("--status filters the tree. Leave it out to show one agent.");
  const run = await openRun(reference);
  const reports = await reportFiles(command);
  if (reports.length > 0 && kindOf(run.result).hasAttempts)
    throw new UsageError(`Run ${run.id} is a suite. Write its report with \`brood suite report ${run.id}\`.`);
  const onWarning = (message: string): void => {
    if (!run.warnings.includes(message)) printWarning(message);
  };
  const showing = { format, following: follow ? { signal: stdout.closed, onWarning } : undefined };
  try {
    if (agent !== undefined) await showAgent(run, agent, showing);
    else await showRun(run, status && ((candidate): boolean => status.includes(candidate.status)), showing);
    await writeReports(reports, follow && reports.length > 0 ? (await openRun(run.id)).result : run.result);
  } finally {
    for (const message of run.warnings) printWarning(message);
  }
}
