import * as z from "zod";
import { messageOf } from "../../base/errors.js";
import { nestsTooDeeply, TOO_DEEP } from "../../base/nesting.js";
import { oneLine } from "../../base/text.js";
import type { HookEvent } from "./protocol.js";

/** Room for an `updatedInput` that holds a whole file. */
const MAX_OUTPUT_BYTES = 4 * 1024 * 1024;

const text = z.string().nullish();

const outputSchema = z.object({
  continue: z.boolean().nullish(),
  stopReason: text,
  systemMessage: text,
  decision: z.enum(["block", "approve"]).nullish(),
  reason: text,
  // A denial at the wrong level must not pass for silence.
  permissionDecision: z.never("belongs inside hookSpecificOutput").optional(),
  hookSpecificOutput: z
    .object({
      hookEventName: text,
      additionalContext: text,
      permissionDecision: z.enum(["allow", "ask", "defer", "deny"]).nullish(),
      permissionDecisionReason: text,
      updatedInput: z.record(z.string(), z.unknown()).nullish(),
      updatedToolOutput: z.json().optional(),
    })
    .nullish(),
});

/** What came of one hook, whatever its kind. */
export interface HookReply {
  output?: z.infer<typeof outputSchema>;
  /** Output that was not JSON. */
  plainText?: string;
  /** The error output of a command that exited with 2. */
  objection?: string;
  /** How the hook went wrong. */
  failure?: string;
}

/** The start of a stream of any length. */
export class CappedOutput {
  readonly #chunks: Uint8Array[] = [];
  #size = 0;

  add(chunk: Uint8Array): void {
    if (!this.overflowed) this.#chunks.push(chunk);
    this.#size += chunk.length;
  }

  get overflowed(): boolean {
    return this.#size > MAX_OUTPUT_BYTES;
  }

  get text(): string {
    return Buffer.concat(this.#chunks).toString().trim();
  }
}

export function replyFromText(printed: CappedOutput, event: HookEvent): HookReply {
  const { text: plainText, overflowed } = printed;
  if (!plainText.startsWith("{")) return { plainText };
  if (overflowed) return { failure: `its JSON is over the limit of ${MAX_OUTPUT_BYTES} bytes` };
  try {
    return replyFromValue(JSON.parse(plainText), event);
  } catch (error) {
    return { failure: `its output is broken JSON (${oneLine(messageOf(error), 200)})` };
  }
}

export function replyFromValue(value: unknown, event: HookEvent): HookReply {
  if (nestsTooDeeply(value)) return { failure: `its output is ${TOO_DEEP}` };
  const { data: output, error } = outputSchema.safeParse(value ?? {});
  if (!output) {
    const problems = error.issues.map(({ path, message }) => [...path.slice(-1), message].join(": "));
    return { failure: `its output is not valid (${problems.join("; ")})` };
  }
  const meantFor = output.hookSpecificOutput?.hookEventName ?? event;
  // An agent file's Stop hook runs as SubagentStop.
  const fits = meantFor === event || (meantFor === "Stop" && event === "SubagentStop");
  return fits ? { output } : { failure: `its output is for ${oneLine(meantFor, 50)}, not ${event}` };
}
