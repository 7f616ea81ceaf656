import type { CanUseTool, Question } from "../../index.js";
import type { Size } from "../progress/frame.js";
import { choiceIn, type Reply, readAnswer, replyTo, type Saving } from "../questions/answers.js";
import { callLines } from "../questions/call.js";
import { explanationOf, headingOf, meaningsOf, offeredRules } from "../questions/choices.js";
import { SETTLE_MS } from "../terminal/keyboard.js";
import { type Line, render } from "../terminal/text.js";
import { widthOf } from "../terminal/width.js";
import { InputLine } from "./input-line.js";
import { toned, wrapLine } from "./rows.js";

interface Asked {
  question: Question;
  call: ReturnType<typeof callLines>;
  decide(reply: Reply | Promise<Reply>): void;
  /** When the screen first showed it. */
  seenAt?: number;
  /** Why the last thing typed was not taken. */
  problem?: string;
  isPrinted?: boolean;
}

interface QuestionsContext extends Saving {
  print(lines: Line[]): void;
  /** Whether the user is in the middle of a message. */
  hasDraft(): boolean;
}

function isSettled({ seenAt = Infinity }: Asked): boolean {
  return performance.now() - seenAt >= SETTLE_MS;
}

/** The questions of a whole tree, one at a time. They have the keyboard until all are answered. */
export class Questions {
  /** Where an answer is typed. */
  readonly input = new InputLine();
  readonly #context: QuestionsContext;
  readonly #queue: Asked[] = [];
  /** Where Tab has put the keyboard. Otherwise only a message that was already begun keeps it. */
  #focus: "question" | "message" | undefined;
  /** The answer was begun before its question could have been read, as by keys that were repeated. */
  #isEarly = false;

  constructor(context: QuestionsContext) {
    this.#context = context;
  }

  readonly ask: CanUseTool = (_toolName, _input, { question, signal }) =>
    new Promise((resolve) => {
      const asked: Asked = {
        question,
        call: callLines(question),
        decide: (reply) => {
          const place = this.#queue.indexOf(asked);
          // What was typed to this question must not answer the next.
          if (place === 0) this.input.clear();
          if (place !== -1) this.#queue.splice(place, 1);
          if (this.#queue.length === 0) this.#focus = undefined;
          resolve(reply);
        },
      };
      this.#queue.push(asked);
      signal.addEventListener("abort", () => asked.decide("deny"));
    });

  get hasKeyboard(): boolean {
    return this.#queue.length > 0 && (this.#focus ? this.#focus === "question" : !this.#context.hasDraft());
  }

  /** What stands before the answer. */
  get prompt(): string {
    const [asked] = this.#queue;
    if (!asked || !isSettled(asked)) return "? ";
    const initials = [...meaningsOf(asked.question, asked.call.isFolded).keys()].map((choice) => choice[0]);
    return `Allow it? [${initials.join("/")}] `;
  }

  /** Writes out the rule on offer, to be edited. With any other text, moves the keyboard to or from the question. */
  tab(): void {
    const [asked] = this.#queue;
    if (!asked) return;
    const { editor } = this.input;
    const [choice, rest] = choiceIn(editor.text, asked.question, asked.call.isFolded);
    if (this.hasKeyboard && (choice === "rule" || choice === "save") && !rest)
      editor.replace(`${choice} ${offeredRules(asked.question).join(", ")}`);
    else this.#focus = this.hasKeyboard ? "message" : "question";
  }

  /** After a message has been sent. */
  takeKeyboard(): void {
    if (this.#focus === "message") this.#focus = undefined;
  }

  /** Before each key that is meant for the question. */
  noteKey(): void {
    const [asked] = this.#queue;
    if (asked && this.input.editor.isEmpty) this.#isEarly = !isSettled(asked);
  }

  answer(typed: string): void {
    const [asked] = this.#queue;
    if (!asked) return;
    const answer = readAnswer(typed, asked.question, asked.call.isFolded);
    if (typeof answer === "string") {
      asked.problem = answer;
      this.input.editor.replace(typed);
      this.#isEarly = false;
    } else if (this.#isEarly) {
      asked.problem = "Keys typed as this appeared were ignored.";
      // So that keys which go on repeating never catch up with it.
      asked.seenAt = performance.now();
    } else if (answer.choice === "view") this.#context.print(callLines(asked.question, true).lines);
    else asked.decide(replyTo(answer, this.#context));
  }

  /** The first question, in at most `rows`. */
  panel({ columns, rows }: Size): Line[] {
    const [asked] = this.#queue;
    if (!asked) return [];
    const { question, call, problem } = asked;
    const heading = headingOf(question, this.#queue.length - 1);
    const whole = [heading, ...call.lines, ...explanationOf(question, call.isFolded)];
    // A call can be of any size, and only what could fit is worth wrapping.
    const isHuge = whole.reduce((sum, line) => sum + render(line, false).length, 0) > columns * rows;
    const lines = isHuge ? whole : whole.flatMap((line) => wrapLine(line, columns));
    const note = this.hasKeyboard ? problem : "Send your message first, or press Tab to answer.";
    const notes = note ? wrapLine(toned(`  ${note}`, "warn"), columns) : [];
    asked.seenAt ??= performance.now();
    const isCut =
      isHuge || lines.length + notes.length > rows || lines.some((line) => widthOf(render(line, false)) > columns);
    if (!isCut) return [...lines, ...notes];
    // Nobody should allow what they could not read.
    if (!asked.isPrinted) this.#context.print(whole);
    asked.isPrinted = true;
    return [heading, toned("  Scroll up to read it all.", "warn"), ...notes];
  }
}
