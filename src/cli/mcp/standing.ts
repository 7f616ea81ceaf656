// How a run stands, in the terminal's words, and what the caller can do next.
import { openRun, type RunResult } from "../../index.js";
import { itemsOf } from "../../runs/result.js";
import { isFinal } from "../../transcript/outcome.js";
import { answerLines } from "../answer.js";
import { isHalted, summaryLines } from "../ending/summary.js";
import { fellShort } from "../terminal/format.js";
import type { Jobs } from "./jobs.js";
import { PAGE_BYTES, pageWithRest } from "./page.js";

const SUMMARY_BYTES = PAGE_BYTES / 3;

function* adviceOn(result: RunResult): Iterable<string> {
  const { status, cause, questions, permission_denials: denials } = result;
  const items = itemsOf(result);
  if (questions.length > 0)
    yield "Only the user may answer a question. Tell them of it, and do not answer it yourself.";
  if (denials.some(({ flag, by_user, allowed_later }) => flag && !by_user && !allowed_later))
    yield "Only the user can allow more, by adding those flags to `brood mcp`.";
  if (status === "running") yield "It is still at work. Wait for it with status.";
  else if (cause === "budget_usd")
    yield "If you set its cap, resume continues it with a higher max_budget_usd. If the server's is used up, tell the user.";
  else if (cause === "budget_tokens") yield "Only the user can raise that cap. Tell them of it.";
  else if (cause?.startsWith("script_")) yield "resume takes a mended script, and keeps the agents that completed.";
  else if (
    isHalted(result) ||
    cause === "agents_failed" ||
    items.some(({ status }) => !isFinal(status) || fellShort(status))
  )
    yield "resume continues it, and pays for nothing twice.";
}

/** Fits a page. The answer comes last, so that nothing in it can pass for the summary. */
export async function standingOf(id: string, jobs: Jobs): Promise<string> {
  const hosted = jobs.get(id);
  // A run has its last record a moment before it can be resumed.
  let { result } = await openRun(id);
  if (hosted && result.status !== "running") {
    await hosted.ended;
    jobs.forget(id);
  } else if (hosted?.isOver) ({ result } = await openRun(id));
  const summary = pageWithRest(summaryLines(result), { run: id, part: "summary" }, SUMMARY_BYTES);
  const head = [summary.trimEnd(), ...(hosted?.takeNews() ?? []), ...adviceOn(result)].join("\n");
  if (result.status === "running") return head;
  const answer = pageWithRest(
    answerLines(result),
    { run: id },
    Math.max(SUMMARY_BYTES, PAGE_BYTES - Buffer.byteLength(head)),
  );
  return answer ? `${head}\n\nResult:\n${answer}` : head;
}
