import type { Command } from "commander";
import { UsageError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { answer, openRun } from "../../index.js";
import { outputFormatOf } from "../command.js";
import { checkoutHint, suggestion } from "../ending/suggestion.js";
import { choose } from "../terminal/keyboard.js";
import { printData, stderr } from "../terminal/output.js";
import { callLines, unbroken } from "./call.js";
import { headingOf } from "./choices.js";
import { decisionLine } from "./listing.js";
import { warningIfTall } from "./prompter.js";

/** What waits now need not be what the person last saw, so they are shown it. Nothing if they say no. */
async function confirmed(
  run: string,
  id: string | undefined,
  always = false,
): Promise<{ run: string; id: string | undefined } | undefined> {
  const { session_id, questions } = (await openRun(run)).result;
  if (questions.length === 0) throw new UsageError(`Run ${session_id} has no question waiting.`);
  // `answer` lists them, and asks for an id.
  if (id === undefined && questions.length > 1) return { run: session_id, id: "" };
  const lines = questions.flatMap((question) => [
    headingOf(question, 0),
    ...callLines(question, true).lines,
    ...(always && question.always.length > 0 ? [`  Always allows ${unbroken(question.always.join(", "))}`] : []),
  ]);
  const choice = await choose({
    lines: () => [...lines, ...warningIfTall(lines)],
    prompt: [{ text: `  Allow ${questions.length === 1 ? "it" : `these ${questions.length}`}? [y/N] `, tone: "bold" }],
    choices: ["yes", "no"],
    otherwise: "no",
  });
  return choice === "yes" ? { run: session_id, id: questions.map((question) => question.id).join(",") } : undefined;
}

/** For both `approve` and `deny`. */
export async function answerAction(
  run: string,
  id: string | undefined,
  { always }: { always?: boolean },
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  const decision = command.name() === "deny" ? "deny" : always ? "always" : "allow";
  const isUnnamed = decision !== "deny" && (id === undefined || id === "all");
  const chosen =
    isUnnamed && process.stdin.isTTY && process.stderr.isTTY ? await confirmed(run, id, always) : { run, id };
  if (!chosen) throw new UsageError("Nothing was approved.");
  const answered = await answer(chosen.run, decision, { id: chosen.id });
  const { session_id, questions, live } = answered;
  await printData(format, { ...answered, decision }, () =>
    questions.map((question) => decisionLine(question, always && question.always.length === 0 ? "allow" : decision)),
  );

  const left = (await openRun(session_id)).result.questions.length;
  if (left > 0)
    stderr.line(suggestion(`${plural(left, "more question waits", "more questions wait")}`, `show ${session_id}`));
  if (live) stderr.line("The run is live, and goes on.");
  else await stderr.lines([suggestion("Continue with", `resume ${session_id}`), ...checkoutHint()]);
}
