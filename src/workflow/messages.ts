// What passes between a script and its run. A script's side is checked as data that comes in.
import * as z from "zod";
import { EFFORTS } from "../config/options.js";

export const agentOptionsSchema = z.object({
  label: z.coerce.string().optional(),
  phase: z.coerce.string().optional(),
  schema: z.record(z.string(), z.unknown()).optional(),
  model: z.string().optional(),
  effort: z.enum(EFFORTS).optional(),
  isolation: z.literal("worktree").optional(),
  agentType: z.string().optional(),
  disallowedTools: z.array(z.string()).optional(),
  verify: z.string().trim().min(1).optional(),
  merge: z.boolean().optional(),
  readOnly: z.boolean().optional(),
  withSources: z.boolean().optional(),
});
export type AgentCallOptions = z.infer<typeof agentOptionsSchema>;

const text = z.string({ error: "must be text" }).regex(/\S/, "must not be empty");

export const callSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("agent"), prompt: text, options: agentOptionsSchema }),
  z.object({
    type: z.literal("sh"),
    command: text,
    timeout: z.number().positive().optional(),
    repeatable: z.boolean().optional(),
  }),
  z.object({ type: z.literal("read"), path: text }),
  z.object({ type: z.literal("glob"), pattern: z.union([text, z.array(text)]) }),
  z.object({ type: z.literal("timer"), ms: z.number() }),
  z.object({
    type: z.literal("workflow"),
    target: z.union([text, z.object({ scriptPath: text })]),
    args: z.unknown().optional(),
  }),
]);
export type Call = z.infer<typeof callSchema>;
export type CallOf<Type extends Call["type"]> = Extract<Call, { type: Type }>;
export type CommandOptions = Pick<CallOf<"sh">, "timeout" | "repeatable">;

export const fromScriptSchema = z.discriminatedUnion("type", [
  /** A call that does not fit `callSchema` throws in the script. */
  z.object({ type: z.literal("call"), id: z.number(), call: z.looseObject({ type: z.string() }) }),
  z.object({ type: z.literal("cancel"), id: z.number() }),
  z.object({ type: z.enum(["log", "phase"]), text: z.string() }),
  /** `parallel` or `pipeline` gave null for a function that threw. */
  z.object({ type: z.literal("caught"), message: z.string(), stack: z.string() }),
  z.object({ type: z.literal("returned"), value: z.unknown().optional() }),
  z.object({ type: z.literal("threw"), message: z.string(), stack: z.string() }),
  /** It went past a limit of the sandbox. */
  z.object({ type: z.literal("limit"), message: z.string(), stack: z.string() }),
  /** It has no open call, and yet waits at this line. */
  z.object({ type: z.literal("stuck"), line: z.number() }),
]);
export type FromScript = z.infer<typeof fromScriptSchema>;

/** In tokens. */
export interface TokenBudget {
  total: number | null;
  spent: number;
}

export type ToScript =
  | { type: "start"; args?: unknown; verify: string | null; budget: TokenBudget; isNested: boolean; phase?: string }
  | { type: "result"; id: number; value?: unknown; error?: string; budget: TokenBudget };

/** A script that has been set going. */
export interface RunningScript {
  /** Resolves when the script has done all that it can with the input. */
  step(input: ToScript): Promise<void>;
  close(): void;
}
