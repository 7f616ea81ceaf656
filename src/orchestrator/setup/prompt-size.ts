import { UsageError } from "../../base/errors.js";
import { leastTokensIn } from "../../base/text.js";
import { DEFAULT_TYPE } from "../../config/agent-types.js";
import { KINDS } from "../../transcript/kinds.js";
import { windowSettingOf } from "./own-servers.js";
import type { Session } from "./session.js";
import { Setups } from "./setups.js";

/** Refuses a prompt that would not fit even in an empty context. */
export function checkFits(session: Session, prompt: string): void {
  const { kind, models, files } = session.plan;
  if (KINDS[kind].hasAttempts) return;
  const [model, depth] = KINDS[kind].hasParent ? [models.parent, 0] : [models.child, 1];
  const { system, tools, model: info } = new Setups(session, "", []).get(DEFAULT_TYPE, model, depth);
  const own = leastTokensIn(Buffer.byteLength(prompt));
  const fixed = leastTokensIn(Buffer.byteLength(system + JSON.stringify(tools) + files.instructions));
  if (own + fixed <= info.window) return;
  const window = windowSettingOf(info);
  throw new UsageError(
    `The prompt is about ${own} tokens, or ${own + fixed} with the system prompt, tools and instruction files, and the context window is ${info.window}. ` +
      (own > fixed ? `Put the long part in a file that agents can read, or raise ${window}.` : `Raise ${window}.`),
  );
}
