import type { AgentState } from "../transcript/agent-state.js";

/** Anything longer is taken to have substance, whatever its words. */
const SHORT_REMARK = 200;
const NARRATION =
  /^(ok(ay)?[,.!]? )?(let me|let's|i'll|i will|i need|i'm going|i am going|now|next|first|\w+ing)\b|(:|\.\.\.|…)$/i;
const SIGN_OFF =
  /^\W*(ok|okay|done|all done|all set|finished|complete|completed|(the |my )?(task|work) (is )?(now )?(done|complete|completed|finished)|that's all|that is all|i'm done|i am done)\W*$|\babove\b|\blet me know\b/i;

function isNarration(remark: string): boolean {
  return remark.length < SHORT_REMARK && NARRATION.test(remark.trim());
}

function isSignOff(remark: string): boolean {
  return remark.length < SHORT_REMARK && SIGN_OFF.test(remark);
}

/**
 * The report of an agent whose last reply said `last`, or nothing if it gave none. Models sometimes send the report
 * along with a final call, and then end on a blank or a sign-off.
 */
export function reportOf({ counters }: AgentState, last: string): string | undefined {
  const { report: sentBack } = counters.sentBack;
  // A few words on what a reviewer asked for do not replace the report that it sent back.
  if (last.length < Math.min(SHORT_REMARK, sentBack.length) && !isNarration(sentBack))
    return `${sentBack}\n\n${last}`.trimEnd();
  if (last !== "" && !isSignOff(last)) return last;
  const earlier = counters.remarks.at(last === "" ? -1 : -2);
  const report = [earlier && !isNarration(earlier) ? earlier : "", last].filter(Boolean).join("\n\n");
  return report || undefined;
}
