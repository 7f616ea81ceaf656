import { UsageError } from "../../base/errors.js";
import { ownTurn } from "../../base/own-turn.js";
import { BYTES_PER_TOKEN } from "../../base/text.js";
import { MAX_AGENTS } from "../../config/options.js";
import { taskOf } from "../../runs/names.js";
import { findRun, readRun } from "../../runs/stored-runs.js";
import { partsOf } from "../../runs/transcript-parts.js";
import { saveOutput } from "../../tools/fit-output.js";
import { readAgentRecords } from "../../transcript/agent-transcript.js";
import { runPaths } from "../../transcript/run-paths.js";
import { type Job, startJob } from "../job.js";
import type { CommonOptions } from "../setup/run-options.js";
import { prepareWorkflow } from "./start.js";

/** Of the window. The rest is for the question, the model's thinking and its answer. */
const PART_SHARE = 0.5;

export interface ScanOptions extends CommonOptions {
  question: string;
  /** Names the scan's own run. */
  name?: string;
}

/** Has a model answer a question about each transcript of a run or a suite. It is a run of the bundled workflow `scan`. */
export function scan(reference: string, options: ScanOptions): Job {
  const { question, name, ...common } = { ...options };
  return startJob(common.signal, async (lifetime) => {
    if (typeof question !== "string" || question.trim() === "")
      throw new UsageError('Give a question, as in: brood scan last "Did it change the tests?"');
    const dir = findRun(reference, common);
    const { state } = await readRun(dir, lifetime.warn);
    const agents = [...state.agents.values()].filter(
      (node) => node.started && state.hasModel(node) && node.spawn?.scope !== "grader",
    );
    if (agents.length === 0) throw new UsageError(`Run ${state.header.id} has no transcript to scan.`);
    const args = { question, run: state.header.id };

    // The parts are saved with the scan, so that it can be resumed whatever becomes of the run.
    return prepareWorkflow(
      // Its agents follow from the transcripts, as a map's do from its items, so the default cap on them does not apply.
      { ...common, maxAgents: common.maxAgents ?? MAX_AGENTS, name: "brood:scan", runName: name, args },
      lifetime,
      async (ownDir, { plan, models }) => {
        const maxBytes = Math.floor(models.info(plan.models.child).window * PART_SHARE * BYTES_PER_TOKEN);
        const transcripts = [];
        for (const node of agents) {
          await ownTurn();
          const parts: string[] = [];
          for (const part of partsOf(readAgentRecords(runPaths.transcript(dir, node.name), lifetime.warn), maxBytes)) {
            const path = runPaths.output(ownDir, `transcript-${node.number}-${parts.length + 1}.txt`);
            saveOutput(path, part.replaceAll("\0", "?"));
            parts.push(path);
          }
          const { number, id, status } = node;
          if (parts.length > 0)
            transcripts.push({
              agent: number,
              id,
              label: taskOf(node),
              status,
              score: state.suite.scores.get(id)?.outcome,
              parts,
            });
        }
        return { ...args, transcripts };
      },
    );
  });
}
