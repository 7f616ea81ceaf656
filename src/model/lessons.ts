import type { Reply } from "./client.js";
import type { Fault } from "./faults.js";

/** The wording of a refusal, and what it shows of the way that a model must be spoken to. */
export type Lesson<Dialect> = [wording: RegExp, change: (match: RegExpExecArray) => Partial<Dialect>];

/** Any address may hide any provider, so what is not known of a model is learned from its refusals, which cost nothing. */
export class Dialects<Dialect extends object> {
  readonly #assume: (model: string) => Dialect;
  readonly #lessons: readonly Lesson<Dialect>[];
  readonly #known = new Map<string, Dialect>();

  constructor(assume: (model: string) => Dialect, lessons: readonly Lesson<Dialect>[]) {
    this.#assume = assume;
    this.#lessons = lessons;
  }

  /** Sends, and sends again for as long as each refusal teaches something new. */
  async speak(model: string, send: (dialect: Dialect) => Promise<Reply | Fault>): Promise<Reply | Fault> {
    const untaught = new Set(this.#lessons);
    for (;;) {
      const dialect = this.#known.get(model) ?? this.#assume(model);
      this.#known.set(model, dialect);
      const result = await send(dialect);
      if (!("fault" in result) || result.maybeBilled || result.fault !== "invalid") return result;
      const changes = [...untaught].flatMap((lesson) => {
        const match = lesson[0].exec(result.message);
        return match && untaught.delete(lesson) ? Object.entries(lesson[1](match)) : [];
      });
      if (changes.every(([name, value]) => dialect[name as keyof Dialect] === value)) return result;
      this.#known.set(model, { ...(this.#known.get(model) as Dialect), ...Object.fromEntries(changes) });
    }
  }
}
