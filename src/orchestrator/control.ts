import * as z from "zod";
import { parseOptions } from "../config/options.js";
import { RunJournal, replayRun } from "../transcript/run-journal.js";
import { type Decision, decisionSchema } from "../transcript/run-records.js";
import { findQuestions, type Question, questionOf } from "./questions.js";
import { askHolder, lockRun } from "./run-lock.js";
import { findRun, type StoreOptions } from "./stored-runs.js";

/** What another process may ask of a live run. */
export const controlRequestSchema = z.object({
  type: z.literal("answer"),
  id: z.string().optional(),
  decision: decisionSchema,
});

export interface Answered {
  session_id: string;
  questions: Question[];
  /** The run is at work, and has gone on already. Otherwise it goes on at its next resume. */
  live: boolean;
}

/** Answers a waiting question of a run that is live in any process, or paused. `id` may be `all`, or absent if there is just one. */
export async function answer(
  run: string,
  decision: Decision,
  options: StoreOptions & { id?: string } = {},
): Promise<Answered> {
  const dir = findRun(run, options);
  const { id } = options;
  const request = parseOptions(controlRequestSchema, { type: "answer", id, decision });
  const answered = await askHolder(dir, request);
  if (answered) return answered as Answered;

  const lock = await lockRun(dir);
  let journal: RunJournal | undefined;
  try {
    journal = new RunJournal(
      dir,
      replayRun(dir, () => undefined),
    );
    const { state } = journal;
    const records = findQuestions(state, id);
    for (const { key } of records) journal.append({ type: "answer", key, decision });
    return { session_id: state.header.id, questions: records.map((record) => questionOf(state, record)), live: false };
  } finally {
    journal?.close();
    lock.release();
  }
}
