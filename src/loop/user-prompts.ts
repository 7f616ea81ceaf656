import type { Agent, Ending } from "./agent.js";
import { runHooks } from "./hooks.js";
import type { Letter } from "./host.js";
import { readMail } from "./notices.js";

/** Stands in the history for the words that were refused. */
export const REFUSED = "<runtime-notice>A hook refused a message of the user's. Do nothing about it.</runtime-notice>";

/** The other kinds of UserPromptSubmit hook have run when the user spoke. Those that ask a model need an agent at work. */
export async function refusalOf(agent: Agent, prompt: string): Promise<Ending | undefined> {
  const hooks = await runHooks(agent, { hook_event_name: "UserPromptSubmit", prompt });
  if (hooks?.blocked === undefined) return undefined;
  const error = `A UserPromptSubmit hook refused it: ${hooks.blocked}`;
  return { status: "failed", cause: "stopped_by_hook", error, report: "" };
}

/** Reads the agent's mail. A message of the user's that a hook refuses ends the turn. */
export async function takeMail(agent: Agent, letters: readonly Letter[]): Promise<Ending | undefined> {
  let ending: Ending | undefined;
  for (const letter of letters) {
    const refusal = letter.isPrompt ? await refusalOf(agent, letter.text) : undefined;
    readMail(agent, [refusal ? { ...letter, text: REFUSED } : letter]);
    ending ??= refusal;
  }
  return ending;
}
