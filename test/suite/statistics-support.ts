import type { AttemptResult } from "../../src/suite/suite.js";
import { emptyUsage } from "../../src/transcript/usage.js";

const OUTCOMES = { P: "passed", F: "failed", E: "errored", U: "unscored", _: "pending" } as const;

/** Attempts from a letter a repeat, as in `{ a: "PFE" }`. */
export function attemptsOf(cases: Record<string, string>, more: Partial<AttemptResult> = {}): AttemptResult[] {
  return Object.entries(cases).flatMap(([id, letters]) =>
    letters.split("").map((letter, index) => ({
      id,
      variant: "default",
      repeat: index + 1,
      outcome: OUTCOMES[letter as keyof typeof OUTCOMES],
      reason: null,
      checks: [],
      answer: "",
      final_answer: null,
      no_answer: false,
      target_rule: null,
      agent_id: null,
      agent_status: null,
      cost_usd: letter === "_" ? null : 1,
      usage: emptyUsage(),
      turns: 1,
      duration_ms: 0,
      transcript_path: null,
      case_hash: "hash",
      ...more,
    })),
  );
}

export function alike(count: number, letters: string): Record<string, string> {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`case-${index}`, letters]));
}
