import { type OpenedRun, openRun } from "../../index.js";
import type { OutputFormat } from "../command.js";
import { stderr, stdout, warningLine } from "../terminal/output.js";
import { runLines } from "./run-tree.js";
import { transcriptLines } from "./transcript.js";

async function showRun(run: OpenedRun, format: OutputFormat): Promise<void> {
  if (format === "json") stdout.json(run.result);
  else await (format === "text" ? stdout.lines(runLines(run)) : stdout.jsonLines(run.result.agents));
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
