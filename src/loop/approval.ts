import { createHash } from "node:crypto";
import { redactKeys } from "../model/connection.js";
import type { Tool } from "../tools/tool.js";
import type { FileChange } from "../transcript/run-records.js";
import type { Agent } from "./agent.js";
import type { Host, Question } from "./host.js";
import { inputAnywhere } from "./moved.js";

function digestOf(agent: Agent, value: unknown): string {
  return createHash("sha256")
    .update(JSON.stringify(inputAnywhere(agent, value)))
    .digest("base64url")
    .slice(0, 22);
}

/** Without line numbers and context, which a change elsewhere in the file moves. */
function gistOf({ diff, ...rest }: FileChange): unknown {
  return { ...rest, diff: diff.filter((line) => /^[+-]/.test(line)) };
}

/**
 * Asks a person about a call. An answer is for the very call that was shown, which a hook or a redirect may make another
 * after a resume. A yes is also for the very change that was shown, so it is asked for again if the file has made that another.
 */
export async function askAbout(agent: Agent, tool: Tool<unknown, Host>, question: Question): ReturnType<Host["ask"]> {
  const { host, policy, setup, transcript } = agent;
  const key = `${question.key}/${digestOf(agent, question.input)}`;
  for (let allowed: string | undefined; ; ) {
    const change = await tool.preview?.(question.input, { policy, seen: transcript.state.seen });
    if (!change) return host.ask({ ...question, key });
    const digest = digestOf(agent, gistOf(change));
    // A call that can only fail by now is left to say so.
    if (allowed !== undefined && (allowed === digest || change.problem)) return "allowed";
    const answer = await host.ask({
      ...question,
      key: `${key}#${digest}`,
      reason: allowed ? `The file has changed since this was approved. ${question.reason}` : question.reason,
      change: { ...change, diff: change.diff.map((line) => redactKeys(line, setup.connections)) },
    });
    if (answer !== "allowed") return answer;
    allowed = digest;
  }
}
