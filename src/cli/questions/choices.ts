import type { Question } from "../../index.js";
import { EDIT_GRANT } from "../../policy/files.js";
import { widerRule } from "../../policy/shell/widen.js";
import type { Line } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";
import { unbroken } from "./call.js";

export type Choice = "yes" | "always" | "rule" | "save" | "view" | "no";

/** The grants as rules, each for its whole kind of command. None if an ask rule or a hook would ask all the same. */
export function offeredRules({ always }: Question): string[] {
  // As a rule, `Edit` would also cover secrets and files outside the working folder.
  const rules = always.map((grant) => (grant === EDIT_GRANT ? "Edit(./**)" : widerRule(grant)));
  const areRules = always.every((grant) => !/ despite the ask rule | at a private address$/.test(grant));
  return areRules ? [...new Set(rules)] : [];
}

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

export function meaningsOf(question: Question, isFolded: boolean): Map<Choice, string> {
  const { always } = question;
  const offered = unbroken(offeredRules(question).join(", "));
  const meanings = new Map<Choice, string>([["yes", "this once"]]);
  if (always.length > 0) meanings.set("always", `allow ${unbroken(always.join(", "))} for every agent of this run`);
  if (offered) {
    meanings.set("rule", `allow ${offered} in this run, or the rule that you type after r`);
    meanings.set("save", "as rule, and keep it for later runs in this project");
  }
  if (isFolded) meanings.set("view", "show the whole change");
  return meanings.set("no", "the agent goes on without it, and reads any reason that you type after n");
}

/** Why the question is asked, and what each answer does. */
export function explanationOf(question: Question, isFolded: boolean): Line[] {
  const meanings = [...meaningsOf(question, isFolded)];
  return [
    `  ${unbroken(question.reason)}`,
    ...meanings.map(([word, text]): Line => [`    ${word.padEnd(8)}`, { text, tone: "dim" }]),
  ];
}
