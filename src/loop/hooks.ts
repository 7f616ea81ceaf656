import type { HookEventInput } from "../policy/hooks/protocol.js";
import type { HookOutcome } from "../policy/hooks/runner.js";
import type { Agent } from "./agent.js";

/** Nothing, and at once, when the event has no hooks. */
export function runHooks({ setup, host }: Agent, input: HookEventInput): Promise<HookOutcome> | undefined {
  return setup.hookEvents.has(input.hook_event_name) ? host.runHooks(input) : undefined;
}

/** What hooks have to say, marked so that the model does not take it for a tool's output or the user's words. */
export function fromHooks(words: readonly (string | undefined)[]): string[] {
  return words.flatMap((said) => (said?.trim() ? [`<hook>\n${said.trim()}\n</hook>`] : []));
}
