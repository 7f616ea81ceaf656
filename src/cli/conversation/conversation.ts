import { UsageError } from "../../base/errors.js";
import { Lock } from "../../base/lock.js";
import { effectiveSettings } from "../../index.js";
import { resolveHome } from "../../runs/stored-runs.js";
import { suggestion } from "../ending/suggestion.js";
import { FRAME_MS, type Size } from "../progress/frame.js";
import type { Picture } from "../terminal/redraw.js";
import type { Line } from "../terminal/text.js";
import { commandNames, isCommand, runCommand } from "./commands.js";
import { type Completion, complete } from "./completion.js";
import { type Beginning, Dialogue } from "./dialogue.js";
import { History } from "./history.js";
import { InputLine } from "./input-line.js";
import { type Input, readKeys } from "./keys.js";
import { pictureOf } from "./picture.js";
import { Questions } from "./questions.js";
import { isShellCommand, ShellCommand } from "./shell-command.js";
import { Stage } from "./stage.js";

const CANDIDATES_SHOWN = 30;

/** Joins the keyboard and the screen to a dialogue, until the user leaves. */
export class Conversation {
  dialogue: Dialogue;
  readonly #stage = new Stage((size) => this.#paint(size));
  readonly #input: InputLine;
  readonly #questions: Questions;
  /** The last key was a Ctrl-C that did not leave, so another one does. */
  #isWarned = false;
  /** Lines are dealt with in turn, so that each answer stands below its command and each message follows it. */
  readonly #lines = new Lock();
  #shell: ShellCommand | undefined;
  #isOver = false;
  /** For the line as it was last completed, since every frame shows the candidates. */
  #completed: (Completion & { from: string }) | undefined;
  #leave: () => void = () => undefined;
  #fail: (error: unknown) => void = () => undefined;

  constructor(beginning: Beginning) {
    const home = resolveHome(beginning.options.home);
    this.#input = new InputLine(new History(home));
    this.#questions = new Questions({
      print: (lines) => this.dialogue.narrator.aside(lines),
      tell: (line) => this.dialogue.narrator.steps([line]),
      hasDraft: () => !this.#input.editor.isEmpty,
      place: () => ({ cwd: beginning.settings.cwd, home }),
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
      if (prompt) this.#inTurn(() => this.#send(prompt));
      await over;
    } finally {
      this.#isOver = true;
      clearInterval(clock);
      stopReading();
      this.#stage.close();
      await Promise.all([this.#shell?.stop(), this.dialogue.close()]);
    }
  }

  get #isAtWork(): boolean {
    return this.dialogue.isInTurn || this.dialogue.hasChildrenAtWork;
  }

  #take(input: Input): void {
    const wasWarned = this.#isWarned;
    this.#isWarned = false;
    this.#stage.refresh();
    if (input.kind === "key" && this.#obey(input.name, wasWarned)) return;
    const isAnswer = this.#questions.hasKeyboard;
    if (isAnswer) this.#questions.noteKey();
    const line = this.#focused.take(input, this.#stage.size.columns);
    if (line === undefined) return;
    if (isCommand(line, this.dialogue)) this.#inTurn(() => this.#command(line));
    else if (isShellCommand(line)) this.#inTurn(() => this.#runInShell(line));
    else if (isAnswer) this.#questions.answer(line);
    else this.#inTurn(() => this.#send(line));
    this.#questions.takeKeyboard();
  }

  get #focused(): InputLine {
    return this.#questions.hasKeyboard ? this.#questions.input : this.#input;
  }

  /** Whether `key` is one that does more than edit. */
  #obey(key: string, wasWarned: boolean): boolean {
    if (this.#shell && (key === "escape" || key === "ctrl-c")) void this.#shell.stop();
    else if (key === "escape") void this.#attempt(this.dialogue.interrupt(true));
    else if (key === "ctrl-c") this.#backOut(wasWarned);
    else if (key === "ctrl-d" && this.#input.editor.isEmpty && this.#focused.editor.isEmpty) this.#leave();
    else if (key === "tab") this.#tab();
    else if (key === "ctrl-l") this.#stage.clear();
    else if (key === "ctrl-z") this.#suspend();
    else return false;
    return true;
  }

  #backOut(wasWarned: boolean): void {
    if (!this.#focused.editor.isEmpty) return this.#focused.clear();
    if (wasWarned || !this.#isAtWork) return this.#leave();
    this.#isWarned = true;
    void this.#attempt(this.dialogue.interrupt(false));
  }

  get #completion(): Completion {
    const { dialogue } = this;
    const from = this.#focused.editor.text;
    if (this.#completed?.from !== from)
      this.#completed = { from, ...complete(from, commandNames(dialogue), dialogue.settings.cwd) };
    return this.#completed;
  }

  #tab(): void {
    const { editor } = this.#focused;
    const { candidates, line } = this.#completion;
    if (candidates.length === 0) this.#questions.tab();
    else editor.replace(line);
  }

  #suspend(): void {
    this.#stage.close();
    // As the terminal would, were it not in raw mode. This returns when the shell continues the job.
    process.kill(0, "SIGTSTP");
    this.#stage.open();
  }

  #inTurn(work: () => Promise<void>): void {
    void this.#lines.run(async () => (this.#isOver ? undefined : this.#attempt(work())));
  }

  #send(text: string): Promise<void> {
    const { editor } = this.#input;
    return this.#attempt(this.dialogue.say(text), () => editor.isEmpty && editor.replace(text));
  }

  async #command(line: string): Promise<void> {
    const { dialogue } = this;
    dialogue.narrator.user(line);
    const context = { dialogue, size: this.#stage.size, leave: this.#leave, startAfresh: () => this.#startAfresh() };
    dialogue.narrator.tell(...(await runCommand(line, context)));
  }

  async #runInShell(line: string): Promise<void> {
    this.dialogue.narrator.user(line);
    this.#shell = new ShellCommand();
    try {
      await this.#shell.run(line.slice(1).trim(), this.dialogue, () => this.#stage.refresh());
    } finally {
      this.#shell = undefined;
    }
  }

  async #startAfresh(): Promise<Line[]> {
    const { dialogue } = this;
    const options = await dialogue.givenOptions();
    const settings = { ...(await effectiveSettings(options)), onAsk: dialogue.settings.onAsk };
    await dialogue.release();
    const beginning = { options, settings, commands: dialogue.commands };
    this.dialogue = new Dialogue(this.#stage, beginning, (error) => this.#fail(error));
    this.#stage.clear();
    const { runId } = dialogue.link;
    return [
      "Your next message starts a new run.",
      ...(runId ? [suggestion("Return to the last with", `resume ${runId}`)] : []),
    ];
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
    const { candidates } = this.#completion;
    if (this.#shell) return "Escape stops the command";
    if (this.#isWarned) return `Ctrl-C again leaves${dialogue.hasChildrenAtWork ? ", and stops the children" : ""}`;
    if (candidates.length > 0) return candidates.slice(0, CANDIDATES_SHOWN).join("  ");
    if (this.#questions.hasKeyboard) return "Enter answers · Tab goes to your message · Escape interrupts";
    return dialogue.isInTurn ? "Escape interrupts · /help" : "Enter sends · Ctrl-J starts a new line · /help";
  }

  #paint(size: Size): Picture {
    const { narrator, progress, waiting, link } = this.dialogue;
    const view = {
      reply: [...narrator.preview(), ...(this.#shell?.preview() ?? [])],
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
