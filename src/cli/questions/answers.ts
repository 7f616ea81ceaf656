import { UsageError } from "../../base/errors.js";
import { saveRules } from "../../config/settings/save-rules.js";
import type { CanUseTool, Question } from "../../index.js";
import { parseRules } from "../../policy/rules.js";
import { BUILTIN_TOOLS } from "../../tools/builtin.js";
import { warningLine } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";
import { unbroken } from "./call.js";
import { type Choice, meaningsOf, offeredRules } from "./choices.js";

export type Reply = Awaited<ReturnType<CanUseTool>>;

/** What a person has typed to a question. */
export type Answer =
  | { choice: "yes" | "always" }
  | { choice: "view" }
  | { choice: "no"; reason: string }
  | { choice: "rule" | "save"; rules: string[] };

/** Where a rule is saved, and who hears of it. */
export interface Saving {
  place(): { cwd: string; home: string };
  tell(line: Line): void;
}

/** The choice that the first word starts, and what follows it. */
export function choiceIn(typed: string, question: Question, isFolded: boolean): [Choice | undefined, string] {
  const [, word, rest = ""] = /^([a-z]+)(?:[\s,.:;!—–-]+([^]*))?$/i.exec(typed.trim()) ?? [];
  const choices = word ? [...meaningsOf(question, isFolded).keys()] : [];
  return [choices.find((choice) => choice.startsWith(word?.toLowerCase() ?? "")), rest];
}

/** Gives the problem, as a sentence, if it is no answer. */
export function readAnswer(typed: string, question: Question, isFolded: boolean): Answer | string {
  const [choice, rest] = choiceIn(typed, question, isFolded);
  if (choice === "no") return { choice, reason: rest };
  if (choice === "rule" || choice === "save") {
    if (!rest) return { choice, rules: offeredRules(question) };
    const source = { text: rest, anchor: "/", origin: "Nothing was allowed" };
    const { rules, unsupported } = parseRules([source], "allow", [
      ...new Set([...BUILTIN_TOOLS.keys(), question.toolName]),
    ]);
    return unsupported[0] ?? { choice, rules: [...new Set(rules.map(({ text }) => text))] };
  }
  // "Yes, but only the first" is no plain yes.
  return choice && !rest ? { choice } : "That is no answer. Type y or n, or give a reason, as in: no, use let";
}

/** The run's reply for an answer. A rule that cannot be saved still holds for the run. */
export async function replyTo(answer: Exclude<Answer, { choice: "view" }>, saving: Saving): Promise<Reply> {
  if (answer.choice === "no") return { behavior: "deny", message: answer.reason };
  if (!("rules" in answer)) return answer.choice === "yes" ? "allow" : "always";
  const { rules } = answer;
  const named = unbroken(rules.join(", "));
  try {
    saving.tell(
      answer.choice === "save"
        ? `Saved ${named} in ${await saveRules(rules, saving.place())}`
        : `This run now allows ${named}`,
    );
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    saving.tell(warningLine(`${named} holds for this run only. ${error.message}`));
  }
  return { behavior: "allow", rules };
}
