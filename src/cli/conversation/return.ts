import { plural } from "../../base/text.js";
import type { OpenedRun } from "../../index.js";
import { textOf } from "../../transcript/block-text.js";
import { isFinal } from "../../transcript/outcome.js";
import { replayRun } from "../../transcript/run-journal.js";
import { ROOT_ID } from "../../transcript/run-records.js";
import type { Dialogue } from "./dialogue.js";
import { toned } from "./rows.js";

function lastExchangeOf(run: OpenedRun): { asked: string; answered: string } {
  const last = { asked: run.prompt, answered: "" };
  for (const record of run.agent(ROOT_ID).transcript_path ? run.transcript(ROOT_ID) : []) {
    // The first message is recorded with the instruction files around it.
    if (record.type === "user" && record.kind === "message")
      Object.assign(last, { asked: textOf(record.content), answered: "" });
    if (record.type === "reply" && !record.discarded) last.answered = textOf(record.content) || last.answered;
  }
  return last;
}

/** Shows where a conversation stood, and takes its run up again, unless the user had interrupted the parent. */
export async function returnTo(
  run: OpenedRun,
  { narrator, link }: Dialogue,
  prompt: string | undefined,
): Promise<void> {
  const { asked, answered } = lastExchangeOf(run);
  const { root, agents } = replayRun(run.dir, () => undefined);
  narrator.user(asked);
  narrator.answer(answered);
  if (prompt) narrator.user(prompt);
  // A resume would set the parent going on the very work that was interrupted. A live run is refused, and should be now.
  if (prompt || root.status !== "cancelled" || run.result.status === "running") return link.start(prompt || undefined);
  const unfinished = [...agents.values()].filter(({ status }) => !isFinal(status)).length;
  const rest = unfinished > 0 ? ` Your next message also takes up ${plural(unfinished, "child", "children")}.` : "";
  narrator.tell(toned(`That turn was interrupted.${rest}`, "warn"));
}
