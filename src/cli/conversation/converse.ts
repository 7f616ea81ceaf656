import { UsageError } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import { checkModels, type CommonOptions, effectiveSettings, openRun } from "../../index.js";
import { listCommands } from "../../orchestrator/setup/inspect.js";
import { kindOf } from "../../transcript/kinds.js";
import { nextSteps } from "../ending/next-steps.js";
import { suggestion } from "../ending/suggestion.js";
import { isHalted, summaryLines } from "../ending/summary.js";
import { EXIT } from "../exit-codes.js";
import { Interruption } from "../interruption.js";
import { stderr, warningLine } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";
import { Conversation } from "./conversation.js";
import type { Dialogue } from "./dialogue.js";
import { returnTo } from "./return.js";

function* endingLines({ result, settings, waiting }: Dialogue): Iterable<Line> {
  if (!result) return;
  yield "";
  for (const text of waiting) yield warningLine(`The parent has yet to read: ${oneLine(text, 60)}`);
  yield* summaryLines(result, settings);
  yield* nextSteps(result, { settings, isFollowUp: true });
  if (!isHalted(result)) yield suggestion("Return to it with", `resume ${result.session_id}`);
}

/** Talks with the parent on the terminal, in a new run or in the one that `start.resume` names. Trust is settled. */
export async function converse(
  settings: CommonOptions,
  start: { resume?: string; prompt?: string; name?: string },
): Promise<void> {
  const run = start.resume === undefined ? undefined : await openRun(start.resume, settings);
  if (run && !kindOf(run.result).hasParent)
    throw new UsageError(`Run ${run.id} is a ${run.result.kind}, which has no parent to talk with.`);
  const effective = await effectiveSettings(settings, run?.id);
  // The run would refuse a missing key or an unknown model too, but only once the first message has been typed.
  await checkModels(settings, run?.id);

  const interruption = new Interruption();
  const conversation = new Conversation({
    options: { ...settings, signal: interruption.signal, name: start.name },
    settings: { ...effective, onAsk: effective.onAsk ?? "prompt" },
    commands: await listCommands(settings, run?.id),
    earlier: run?.result,
  });
  const { model, cwd } = effective;
  stderr.line([
    { text: "brood", tone: "bold" },
    { text: `  ${model}, in ${cwd}`, tone: "dim" },
  ]);
  if (run) await returnTo(run, conversation.dialogue, start.prompt);
  await conversation.hold(interruption.signal, run ? undefined : start.prompt);
  process.exitCode = interruption.exitCode ?? EXIT.completed;
  await stderr.lines(endingLines(conversation.dialogue));
}
