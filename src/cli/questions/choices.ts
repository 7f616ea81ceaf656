import type { Decision, Question } from "../../index.js";
import type { Line } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";
import { unbroken } from "./call.js";

export const DECISIONS = { yes: "allow", always: "always", no: "deny" } as const satisfies Record<string, Decision>;

export type Choice = keyof typeof DECISIONS | "view";

/** `employer` names the child that the asker works for, if it works for one. */
export function headingOf({ id, agent, toolName }: Question, others: number, employer?: string): Line {
  return [
    { text: "? ", tone: "warn" },
    { text: cellText(agent).replace(/^the/, "The"), tone: "bold" },
    `${employer ? `, working for ${cellText(employer)},` : ""} asks to use `,
    { text: cellText(toolName), tone: "bold" },
    { text: `  (${id}${others > 0 ? `; ${others} more waiting` : ""})`, tone: "dim" },
  ];
}

export function meaningsOf({ always }: Question, isFolded: boolean): Map<Choice, string> {
  const meanings = new Map<Choice, string>([["yes", "this once"]]);
  if (always.length > 0) meanings.set("always", `allow ${unbroken(always.join(", "))} for every agent of this run`);
  if (isFolded) meanings.set("view", "show the whole change");
  return meanings.set("no", "the agent goes on without it");
}

/** Why the question is asked, and what each answer does. */
export function explanationOf(question: Question, isFolded: boolean): Line[] {
  const meanings = [...meaningsOf(question, isFolded)];
  return [
    `  ${unbroken(question.reason)}`,
    ...meanings.map(([word, text]): Line => [`    ${word.padEnd(8)}`, { text, tone: "dim" }]),
  ];
}
