import * as z from "zod";
import type { HookFunction } from "./protocol.js";

const common = {
  /** Seconds. */
  timeout: z.number().positive().optional(),
  /** One permission rule, which the call must match. */
  if: z.string().optional(),
  onFailure: z.enum(["block", "warn"]).optional(),
  statusMessage: z.string().optional(),
};

const ofModels = {
  /** `$ARGUMENTS` stands for the input. */
  prompt: z.string().regex(/\S/, "must not be empty"),
  model: z.string().optional(),
  /** An agent always goes on after a block, as if this were set. */
  continueOnBlock: z.boolean().optional(),
  ...common,
};

/** Each kind of handler as the user writes it. */
export const HANDLER_SCHEMAS = {
  command: z.object({
    type: z.literal("command"),
    command: z.string().regex(/\S/, "must not be empty"),
    /** With these, `command` is a program, and no shell is used. */
    args: z.array(z.string()).optional(),
    shell: z.literal("bash").optional(),
    async: z.boolean().optional(),
    ...common,
  }),
  http: z.object({
    type: z.literal("http"),
    url: z.url({ protocol: /^https?$/ }),
    headers: z.record(z.string(), z.string()).optional(),
    allowedEnvVars: z.array(z.string()).optional(),
    ...common,
  }),
  prompt: z.object({ type: z.literal("prompt"), ...ofModels }),
  agent: z.object({ type: z.literal("agent"), ...ofModels }),
  function: z.object({
    type: z.literal("function"),
    run: z.custom<HookFunction>((run) => typeof run === "function", "must be a function"),
    ...common,
  }),
};

export type HandlerOption = z.infer<(typeof HANDLER_SCHEMAS)[keyof typeof HANDLER_SCHEMAS]>;

export interface CommandHandler {
  type: "command";
  command: string;
  args?: string[];
  async: boolean;
  /** A plugin's variables. */
  env?: Record<string, string>;
}

export interface HttpHandler {
  type: "http";
  url: string;
  headers: Record<string, string>;
  allowedEnvVars: string[];
}

/** A question for a model, which as an `agent` may use tools before it answers. */
export interface ModelHandler {
  type: "prompt" | "agent";
  prompt: string;
  model?: string;
}

/** What a hook runs, without when it runs. */
export type HookHandler = CommandHandler | HttpHandler | ModelHandler | { type: "function"; run: HookFunction };

export function handlerOf(option: HandlerOption): HookHandler {
  switch (option.type) {
    case "command": {
      const { command, args } = option;
      return { type: "command", command, ...(args && { args }), async: option.async ?? false };
    }
    case "http": {
      const { url, headers = {}, allowedEnvVars = [] } = option;
      return { type: "http", url, headers, allowedEnvVars };
    }
    case "prompt":
    case "agent": {
      const { type, prompt, model } = option;
      return { type, prompt, ...(model && { model }) };
    }
    case "function":
      return { type: "function", run: option.run };
  }
}

export function isAsync(handler: HookHandler): boolean {
  return handler.type === "command" && handler.async;
}

export function asksModel(handler: HookHandler): handler is ModelHandler {
  return handler.type === "prompt" || handler.type === "agent";
}
