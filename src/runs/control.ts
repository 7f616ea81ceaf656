import * as z from "zod";
import { UsageError } from "../base/errors.js";
import { parseOptions } from "../config/options.js";
import { replayRun } from "../transcript/run-journal.js";
import { type Decision, decisionSchema } from "../transcript/run-records.js";
import { type LimitChanges, type Limits, limitsOf, parseLimitChanges } from "./limits.js";
import { findQuestions, type Question, questionOf } from "./questions.js";
import { askHolder, withRun } from "./run-lock.js";
import { findRun, type StoreOptions } from "./stored-runs.js";

const MAX_MESSAGE_CHARS = 16_000_000;
const agentSchema = z.union([z.string(), z.number()]);

/** What may be asked of a live run, by its job or by another process. */
export const controlRequestSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("answer"), id: z.string().optional(), decision: decisionSchema }),
  z.object({
    type: z.literal("send"),
    agent: agentSchema,
    text: z
      .string()
      .regex(/\S/, "the message is empty")
      .max(MAX_MESSAGE_CHARS, `the message is over ${MAX_MESSAGE_CHARS / 1e6} million characters`),
    id: z
      .string()
      .regex(/^\w{1,64}$/, "a message's id is 1 to 64 letters, digits or underscores")
      .optional(),
  }),
  z.object({ type: z.literal("stop"), agent: agentSchema.optional() }),
  z.object({ type: z.literal("limits"), limits: z.unknown() }),
]);
export type ControlRequest = z.infer<typeof controlRequestSchema>;

export interface Answered {
  session_id: string;
  questions: Question[];
  /** The run is at work, and has gone on already. Otherwise it goes on at its next resume. */
  live: boolean;
}

export interface Steered {
  session_id: string;
  agent_id: string;
  agent_number: number;
  /** Its item or description; `root` for the parent. */
  label: string;
  /** The agent had ended before. A message sets it to work again, and a stop changes nothing. */
  had_ended: boolean;
}

export interface RunLimits {
  session_id: string;
  limits: Limits;
  live: boolean;
}

function ask(dir: string, request: ControlRequest): Promise<unknown> {
  return askHolder(dir, parseOptions(controlRequestSchema, request));
}

/** Answers a waiting question of a run that is live in any process, or paused. `id` may be `all`, or absent if there is just one. */
export async function answer(
  run: string,
  decision: Decision,
  options: StoreOptions & { id?: string } = {},
): Promise<Answered> {
  const dir = findRun(run, options);
  const { id } = options;
  const answered = await ask(dir, { type: "answer", id, decision });
  if (answered) return answered as Answered;
  return withRun(
    dir,
    () => undefined,
    (journal) => {
      const { state } = journal;
      const records = findQuestions(state, id);
      for (const { key } of records) journal.append({ type: "answer", key, decision });
      return {
        session_id: state.header.id,
        questions: records.map((record) => questionOf(state, record)),
        live: false,
      };
    },
  );
}

/** Gives an agent of a live run a message, which it reads before its next turn. One with an `id` can be sent again, and arrives once. */
export async function send(
  run: string,
  agent: string | number,
  text: string,
  options: StoreOptions & { id?: string } = {},
): Promise<Steered> {
  const steered = await ask(findRun(run, options), { type: "send", agent, text, id: options.id });
  if (steered) return steered as Steered;
  throw new UsageError(
    `That run is not live. \`brood resume ${run} PROMPT\` gives its parent a follow-up, and \`brood redo\` runs a child again.`,
  );
}

/** Cancels a child of a live run, or with no agent interrupts the run, which can be resumed. */
export async function stop(run: string, agent?: string | number, options: StoreOptions = {}): Promise<Steered> {
  const steered = await ask(findRun(run, options), { type: "stop", agent });
  if (steered) return steered as Steered;
  throw new UsageError("That run is not live, so there is nothing to stop.");
}

/** Changes the limits of a live run at once, and gives them all. With no change it only reads them, and the run need not be live. */
export async function setLimits(run: string, limits: LimitChanges, options: StoreOptions = {}): Promise<RunLimits> {
  const dir = findRun(run, options);
  const changes = Object.keys(parseLimitChanges(limits)).length > 0;
  const changed = await ask(dir, { type: "limits", limits });
  if (changed) return changed as RunLimits;
  if (changes) throw new UsageError(`That run is not live. Give the new limits to \`brood resume ${run}\`.`);
  const { header, session } = replayRun(dir, () => undefined);
  return { session_id: header.id, limits: limitsOf(session.options), live: false };
}
