import * as z from "zod";
import { EFFORTS } from "./options.js";

export const agentDefinitionSchema = z.strictObject({
  /** Tells the parent when to use it. */
  description: z.string().trim().min(1),
  /** Added to its system prompt. */
  prompt: z.string(),
  /** The tools that it gets; by default all. */
  tools: z.array(z.string()).optional(),
  /** Taken away from those. */
  disallowedTools: z.array(z.string()).optional(),
  effort: z.enum(EFFORTS).optional(),
  /** The defaults of `run_in_background` and `isolation` for its Task calls. */
  background: z.boolean().optional(),
  isolation: z.literal("worktree").optional(),
  /** An id, an alias, or `inherit` for its parent's. */
  model: z.string().optional(),
  maxTurns: z.number().int().positive().optional(),
  /** It may change nothing and start no children, whatever the run allows. */
  readOnly: z.boolean().optional(),
});
export type AgentDefinition = z.infer<typeof agentDefinitionSchema>;

export const DEFAULT_TYPE = "general-purpose";
export const READING_TYPE = "explore";
export const FORK_TYPE = "fork";

export const BUILTIN_TYPES: Readonly<Record<string, AgentDefinition>> = {
  [DEFAULT_TYPE]: { description: "the default, with all tools", prompt: "" },
  [READING_TYPE]: { description: "read-only, for finding and reading", prompt: "", readOnly: true },
  [FORK_TYPE]: { description: "starts from your whole conversation, so it needs no long brief", prompt: "" },
};
