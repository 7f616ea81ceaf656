import type { Command } from "commander";
import { plural } from "../../base/text.js";
import { answer, openRun } from "../../index.js";
import { outputFormatOf } from "../command.js";
import { checkoutHint, suggestion } from "../ending/suggestion.js";
import { printData, stderr } from "../terminal/output.js";
import { decisionLine } from "./listing.js";

/** For both `approve` and `deny`. */
export async function answerAction(
  run: string,
  id: string | undefined,
  { always }: { always?: boolean },
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  const decision = command.name() === "deny" ? "deny" : always ? "always" : "allow";
  const answered = await answer(run, decision, { id });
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
