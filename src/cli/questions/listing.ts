import { plural } from "../../base/text.js";
import type { Decision, Question, RunResult } from "../../index.js";
import { suggestion } from "../ending/suggestion.js";
import type { Line } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";
import { callLines, unbroken } from "./call.js";

const DECIDED = { allow: "allowed", always: "always allowed", deny: "denied" } as const;

export function briefly({ toolName, summary }: Question): string {
  return cellText(`${toolName} ${summary}`);
}

export function decisionLine(question: Question, decision: Decision): Line {
  const verdict = { text: DECIDED[decision], tone: decision === "deny" ? "warn" : "good" } as const;
  return [`${cellText(question.agent)}: `, verdict, `: ${briefly(question)}`];
}

/** The questions that wait in a run, each with its call and the commands that answer it. */
export function* questionLines({ questions, session_id: run }: RunResult, most: number): Iterable<Line> {
  if (questions.length === 0) return;
  yield [{ text: `${plural(questions.length, "question waits", "questions wait")}:`, tone: "warn" }];
  for (const question of questions.slice(0, most)) {
    const { id, agent, toolName, reason, always } = question;
    const { lines, isFolded } = callLines(question);
    yield ["  ", { text: id, tone: "bold" }, `: ${cellText(agent)} asks to use ${cellText(toolName)}`];
    yield* lines;
    yield `    ${unbroken(reason)}`;
    if (isFolded) yield suggestion("    The whole change is in", `show ${run} --json`);
    yield suggestion("    Yes", `approve ${run} ${id}`);
    if (always.length > 0)
      yield suggestion(`    Always, for ${unbroken(always.join(", "))}`, `approve ${run} ${id} --always`);
    yield suggestion("    No", `deny ${run} ${id}`);
  }
  if (questions.length > most) yield suggestion(`  See the other ${questions.length - most} with`, `show ${run}`);
  if (questions.length === 1) return;
  // By their ids, since more may be waiting by the time that it is typed.
  const shown = questions.slice(0, most).map(({ id }) => id);
  yield suggestion(`  Yes to these ${shown.length}`, `approve ${run} ${shown.join(",")}`);
  yield suggestion("  No to all", `deny ${run} all`);
}
