import { type OpenedRun, openRun } from "../../index.js";
import { effectiveSettings } from "../../orchestrator/inspect.js";
import type { OutputFormat } from "../command.js";
import { isHalted } from "../ending/summary.js";
import { printData, stderr, stdout, warningLine } from "../terminal/output.js";
import { runLines } from "./run-tree.js";
import { transcriptLines } from "./transcript.js";

async function showRun(run: OpenedRun, format: OutputFormat): Promise<void> {
  const { id, result } = run;
  const needsSettings = format === "text" && (isHalted(result) || result.permission_denials.length > 0);
  // A run can be shown even if its folder is gone, or the settings there are broken by now.
  const settings = needsSettings ? await effectiveSettings({}, id).catch(() => undefined) : undefined;
  await printData(format, result, () => runLines(run, settings), result.agents);
}

async function showAgent(run: OpenedRun, reference: string, format: OutputFormat): Promise<void> {
  const agent = run.agent(reference);
  const records = agent.transcript_path ? run.transcript(agent.id) : [];
  if (format === "json") stdout.json({ ...agent, records: [...records] });
  else await (format === "text" ? stdout.lines(transcriptLines(agent, records)) : stdout.jsonLines(records));
}

export async function show(reference: string, agent: string | undefined, format: OutputFormat): Promise<void> {
  const run = await openRun(reference);
  try {
    await (agent === undefined ? showRun(run, format) : showAgent(run, agent, format));
  } finally {
    await stderr.lines(run.warnings.map(warningLine));
  }
}
