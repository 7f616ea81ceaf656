import { UsageError } from "../../base/errors.js";
import { Lock } from "../../base/lock.js";
import { resolveHome } from "../../runs/stored-runs.js";
import { FRAME_MS, type Size } from "../progress/frame.js";
import type { Picture } from "../terminal/redraw.js";
import { completionsOf, isCommand, runCommand } from "./commands.js";
import { type Beginning, Dialogue } from "./dialogue.js";
import { History } from "./history.js";
import { InputLine } from "./input-line.js";
import { type Input, readKeys } from "./keys.js";
import { pictureOf } from "./picture.js";
import { Questions } from "./questions.js";
import { Stage } from "./stage.js";

/** Joins the keyboard and the screen to a dialogue, until the user leaves. */
export class Conversation {
  readonly dialogue: Dialogue;
  readonly #stage = new Stage((size) => this.#paint(size));
  readonly #input: InputLine;
  readonly #questions: Questions;
  /** The last key was a Ctrl-C that did not leave, so another one does. */
  #isWarned = false;
  readonly #commands = new Lock();
  #leave: () => void = () => undefined;
  #fail: (error: unknown) => void = () => undefined;

  constructor(beginning: Beginning) {
    this.#input = new InputLine(new History(resolveHome(beginning.options.home)));
    this.#questions = new Questions({
      print: (lines) => this.dialogue.narrator.aside(lines),
      giveBack: (text) => this.#input.editor.insert(text),
    });
    const options = { ...beginning.options, canUseTool: this.#questions.ask };
    this.dialogue = new Dialogue(this.#stage, { ...beginning, options }, (error) => this.#fail(error));
  }

  /** Resolves once the user has left, or `signal` has ended it, and the run has stopped. */
  async hold(signal: AbortSignal, prompt: string | undefined): Promise<void> {
    const over = new Promise<void>((resolve, reject) => {
      [this.#leave, this.#fail] = [resolve, reject];
    });
    if (signal.aborted) this.#leave();
    signal.addEventListener("abort", this.#leave);
    process.stdin.on("end", this.#leave).on("error", this.#leave);
    this.#stage.open();
    const stopReading = readKeys(process.stdin, (input) => this.#take(input));
    const clock = setInterval(() => this.#isAtWork && this.#stage.refresh(), FRAME_MS);
    try {
      if (prompt) this.#send(prompt);
      await over;
    } finally {
      clearInterval(clock);
      stopReading();
      this.#stage.close();
      await this.dialogue.close();
    }
  }

  get #isAtWork(): boolean {
    return this.dialogue.isInTurn || this.dialogue.hasChildrenAtWork;
  }

  #take(input: Input): void {
    const wasWarned = this.#isWarned;
    this.#isWarned = false;
    this.#stage.refresh();
    if (this.#questions.take(input) || (input.kind === "key" && this.#obey(input.name, wasWarned))) return;
    const line = this.#input.take(input, this.#stage.size.columns);
    if (line === undefined) return;
    if (isCommand(line, this.dialogue)) this.#command(line);
    else this.#send(line);
  }

  /** Whether `key` is one that does more than edit. */
  #obey(key: string, wasWarned: boolean): boolean {
    if (key === "escape") void this.#attempt(this.dialogue.interrupt(true));
    else if (key === "ctrl-c") this.#backOut(wasWarned);
    else if (key === "ctrl-d" && this.#input.editor.isEmpty) this.#leave();
    else if (key === "tab") this.#completeOrAnswer();
    else if (key === "ctrl-l") this.#stage.clear();
    else if (key === "ctrl-z") this.#suspend();
    else return false;
    return true;
  }

  #backOut(wasWarned: boolean): void {
    if (!this.#input.editor.isEmpty) return this.#input.clear();
    if (wasWarned || !this.#isAtWork) return this.#leave();
    this.#isWarned = true;
    void this.#attempt(this.dialogue.interrupt(false));
  }

  #completeOrAnswer(): void {
    const { editor } = this.#input;
    const [first, second] = completionsOf(editor.text, this.dialogue);
    if (!first) this.#questions.takeKeyboard();
    else if (!second) editor.replace(`${first} `);
  }

  #suspend(): void {
    this.#stage.close();
    // As the terminal would, were it not in raw mode. This returns when the shell continues the job.
    process.kill(0, "SIGTSTP");
    this.#stage.open();
  }

  #send(text: string): void {
    const { editor } = this.#input;
    void this.#attempt(this.dialogue.say(text), () => editor.isEmpty && editor.replace(text));
  }

  #command(line: string): void {
    const { dialogue } = this;
    // In turn, so that each answer stands below its command.
    void this.#commands.run(() => {
      dialogue.narrator.user(line);
      const context = { dialogue, size: this.#stage.size, leave: this.#leave };
      return this.#attempt(runCommand(line, context).then((lines) => dialogue.narrator.tell(...lines)));
    });
  }

  /** A refusal is said, and the conversation goes on. Any other error ends it. */
  #attempt(work: Promise<void>, onRefusal?: () => unknown): Promise<void> {
    return work.catch((error: unknown) => {
      if (!(error instanceof UsageError)) return this.#fail(error);
      this.dialogue.narrator.tell([{ text: "error: ", tone: "bad" }, error.message]);
      onRefusal?.();
    });
  }

  #hint(): string {
    const { dialogue } = this;
    const completions = completionsOf(this.#input.editor.text, dialogue);
    if (this.#questions.hasKeyboard) return "Enter answers · Escape goes back to your message";
    if (this.#isWarned) return `Ctrl-C again leaves${dialogue.hasChildrenAtWork ? ", and stops the children" : ""}`;
    if (completions.length > 0) return completions.join("  ");
    return dialogue.isInTurn ? "Escape interrupts · /help" : "Enter sends · Ctrl-J starts a new line · /help";
  }

  #paint(size: Size): Picture {
    const { narrator, progress, waiting, link } = this.dialogue;
    const view = {
      reply: narrator.preview(),
      endsInGap: this.#stage.endsInGap,
      progress: link.job && progress,
      waiting,
      questions: this.#questions,
      input: this.#input,
      hint: this.#hint(),
      costUsd: progress.board.costUsd,
    };
    return pictureOf(view, size, performance.now());
  }
}
