import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { messageOf } from "../base/errors.js";
import type { Host, Question as Asked } from "../loop/host.js";
import { type Decision, decisionSchema, type RunRecordOf } from "../transcript/run-records.js";
import { problemsOf } from "./command-grants.js";
import type { CanUseTool } from "./setup/run-options.js";
import type { LiveAgent } from "./live-agent.js";
import { approvalReason, findQuestions, type Question, questionOf } from "../runs/questions.js";
import type { RunContext } from "./run-context.js";

/** Beyond this an agent that asks keeps its slot, or a large map would start every item only to have it wait. */
const MAX_ASKING_WITHOUT_SLOT = 256;

const replySchema = z.union([
  decisionSchema,
  z.object({
    behavior: z.enum(["allow", "deny"]),
    updatedInput: z.unknown().optional(),
    message: z.string().optional(),
    rules: z.array(z.string()).optional(),
  }),
]);

type Details = Pick<RunRecordOf<"answer">, "message" | "rules">;

interface Waiting {
  question: Question;
  asked: Asked;
  /** Whether these allow rules would let the call run. */
  isCoveredBy: ((rules: readonly string[]) => Promise<boolean>) | undefined;
  wake: () => void;
}

/** The questions of a whole tree: who is asked, who waits, and when waiting is all that is left. */
export class Approvals {
  readonly #run: RunContext;
  readonly #live: () => Iterable<LiveAgent>;
  readonly #mode: "prompt" | "deny" | "pause";
  readonly #waiting = new Map<string, Waiting>();
  #checkIsDue = false;

  constructor(run: RunContext, live: () => Iterable<LiveAgent>) {
    this.#run = run;
    this.#live = live;
    const { settings, inCode } = run.plan;
    this.#mode = settings.onAsk ?? (inCode.canUseTool ? "prompt" : "deny");
  }

  async ask(agent: LiveAgent, asked: Asked, isCoveredBy?: Waiting["isCoveredBy"]): ReturnType<Host["ask"]> {
    const { state } = this.#run;
    const { questions } = state;
    // Another rule may be given while these are tried.
    for (let tried = 0; tried < questions.rules.length && !questions.decisionOn(asked); ) {
      tried = questions.rules.length;
      if (!(await isCoveredBy?.(questions.rules))) continue;
      if (questions.open.has(asked.key)) this.#run.record({ type: "answer", key: asked.key, decision: "allow" });
      if (!questions.decisionOn(asked)) return "allowed";
    }
    if (!questions.decisionOn(asked)) {
      if (this.#mode === "deny") return "unanswered";
      agent.throwIfHalted();
      if (!questions.open.has(asked.key)) this.#run.record({ type: "question", agentId: agent.node.id, ...asked });
      const question = questionOf(state, questions.open.get(asked.key) as RunRecordOf<"question">);
      // A copy of the files costs far more than a context does.
      const most = agent.node.spawn?.isolated ? this.#run.plan.settings.concurrency : MAX_ASKING_WITHOUT_SLOT;
      await agent.withoutSlot<void>(
        (wake) => this.#pose({ question, asked, isCoveredBy, wake }),
        this.#waiting.size >= most ? "keeping the slot" : undefined,
      );
      await agent.regainSlot();
    }
    return questions.decisionOn(asked) === "deny" ? { deniedBecause: questions.reasonFor(asked.key) } : "allowed";
  }

  answer(id: string | undefined, decision: Decision, details: Details = {}): Question[] {
    const { state } = this.#run;
    const answered = findQuestions(state, id);
    for (const { key } of answered) this.#run.record({ type: "answer", key, decision, ...details });
    for (const { question, asked, wake } of this.#waiting.values()) {
      const decided = state.questions.decisionOn(asked);
      if (!decided) continue;
      this.#run.emit({ type: "answer", agentId: question.agentId, id: question.id, decision: decided });
      wake();
    }
    return answered.map((record) => questionOf(state, record));
  }

  /** Pauses the run if every agent waits for an answer, for children who do, or for a slot that those hold. */
  checkProgress(): void {
    if (this.#mode !== "pause" || this.#waiting.size === 0 || this.#checkIsDue) return;
    this.#checkIsDue = true;
    // Whoever was just woken has gone on by then.
    setImmediate(() => {
      this.#checkIsDue = false;
      if (this.#waiting.size === 0 || ![...this.#live()].every((agent) => agent.isBlocked || agent.awaitsSlot)) return;
      this.#run.pause("approval", approvalReason(this.#waiting.size));
    });
  }

  /** Allows the waiting calls that the rules given with answers now cover. */
  async #allowCovered(): Promise<void> {
    const { questions } = this.#run.state;
    for (const { question, asked, isCoveredBy } of this.#waiting.values()) {
      const isCovered = await isCoveredBy?.(questions.rules);
      if (isCovered && this.#waiting.has(asked.key) && questions.open.has(asked.key)) this.answer(question.id, "allow");
    }
  }

  #pose(waiting: Waiting): () => void {
    const { question, asked } = waiting;
    const settled = new AbortController();
    this.#waiting.set(asked.key, waiting);
    this.#run.emit({ type: "question", ...question });
    const { canUseTool } = this.#run.plan.inCode;
    if (canUseTool && this.#mode === "prompt") void this.#consult(canUseTool, question, settled.signal);
    this.checkProgress();
    return () => {
      this.#waiting.delete(asked.key);
      settled.abort();
    };
  }

  async #consult(canUseTool: CanUseTool, question: Question, signal: AbortSignal): Promise<void> {
    let decision: Decision = "deny";
    let details: Details = {};
    try {
      const reply = replySchema.safeParse(
        await canUseTool(question.toolName, question.input, { question, signal }),
      ).data;
      if (!reply) throw new Error('it must return "allow", "always" or "deny"');
      // Running the call as it was would undo whatever the change was meant to prevent.
      if (typeof reply === "object" && !isDeepStrictEqual(reply.updatedInput ?? question.input, question.input))
        throw new Error("only a PreToolUse hook can change a call's input");
      decision = typeof reply === "object" ? reply.behavior : reply;
      if (typeof reply === "object")
        details = decision === "deny" ? { message: reply.message || undefined } : { rules: reply.rules };
    } catch (error) {
      if (!signal.aborted)
        this.#run.emit({
          type: "warning",
          agentId: question.agentId,
          message: `canUseTool failed, so the call is denied: ${messageOf(error)}`,
        });
    }
    if (signal.aborted) return;
    this.answer(question.id, decision, details);
    if (!details.rules) return;
    for (const message of problemsOf(details.rules, this.#run.plan))
      this.#run.emit({ type: "warning", agentId: question.agentId, message });
    await this.#allowCovered();
  }
}
