import * as z from "zod";
import { invalid } from "./refusal.js";
import type { Script, ScriptedError, ScriptedMessage, ScriptedRequest } from "./types.js";

/** A tool call for the `calls` of a reply. */
export function call(name: string, input: unknown = {}): { name: string; input: unknown } {
  return { name, input };
}

const headers = z.record(z.string(), z.string()).optional();
const amount = z.number().min(0).optional();
const callFields = {
  name: z.string(),
  input: z.unknown().optional(),
  id: z.string().optional(),
  rawInput: z.string().optional(),
};

const messageReply = z.strictObject({
  text: z.string().optional(),
  thinking: z.string().optional(),
  calls: z.array(z.strictObject(callFields)).optional(),
  blocks: z
    .array(
      z.discriminatedUnion("type", [
        z.strictObject({ type: z.literal("text"), text: z.string() }),
        z.strictObject({ type: z.literal("thinking"), thinking: z.string() }),
        z.strictObject({ type: z.literal("redacted_thinking"), data: z.string().optional() }),
        z.strictObject({ type: z.literal("tool_use"), ...callFields }),
      ]),
    )
    .optional(),
  searches: z
    .array(
      z.strictObject({
        query: z.string(),
        results: z.array(z.strictObject({ url: z.string(), title: z.string() })).optional(),
        error: z.string().optional(),
      }),
    )
    .optional(),
  stopReason: z.string().optional(),
  stopDetails: z.unknown().optional(),
  outputTokens: amount,
  firstByteMs: amount,
  streamMs: amount,
  headers,
  fault: z.enum(["reset", "hang", "stall", "pings", "drop", "close", "overloaded"]).optional(),
});

const errorReply = z.strictObject({
  error: z.strictObject({
    status: z.int().min(300).max(599),
    type: z.string().optional(),
    message: z.string().optional(),
    code: z.string().optional(),
    headers,
  }),
});

/** A script that throws or misspells a field gets a 400, which no client retries and `server.invalid` lists. */
export async function runScript(
  script: Script,
  request: ScriptedRequest,
): Promise<ScriptedMessage | { error: ScriptedError }> {
  let reply: unknown;
  try {
    reply = await script(request);
  } catch (error) {
    throw invalid(`The script threw: ${error instanceof Error ? (error.stack ?? error.message) : String(error)}`);
  }
  if (typeof reply === "string") return { text: reply };
  const isError = typeof reply === "object" && reply !== null && "error" in reply;
  const parsed = (isError ? errorReply : messageReply).safeParse(reply);
  if (!parsed.success) throw invalid(`The script returned no valid reply: ${z.prettifyError(parsed.error)}`);
  return parsed.data;
}
