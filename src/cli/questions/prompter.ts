import type { CanUseTool, Question } from "../../index.js";
import { resolveHome } from "../../runs/stored-runs.js";
import { replayRun } from "../../transcript/run-journal.js";
import type { Board } from "../progress/board.js";
import type { Screen } from "../progress/screen.js";
import { askOnTerminal } from "../terminal/keyboard.js";
import { stderr } from "../terminal/output.js";
import { rowsTaken } from "../terminal/redraw.js";
import type { Line } from "../terminal/text.js";
import { type Answer, readAnswer, replyTo, type Saving } from "./answers.js";
import { callLines, unbroken } from "./call.js";
import { explanationOf, headingOf, meaningsOf } from "./choices.js";

function headingOn(board: Board, question: Question, others: number): Line {
  const { parent } = board.row(question.agentId);
  return headingOf(question, others, parent?.parent && parent.label);
}

/** For lines that do not fit on the screen with a heading and a prompt. */
export function warningIfTall(lines: Line[]): Line[] {
  const isTall = rowsTaken(lines) + 3 > (process.stderr.rows || Number.POSITIVE_INFINITY);
  return isTall ? [[{ text: "  The start is off the screen. Scroll up to read it all.", tone: "warn" }]] : [];
}

async function ask(
  question: Question,
  heading: () => Line,
  signal: AbortSignal,
  erases: boolean,
): Promise<Exclude<Answer, { choice: "view" }>> {
  for (let whole = false; ; whole = true) {
    const { lines: call, isFolded } = callLines(question, whole);
    const meanings = meaningsOf(question, isFolded);
    const explanation = explanationOf(question, isFolded);
    const choices = [...meanings.keys()];
    const answer = await askOnTerminal<Answer>({
      lines: () => ["", heading(), ...call, ...warningIfTall([...call, ...explanation]), ...explanation],
      prompt: [
        { text: `  Allow it? [${choices.map((word) => (word === "no" ? "N" : word[0])).join("/")}] `, tone: "bold" },
      ],
      read(typed) {
        const read = readAnswer(typed, question, isFolded);
        return typeof read === "string"
          ? { problem: [{ text: `  ${unbroken(read)}`, tone: "warn" }] }
          : { answer: read };
      },
      otherwise: { choice: "no", reason: "" },
      signal,
      erases,
    });
    if (answer.choice !== "view") return answer;
  }
}

/** Puts the questions of a whole tree to the person at the terminal, one at a time. */
export function prompter(screen: Screen, board: Board): CanUseTool {
  const saving: Saving = {
    place: () => ({ cwd: replayRun(board.start?.dir ?? "", () => undefined).header.cwd, home: resolveHome(undefined) }),
    tell: (line) => stderr.line(line),
  };
  const open = new Set<AbortSignal>();
  const countOthers = (): number => [...open].filter(({ aborted }) => !aborted).length - 1;
  return (_toolName, _input, { question, signal }) => {
    const heading = (): Line => {
      // What became of the last question belongs above this one.
      screen.catchUp();
      return headingOn(board, question, countOthers());
    };
    open.add(signal);
    return screen
      .take(async () =>
        signal.aborted ? "deny" : replyTo(await ask(question, heading, signal, screen.redraws), saving),
      )
      .finally(() => open.delete(signal));
  };
}
