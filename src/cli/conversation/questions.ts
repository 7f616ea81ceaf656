import type { CanUseTool, Decision, Question } from "../../index.js";
import type { Size } from "../progress/frame.js";
import { callLines } from "../questions/call.js";
import { type Choice, DECISIONS, explanationOf, headingOf, meaningsOf } from "../questions/choices.js";
import { SETTLE_MS } from "../terminal/keyboard.js";
import { type Line, render } from "../terminal/text.js";
import { widthOf } from "../terminal/width.js";
import type { Input } from "./keys.js";
import { toned, wrapLine } from "./rows.js";

interface Asked {
  question: Question;
  call: ReturnType<typeof callLines>;
  decide(decision: Decision): void;
  /** When the screen first showed it. */
  seenAt?: number;
  /** An answer came too soon to be meant for it. */
  wasRushed?: boolean;
  /** The screen had no room for all of it. */
  isCut?: boolean;
}

interface QuestionsContext {
  print(lines: Line[]): void;
  /** Takes back what turned out to be no answer. */
  giveBack(text: string): void;
}

function isSettled({ seenAt = Infinity }: Asked): boolean {
  return performance.now() - seenAt >= SETTLE_MS;
}

function choicesOf({ question, call }: Asked): Choice[] {
  return [...meaningsOf(question, call.isFolded).keys()];
}

/** The questions of a whole tree, one at a time. One gets the keyboard only when the user gives it. */
export class Questions {
  readonly #context: QuestionsContext;
  readonly #queue: Asked[] = [];
  /** What has been typed of an answer. Nothing while the input line has the keyboard. */
  #typed: string | undefined;
  /** The keyboard was given before the question could have been read, as by keys that were repeated. */
  #isEarly = false;

  constructor(context: QuestionsContext) {
    this.#context = context;
  }

  readonly ask: CanUseTool = (_toolName, _input, { question, signal }) =>
    new Promise((resolve) => {
      const asked: Asked = {
        question,
        call: callLines(question),
        decide: (decision) => {
          const place = this.#queue.indexOf(asked);
          if (place === 0) this.#typed = undefined;
          if (place !== -1) this.#queue.splice(place, 1);
          resolve(decision);
        },
      };
      this.#queue.push(asked);
      signal.addEventListener("abort", () => asked.decide("deny"));
    });

  get hasKeyboard(): boolean {
    return this.#typed !== undefined;
  }

  takeKeyboard(): void {
    const [asked] = this.#queue;
    if (!asked) return;
    this.#typed = "";
    this.#isEarly = !isSettled(asked);
    // Nobody should allow what they could not read.
    if (asked.isCut) this.#context.print(this.#linesOf(asked));
  }

  /** Whether `input` was for the question. What cannot be part of an answer gives the keyboard back. */
  take(input: Input): boolean {
    const [asked] = this.#queue;
    const typed = this.#typed;
    if (!asked || typed === undefined) return false;
    const choiceFor = (start: string): Choice | undefined =>
      choicesOf(asked).find((choice) => choice.startsWith(start.toLowerCase()));
    if (input.kind !== "key") {
      const isAnswer = input.kind === "typed" && choiceFor(typed + input.text) !== undefined;
      this.#typed = isAnswer ? typed + input.text : undefined;
      if (!isAnswer) this.#context.giveBack(typed);
      return isAnswer;
    }
    if (input.name === "backspace") this.#typed = typed.slice(0, -1);
    else if (["tab", "escape", "ctrl-c", "ctrl-d"].includes(input.name)) this.#typed = undefined;
    else if (input.name === "return" && typed) this.#choose(asked, choiceFor(typed) ?? "no");
    return true;
  }

  /** The first question, in at most `rows`. The last line is where its answer is typed. */
  panel({ columns, rows }: Size): Line[] {
    const [asked] = this.#queue;
    if (!asked) return [];
    // A call can be of any size, and only what could fit is worth wrapping.
    const whole = this.#linesOf(asked);
    const isHuge = whole.reduce((sum, line) => sum + render(line, false).length, 0) > columns * rows;
    const lines = isHuge ? whole : whole.flatMap((line) => wrapLine(line, columns));
    const initials = choicesOf(asked)
      .map((choice) => choice[0])
      .join("/");
    const isTall = isHuge || lines.length >= rows;
    asked.seenAt ??= performance.now();
    asked.isCut = isTall || lines.some((line) => widthOf(render(line, false)) > columns);
    const again = asked.wasRushed ? "Keys typed as this appeared were ignored. " : "";
    const prompt: Line = this.hasKeyboard
      ? [{ text: `  Allow it? [${initials}] `, tone: "bold" }, this.#typed ?? ""]
      : toned(isSettled(asked) ? `  ${again}Press Tab to ${asked.isCut ? "read it all and " : ""}answer.` : "", "warn");
    if (!isTall) return [...lines, prompt];
    // It has just been printed whole.
    if (this.hasKeyboard) return [...lines.slice(0, 1), toned("  Scroll up to read it all.", "warn"), prompt];
    return [...lines.slice(0, Math.max(1, rows - 2)), toned("  …", "dim"), prompt];
  }

  #choose(asked: Asked, choice: Choice): void {
    if (this.#isEarly) {
      [this.#typed, asked.wasRushed] = [undefined, true];
      // So that keys which go on repeating never catch up with it.
      asked.seenAt = performance.now();
      return;
    }
    if (choice !== "view") return asked.decide(DECISIONS[choice]);
    this.#context.print(callLines(asked.question, true).lines);
    this.#typed = "";
  }

  #linesOf({ question, call }: Asked): Line[] {
    return [headingOf(question, this.#queue.length - 1), ...call.lines, ...explanationOf(question, call.isFolded)];
  }
}
