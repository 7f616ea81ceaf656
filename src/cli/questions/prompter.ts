import type { CanUseTool, Decision, Question } from "../../index.js";
import type { Board } from "../progress/board.js";
import type { Screen } from "../progress/screen.js";
import { choose } from "../terminal/keyboard.js";
import type { Line } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";
import { callLines, unbroken } from "./call.js";

const DECISIONS = { yes: "allow", always: "always", no: "deny" } as const satisfies Record<string, Decision>;

function headingOf({ id, agentId, agent, toolName }: Question, board: Board, others: number): Line {
  const { parent } = board.row(agentId);
  const employer = parent?.parent ? `, working for ${cellText(parent.label)},` : "";
  return [
    { text: "? ", tone: "warn" },
    { text: parent ? cellText(agent) : "The parent", tone: "bold" },
    `${employer} asks to use `,
    { text: cellText(toolName), tone: "bold" },
    { text: `  (${id}${others > 0 ? `; ${others} more waiting` : ""})`, tone: "dim" },
  ];
}

async function ask(question: Question, heading: () => Line, signal: AbortSignal, erases: boolean): Promise<Decision> {
  for (let whole = false; ; whole = true) {
    const { lines: call, isFolded } = callLines(question, whole);
    const meanings = new Map<keyof typeof DECISIONS | "view", string>([["yes", "this once"]]);
    if (question.always.length > 0)
      meanings.set("always", `allow ${unbroken(question.always.join(", "))} for every agent of this run`);
    if (isFolded) meanings.set("view", "show the whole change");
    meanings.set("no", "the agent goes on without it");
    const isTall = call.length + meanings.size + 4 > (process.stderr.rows || Number.POSITIVE_INFINITY);
    const warning: Line = [
      { text: `  The call is ${call.length} lines long. Scroll up to read it all.`, tone: "warn" },
    ];
    const choices = [...meanings.keys()];
    const choice = await choose({
      lines: () => [
        "",
        heading(),
        ...call,
        ...(isTall ? [warning] : []),
        `  ${unbroken(question.reason)}`,
        ...[...meanings].map(([word, meaning]): Line => [`    ${word.padEnd(8)}`, { text: meaning, tone: "dim" }]),
      ],
      prompt: [
        { text: `  Allow it? [${choices.map((word) => (word === "no" ? "N" : word[0])).join("/")}] `, tone: "bold" },
      ],
      choices,
      otherwise: "no",
      signal,
      erases,
    });
    if (choice !== "view") return DECISIONS[choice];
  }
}

/** Puts the questions of a whole tree to the person at the terminal, one at a time. */
export function prompter(screen: Screen, board: Board): CanUseTool {
  const open = new Set<AbortSignal>();
  const countOthers = (): number => [...open].filter(({ aborted }) => !aborted).length - 1;
  return (_toolName, _input, { question, signal }) => {
    const heading = (): Line => {
      // What became of the last question belongs above this one.
      screen.catchUp();
      return headingOf(question, board, countOthers());
    };
    open.add(signal);
    return screen
      .take(async () => (signal.aborted ? "deny" : ask(question, heading, signal, screen.redraws)))
      .finally(() => open.delete(signal));
  };
}
