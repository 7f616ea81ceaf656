import * as z from "zod";
import { attempt, messageOf } from "../../base/errors.js";
import { nestsTooDeeply, TOO_DEEP } from "../../base/nesting.js";
import { oneLine } from "../../base/text.js";
import type { HookEvent } from "./protocol.js";

/** Room for an `updatedInput` that holds a whole file. */
const MAX_OUTPUT_BYTES = 4 * 1024 * 1024;
/** Of longer output this much of the end is kept too, since a verdict comes last. */
const END_BYTES = 64 * 1024;
const MAX_STARTS_TRIED = 100;
/** Also in single quotes, as Python prints a dict. */
const RESTRICTS =
  /["'](permissionDecision["']\s*:\s*["'](deny|ask|defer)|decision["']\s*:\s*["']block|continue["']\s*:\s*false|updated(Input|(MCP)?ToolOutput)["']\s*:)/i;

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
      updatedMCPToolOutput: z.json().optional(),
    })
    .transform((given) => ({ ...given, updatedToolOutput: given.updatedToolOutput ?? given.updatedMCPToolOutput }))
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

/** The start and the end of a stream of any length. */
export class CappedOutput {
  readonly #chunks: Uint8Array[] = [];
  #end: Uint8Array = new Uint8Array();
  #size = 0;

  add(chunk: Uint8Array): void {
    if (!this.overflowed) this.#chunks.push(chunk);
    else this.#end = Buffer.concat([this.#end, chunk]).subarray(-END_BYTES);
    this.#size += chunk.length;
  }

  get overflowed(): boolean {
    return this.#size > MAX_OUTPUT_BYTES;
  }

  get text(): string {
    return Buffer.concat([...this.#chunks, this.#end])
      .toString()
      .trim();
  }
}

export function replyFromText(printed: CappedOutput, event: HookEvent): HookReply {
  const { text: plainText, overflowed } = printed;
  if (!plainText.startsWith("{")) return replyAmidText(plainText, event);
  if (overflowed) return { failure: `its JSON is over the limit of ${MAX_OUTPUT_BYTES} bytes` };
  try {
    return replyFromValue(JSON.parse(plainText), event);
  } catch (error) {
    return { failure: `its output is broken JSON (${oneLine(messageOf(error), 200)})` };
  }
}

/**
 * A hook may log before it answers. Its answer then counts only as far as it restricts, since what it logs may be the
 * model's own input. One that cannot be made out is a failure, and never silence.
 */
function replyAmidText(plainText: string, event: HookEvent): HookReply {
  const isContext = event === "SessionStart" || event === "UserPromptSubmit";
  // Such a hook may well print a manual, with examples of answers.
  if (!RESTRICTS.test(plainText) || (isContext && !plainText.endsWith("}"))) return { plainText };
  const text = plainText.slice(0, plainText.lastIndexOf("}") + 1);
  const starts = Array.from(text.matchAll(/\{\s*"/g), ({ index }) => index).slice(-MAX_STARTS_TRIED);
  const failure = "it printed an answer amid other text. Print the JSON alone, and logs to stderr";
  for (const start of starts) {
    const { output } = replyFromValue(attempt(() => JSON.parse(text.slice(start))) ?? [], event);
    if (!output) continue;
    const specific = output.hookSpecificOutput;
    if (specific?.updatedInput || specific?.updatedToolOutput !== undefined) return { output, failure };
    const allows = output.decision === "approve" || specific?.permissionDecision === "allow";
    return RESTRICTS.test(text.slice(start)) && !allows ? { output } : { failure };
  }
  return { failure };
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
