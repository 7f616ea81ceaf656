import * as z from "zod";
import { defined } from "../base/records.js";
import { stamp } from "./jsonl.js";

const outcomeSchema = z.enum(["passed", "failed", "errored"]);

const attemptSchema = z.object({
  /** Of the `spawn` that starts its agent. An attempt that is run afresh gets another. */
  key: z.string(),
  id: z.string(),
  variant: z.string(),
  repeat: z.number(),
  /** Of the case's prompt, workspace and checks. */
  caseHash: z.string(),
  /** Of all that its agent is given. */
  taskHash: z.string(),
  /** Of all that scores it. */
  checksHash: z.string(),
});
export type AttemptEntry = z.infer<typeof attemptSchema>;

/** What a suite consists of. Each resume writes another, and the last one counts. */
export const suiteRecordSchema = z.object({
  ...stamp,
  type: z.literal("suite"),
  name: z.string(),
  /** Absent for a suite that was given in code. */
  file: z.string().optional(),
  /** The caller's own options, apart from the suite's, which are read anew. */
  given: z.record(z.string(), z.unknown()),
  attempts: z.array(attemptSchema),
  /** Each prompt is sent alone, with no system prompt or tools. */
  plain: z.boolean().optional(),
  /** No program that an attempt has run so far could open the suite's files. */
  answersHidden: z.boolean().optional(),
});

export const scoreRecordSchema = z.object({
  ...stamp,
  type: z.literal("score"),
  agentId: z.string(),
  outcome: z.enum([...outcomeSchema.options, "unscored"]),
  reason: z.string().nullable(),
  checks: z.array(
    z.object({
      check: z.string(),
      outcome: outcomeSchema,
      output: z.string(),
      final_answer: z.string().nullable().optional(),
    }),
  ),
  /** From the start of its agent's loop to the end, with the time that it waited for children. */
  durationMs: z.number(),
  checksHash: z.string(),
  /** One for each of the case's checks. */
  fingerprints: z.array(z.string()),
  /** The rule for targets, or null for a case with none. Absent from the scores of rule 1. */
  targetRule: z.number().nullable().optional(),
});

type SuiteRecord = z.infer<typeof suiteRecordSchema>;
export type ScoreRecord = z.infer<typeof scoreRecordSchema>;

type Place = Pick<AttemptEntry, "id" | "variant" | "repeat">;
const placeOf = ({ id, variant, repeat }: Place): string => JSON.stringify([id, variant, repeat]);

/** The attempts of a suite, and the last score of each agent. */
export class SuiteState {
  record: SuiteRecord | undefined;
  readonly scores = new Map<string, ScoreRecord>();
  readonly #earlier = new Map<string, AttemptEntry>();

  apply(record: SuiteRecord | ScoreRecord): void {
    if (record.type === "score") this.scores.set(record.agentId, record);
    else {
      for (const entry of this.record?.attempts ?? []) this.#earlier.set(placeOf(entry), entry);
      this.record = record;
    }
  }

  /** Finds the last entry for an attempt, even for one that a narrower resume left out. */
  finder(): (place: Place) => AttemptEntry | undefined {
    const current = new Map(this.record?.attempts.map((entry) => [placeOf(entry), entry]));
    return (place) => current.get(placeOf(place)) ?? this.#earlier.get(placeOf(place));
  }

  /** Limits that were changed on the way hold for a resume, as flags do. */
  changeLimits(limits: Record<string, number | undefined>): void {
    if (this.record) this.record = { ...this.record, given: defined({ ...this.record.given, ...limits }) };
  }
}
