import { UsageError } from "../../base/errors.js";
import { leastTokensIn } from "../../base/text.js";
import { DEFAULT_TYPE } from "../../config/agent-types.js";
import { KINDS } from "../../transcript/kinds.js";
import { windowSettingOf } from "./own-servers.js";
import type { Session } from "./session.js";
import { Setups } from "./setups.js";

/** What every request of an agent holds, whatever its task. By default it is a child of the root. */
export function fixedBytesOf(session: Session, type: string, model = session.plan.models.child, depth = 1): number {
  const { system, tools } = new Setups(session, "", []).get(type, model, depth);
  return Buffer.byteLength(system + JSON.stringify(tools) + session.plan.files.instructions);
}

/** Refuses a prompt that would not fit even in an empty context. */
export function checkFits(session: Session, prompt: string): void {
  const { kind, models, settings } = session.plan;
  if (KINDS[kind].hasAttempts) return;
  const [model, depth] = KINDS[kind].hasParent ? [models.parent, 0] : [models.child, 1];
  const info = session.models.info(model);
  const own = leastTokensIn(Buffer.byteLength(prompt));
  const fixed = leastTokensIn(fixedBytesOf(session, settings.agent ?? DEFAULT_TYPE, model, depth));
  if (own + fixed <= info.window) return;
  const window = windowSettingOf(info);
  throw new UsageError(
    `The prompt is about ${own} tokens, or ${own + fixed} with the system prompt, tools and instruction files, and the context window is ${info.window}. ` +
      (own > fixed ? `Put the long part in a file that agents can read, or raise ${window}.` : `Raise ${window}.`),
  );
}
