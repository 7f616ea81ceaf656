// The tools that look into a run, and steer it.
import * as z from "zod";
import { UsageError } from "../../base/errors.js";
import { listRuns, type OpenedRun } from "../../index.js";
import { agentLabel } from "../../runs/names.js";
import { wholeReport } from "../../runs/agent-result.js";
import { ROOT_ID } from "../../transcript/run-records.js";
import { answerLines } from "../answer.js";
import { summaryLines } from "../ending/summary.js";
import { treeLines } from "../show/run-tree.js";
import { runLines } from "../show/runs.js";
import { parseStatuses } from "../show/statuses.js";
import { TranscriptPrinter, titleLines } from "../show/transcript.js";
import type { Line } from "../terminal/text.js";
import type { Ceiling } from "./ceiling.js";
import type { Jobs } from "./jobs.js";
import { pageOf, pageWithRest } from "./page.js";
import { type AddTool, asPlainPrompt, waitSeconds } from "./tool.js";

/** Under the minute after which many clients give up on a call. */
const STATUS_WAIT_SECONDS = 50;
const RUNS_LISTED = 20;

const run = z.string().describe("The run's id");
const agent = z.union([z.string(), z.int()]).describe("An agent's number, item or id");
const showInput = z.object({
  run,
  part: z.enum(["result", "summary", "agents", "transcript"]).optional().describe("The default is result"),
  agent: agent.optional().describe("For result and transcript: an agent's number, item or id"),
  status: z.string().optional().describe("For agents: only those that are completed, unfinished, problems…"),
  offset: z.int().nonnegative().optional().describe("As the last page gave it"),
});

function* transcriptLines(opened: OpenedRun, reference: string | number): Iterable<Line> {
  const printer = new TranscriptPrinter();
  for (const record of opened.transcript(reference)) yield* printer.linesOf(record);
  // The figures change while it works, which would shift every later page.
  yield* [...printer.openCallLines(), "", ...titleLines(opened.agent(reference))];
}

function linesOf(opened: OpenedRun, { part = "result", agent, status }: z.infer<typeof showInput>): Iterable<Line> {
  const { result } = opened;
  if (status !== undefined && part !== "agents") throw new UsageError('status filters the part "agents".');
  if (part === "transcript") return transcriptLines(opened, agent ?? ROOT_ID);
  if (agent !== undefined) {
    if (part !== "result") throw new UsageError('agent goes with the part "result" or "transcript".');
    const one = opened.agent(agent);
    return [...titleLines(one).slice(0, 1), ...(one.error ? [one.error] : []), wholeReport(one)];
  }
  if (part === "result") return answerLines(result);
  if (part === "summary") return summaryLines(result, undefined, Number.POSITIVE_INFINITY);
  const words = status === undefined ? undefined : parseStatuses(status);
  return treeLines(opened, result, new Map(), words && ((each) => words.includes(each.status)));
}

export function addRunTools(add: AddTool, ceiling: Ceiling, jobs: Jobs): void {
  const idOf = async (reference: string): Promise<string> =>
    jobs.get(reference) ? reference : (await ceiling.open(reference)).id;

  add("status", {
    description:
      "Waits for a run to end, and gives how it stands, its cost and the start of its result. If it is still running, call again. With no `run`, lists this folder's newest runs.",
    input: z.object({ run: run.optional(), wait_seconds: waitSeconds(STATUS_WAIT_SECONDS) }),
    onlyReads: true,
    async run(input) {
      if (input.run !== undefined) return { run: await idOf(input.run), seconds: input.wait_seconds };
      const runs = (await listRuns()).filter(({ cwd }) => cwd === ceiling.cwd).slice(0, RUNS_LISTED);
      return runs.length > 0 ? pageOf(runLines(runs)).text : "This folder has no runs yet.";
    },
  });

  add("show", {
    description:
      "Gives a page of a run's result, summary or list of agents, or of one agent's uncut report or transcript.",
    input: showInput,
    onlyReads: true,
    async run(input) {
      const opened = await ceiling.open(input.run);
      const page = pageWithRest(linesOf(opened, input), { ...input, run: opened.id });
      return page || `There is nothing to show. The run is ${opened.result.status}.`;
    },
  });

  add("send", {
    description: "Gives an agent of a running job a message, which it reads before its next turn.",
    input: z.object({ run, agent: agent.default(ROOT_ID), text: z.string() }),
    async run(input) {
      const { job } = jobs.live(await idOf(input.run));
      const {
        agent_number: number,
        label,
        had_ended: hadEnded,
      } = await job.send(input.agent, asPlainPrompt(input.text));
      return `Sent to ${agentLabel({ number, description: label })}.${hadEnded ? " It had ended, and goes on." : ""}`;
    },
  });

  add("stop", {
    description:
      "Cancels one agent of a running job. With no `agent`, interrupts the whole run, which resume continues.",
    input: z.object({ run, agent: agent.optional() }),
    async run(input) {
      const id = await idOf(input.run);
      const { job, ended } = jobs.live(id);
      await job.stop(input.agent);
      if (input.agent === undefined || input.agent === ROOT_ID) await ended;
      return { run: id, seconds: 0 };
    },
  });
}
