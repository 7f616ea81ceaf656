import type { Decision, RunRecordOf } from "./run-records.js";

type Asked = RunRecordOf<"question">;

/** After a `#`, a key names the change to a file that the call would then have made. */
function callOf(key: string): string {
  return key.split("#", 1)[0] ?? key;
}

/** The calls of a run that needed approval, and what was decided. A question's id is the number of its record. */
export class Questions {
  readonly open = new Map<string, Asked>();
  /** What "always" has granted. */
  readonly granted = new Set<string>();
  /** The allow rules that were given with answers. */
  readonly rules: string[] = [];
  readonly #reasons = new Map<string, string>();
  readonly #decided = new Map<string, Decision>();
  readonly #latest = new Map<string, string>();

  apply(record: RunRecordOf<"question" | "answer">): void {
    if (record.type === "question") {
      // A question about the same call is out of date, since the file has changed.
      this.open.delete(this.#latest.get(callOf(record.key)) ?? callOf(record.key));
      if (record.change) this.#latest.set(callOf(record.key), record.key);
      this.open.set(record.key, record);
      return;
    }
    const grants = this.open.get(record.key)?.grants ?? [];
    this.open.delete(record.key);
    // A no stands whatever becomes of the file.
    this.#decided.set(record.decision === "deny" ? callOf(record.key) : record.key, record.decision);
    if (record.message) this.#reasons.set(callOf(record.key), record.message);
    this.rules.push(...(record.rules ?? []));
    if (record.decision !== "always") return;
    for (const grant of grants) this.granted.add(grant);
    for (const question of this.open.values()) if (this.decisionOn(question)) this.open.delete(question.key);
  }

  /** Its own answer, or an "always" to another question that covers it. */
  decisionOn({ key, grants }: Pick<Asked, "key" | "grants">): Decision | undefined {
    const isCovered = grants.length > 0 && grants.every((grant) => this.granted.has(grant));
    return this.#decided.get(callOf(key)) ?? this.#decided.get(key) ?? (isCovered ? "always" : undefined);
  }

  /** The reason that came with a no. */
  reasonFor(key: string): string | undefined {
    return this.#reasons.get(callOf(key));
  }

  /** Each answer still holds for its own call. */
  endGrants(): void {
    this.granted.clear();
    this.rules.length = 0;
  }

  withdraw(agentId: string): void {
    for (const question of this.open.values()) if (question.agentId === agentId) this.open.delete(question.key);
  }
}
