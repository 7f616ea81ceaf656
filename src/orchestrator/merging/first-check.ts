import { UsageError } from "../../base/errors.js";
import { namesItem } from "../../base/fill-item.js";
import { formatDuration, oneLine } from "../../base/text.js";
import { outputNote } from "../../checks/verify.js";
import type { Isolation, IsolationOptions } from "../../workspace/isolation.js";
import type { RunContext } from "../run-context.js";
import { verifiesAtEnd } from "./ownership.js";

const PROGRESS_GAP_MS = 30_000;

/** Tries the user's set-up and check on the files as they are. A map whose check fails already would only spend in vain. */
export async function firstCheck(run: RunContext, open: () => Promise<Isolation>, signal: AbortSignal): Promise<void> {
  const { settings, isolates, queueUrl } = run.plan;
  const { verify, verifyTimeout } = settings;
  const setup = isolates && !run.state.kind.hasAttempts && !queueUrl ? settings.setup : undefined;
  if (!verify && !setup) return;
  if (setup) run.emit({ type: "notice", message: `Running \`${setup}\` in a copy.` });
  if (verify && !namesItem(verify))
    run.emit({ type: "notice", message: `Checking that \`${verify}\` passes before any change.` });
  const { ok, output, timedOut, command, differences } = await (await open()).checkBaseline(verify, signal);
  if (ok) return;
  const how = timedOut ? `timed out after ${verifyTimeout} s (--verify-timeout)` : "fails";
  const problem = `\`${command}\` ${how} before any change, in a copy of the working folder`;
  const heading = differences.length > 0 ? ["If it passes in your folder, this is how the copy differs:"] : [];
  const details = [outputNote(output.trimEnd()), ...heading, ...differences.map((line) => `- ${line}`)].join("\n");
  if (run.state.kind.hasItems && !verifiesAtEnd(run.plan)) {
    const remedy = timedOut
      ? "If it needs longer, raise that limit."
      : "Mend that first; or, if the job is to make it pass, add --verify-at end.";
    throw new UsageError(`${problem}, so no child's work could be merged. ${remedy} ${details}`);
  }
  run.warn(`${problem}. Only work that makes it pass will be merged. ${details}`);
}

/** Shows that a long check is alive, without a line for each of a run's many checks. */
export function progressOfChecks(run: RunContext): IsolationOptions["onProgress"] {
  let shownAt = -Infinity;
  return (command, elapsedMs, lastLine) => {
    if (performance.now() - shownAt < PROGRESS_GAP_MS) return;
    shownAt = performance.now();
    const state = lastLine ? `Its last line: ${oneLine(lastLine, 200)}` : "It has printed nothing.";
    run.emit({
      type: "notice",
      message: `\`${oneLine(command, 80)}\` has run for ${formatDuration(elapsedMs)}. ${state}`,
    });
  };
}
