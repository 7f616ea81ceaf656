import { UsageError } from "../../base/errors.js";
import { firstNames, plural } from "../../base/text.js";
import { diff, openRun, undo } from "../../index.js";
import { patchLines } from "../history.js";
import { treeLines } from "../show/run-tree.js";
import { titleLines, TranscriptPrinter } from "../show/transcript.js";
import type { Line } from "../terminal/text.js";
import type { Dialogue } from "./dialogue.js";

const FILES_NAMED = 30;

function runIdOf({ link }: Dialogue): string {
  if (link.runId) return link.runId;
  throw new UsageError("There is no run yet. It starts with your first message.");
}

function agentsIn(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

export async function diffCommand(dialogue: Dialogue, text: string): Promise<Line[]> {
  const patch = await diff(runIdOf(dialogue), agentsIn(text), { home: dialogue.home });
  dialogue.narrator.aside([...patchLines(patch.toString())]);
  return patch.length > 0 ? [] : ["Nothing was changed, or the work was taken back."];
}

export async function showCommand(dialogue: Dialogue, agent: string): Promise<Line[]> {
  const run = await openRun(runIdOf(dialogue), { home: dialogue.home });
  if (agent) {
    const found = run.agent(agent);
    const printer = new TranscriptPrinter();
    const records = [...run.transcript(found.id)].flatMap((record) => [...printer.linesOf(record)]);
    dialogue.narrator.aside([...titleLines(found), ...records, ...printer.openCallLines()]);
  } else dialogue.narrator.aside([...treeLines(run, run.result, new Map())]);
  return [];
}

/** Alone it only says what would go, since that is the whole run's work and not just the last turn's. */
export async function undoCommand(dialogue: Dialogue, text: string): Promise<Line[]> {
  const [run, options] = [runIdOf(dialogue), { home: dialogue.home }];
  if (!text) {
    const stat = (await diff(run, [], { ...options, stat: true })).toString().trimEnd();
    if (!stat) return ["There is no work to take back."];
    dialogue.narrator.aside(stat.split("\n"));
    return ["/undo all takes all of that back, and /undo N the work of child N."];
  }
  await dialogue.release();
  const { agents, files } = await undo(run, text === "all" ? [] : agentsIn(text), options);
  if (agents.length === 0) return ["There is no work to take back."];
  const names = firstNames(files, FILES_NAMED);
  dialogue.notes.push(`I took back the changes to these files: ${names}.`);
  return [`Took back the work of ${plural(agents.length, "agent")}, in ${plural(files.length, "file")}: ${names}`];
}
