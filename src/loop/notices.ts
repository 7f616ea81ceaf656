import type { AgentRecordOf, Limit, Notice } from "../transcript/agent-records.js";
import type { Cause } from "../transcript/cause.js";
import { text } from "../transcript/content.js";
import { runPaths } from "../transcript/run-paths.js";
import type { Agent } from "./agent.js";
import type { Letter } from "./host.js";

const wrapUp = (why: string): string =>
  `${why}, so this is your last reply. Call no tools: they will not run. Write your report now: what you found, what you changed, and what is left undone.`;

const NOTICES: Record<Notice, string> = {
  max_turns: wrapUp("You have used your turns"),
  budget: wrapUp("Your budget is nearly spent"),
  timeout: wrapUp("Your time is nearly up"),
  context_exhausted: wrapUp("Your context is full and cannot be made smaller"),
  continue_text: "Your reply was cut off. Continue from the exact point where it stopped, repeating nothing.",
  call_too_long:
    "Your last reply passed the output limit and was dropped, so none of its calls ran. Do the work in smaller steps.",
  ask_for_report:
    "Your last reply was empty, and your final reply is all that will be read. Write your report now: what you found, what you changed, and what is left undone.",
  announced_work:
    "You said what you would do next, but made no call, and a reply without a call ends your work. Go on with it now. If you are done, write your whole report.",
  call_as_text:
    "Your reply holds a tool call as text, so nothing ran. Make it again as a real tool call. If it was a quotation, give your answer again with the quotation in a code block and a sentence after it.",
  call_lost:
    "Your last reply was lost. If it was a tool call, it could not be read and did not run: make it again, in valid JSON and with the exact name of one of your tools. Otherwise give your answer in plain words.",
  going_in_circles:
    "You keep making the same calls, and their results do not change. Do something else, or write your report. To wait for something, run one command that returns when it is ready. If you keep repeating them, you will be stopped.",
  repeated_call:
    "You have made the same call three times in a row, and it failed each time. Do something else, or report what blocks you. If you keep repeating it, you will be stopped.",
};

export const LIMIT_REACHED: Record<Limit, { cause: Cause; error: string }> = {
  max_turns: { cause: "max_turns", error: "It reached its limit of turns (--max-turns)." },
  budget: { cause: "child_budget", error: "It reached its budget (--child-budget-usd)." },
  timeout: { cause: "child_timeout", error: "It reached its time limit (--child-timeout)." },
  context_exhausted: { cause: "context_full", error: "Its context window is full, and compaction no longer helps." },
};

/** A word from the runtime, added to the conversation. */
export function tell(
  { transcript }: Agent,
  words: string,
  marks: Pick<AgentRecordOf<"user">, "notice" | "sentBackBy" | "folder">,
): void {
  transcript.append({
    type: "user",
    kind: "notice",
    ...marks,
    content: [text(`<runtime-notice>${words}</runtime-notice>`)],
  });
}

export function notify(agent: Agent, notice: Notice): void {
  tell(agent, NOTICES[notice], { notice });
}

export function readMail({ transcript }: Agent, letters: readonly Letter[]): void {
  for (const { id: mail, kind, text: body } of letters) {
    transcript.append(
      kind === "compact" ? { type: "compaction_requested", mail } : { type: "user", kind, mail, content: [text(body)] },
    );
  }
}

export function tellFolder(agent: Agent): void {
  const folder = agent.policy.cwd;
  const outputs = runPaths.outputs(agent.setup.runDir, agent.assignment.headId);
  tell(
    agent,
    `Your working folder is now ${folder}. Use it in place of the old one, and read files again before you change them. Saved outputs are in ${outputs}, and your scratch folder is ${agent.policy.scratchDir}.`,
    { folder },
  );
}

/** How an agent ends when brood has let it down. */
export function internalError(what: string): { status: "failed"; cause: Cause; error: string } {
  return { status: "failed", cause: "internal_error", error: `brood itself failed: ${what}` };
}
