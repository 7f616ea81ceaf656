import { type Agent, type Ending, mailboxOf } from "./agent.js";
import { compact, dropThinking } from "./compaction/compact.js";
import type { EarlyCalls } from "./early-calls.js";
import type { LoopEvent } from "./events.js";
import { handIn } from "./hand-in.js";
import { keepingCache } from "./keep-cache.js";
import { endingOf, nextStep } from "./next-step.js";
import { notify, tellFolder } from "./notices.js";
import { relay } from "./relay.js";
import { reportOf } from "./report.js";
import { review } from "./review.js";
import { urgeOn } from "./shortfall.js";
import { refuseTextCall } from "./text-calls.js";
import { runCalls } from "./tool-calls.js";
import { takeTurn } from "./turn.js";
import { takeMail } from "./user-prompts.js";

/** An agent that has had its say ends, unless it has mail to read, has work left, owes a report, or has its report sent back. */
async function finish(agent: Agent): Promise<Ending | undefined> {
  const { state } = agent.transcript;
  // Mail does not revive an agent that ended short, in a process that died before the run heard of it.
  if (state.end && state.end.status !== "completed" && state.end.at > agent.assignment.continuedAt) return state.end;
  if (state.reply) await handIn(agent, "reply");
  const letters = await keepingCache(agent, agent.host.awaitMail(mailboxOf(agent)));
  if (letters.length > 0) return takeMail(agent, letters);
  if (state.end) return state.end;
  if (urgeOn(agent)) return undefined;
  const report = reportOf(state, state.reply?.text ?? "");
  if (report) return review(agent, report);
  if (state.counters.notices.has("ask_for_report"))
    return endingOf(agent, {
      status: "failed",
      cause: "no_report",
      error: "It ended without a report, though it was asked for one.",
    });
  notify(agent, "ask_for_report");
  return undefined;
}

/** The one loop, for the parent and for every child. It throws when the agent is stopped or the run pauses. */
export async function* agentLoop(agent: Agent, early: EarlyCalls): AsyncGenerator<LoopEvent, Ending> {
  let ending: Ending | undefined;
  while (!ending) {
    agent.signal.throwIfAborted();
    const step = nextStep(agent);
    if (step.kind !== "run_calls") await early.drop();
    switch (step.kind) {
      case "request":
        ending = yield* relay((emit) => takeTurn(agent, early, emit));
        break;
      case "run_calls":
        yield* relay((emit) => runCalls(agent, early, emit));
        break;
      case "notify":
        notify(agent, step.notice);
        break;
      case "tell_folder":
        tellFolder(agent);
        break;
      case "compact":
        yield* relay((emit) => compact(agent, emit, step.overflowed ? {} : undefined));
        break;
      case "drop_thinking":
        yield* relay(async (emit) => dropThinking(agent, emit));
        break;
      case "refuse_text_call":
        ending = yield* relay(async (emit) => refuseTextCall(agent, emit));
        break;
      case "finish":
        ending = await finish(agent);
        break;
      case "end":
        ending = step.ending;
        break;
    }
  }
  return ending;
}
