import * as z from "zod";
import { UsageError } from "../base/errors.js";
import type { Tool, ToolOutput } from "./tool.js";

export interface CustomToolContext {
  /** Aborted when the agent is stopped or the call times out. */
  signal: AbortSignal;
  agentId: string;
  toolUseId: string;
}

/** A tool given in code. It runs on the main thread, whichever agent calls it. */
export interface CustomTool<Input = unknown> {
  name: string;
  description: string;
  /** A zod object. */
  input: z.ZodType<Input>;
  /** It changes nothing, so it may run beside other calls, in read-only agents, and again after a crash. */
  readOnly?: boolean;
  /** Milliseconds after which the call fails. The default is ten minutes. */
  timeout?: number;
  /** A string reaches the model as it is, any other value as JSON, and anything thrown as an error result. */
  run(input: Input, context: CustomToolContext): unknown;
}

const TOOL_NAME = /^[a-zA-Z0-9_-]{1,128}$/;

export const customToolSchema = z.object({
  name: z.string().regex(TOOL_NAME, "a name holds 1 to 128 letters, digits, _ and -"),
  description: z.string().trim().min(1, "the model needs a description"),
  input: z.custom<z.ZodType>(
    (input) => typeof (input as Partial<z.ZodType> | null)?.toJSONSchema === "function",
    "must be a schema of zod 4.2 or newer",
  ),
  readOnly: z.boolean().optional(),
  timeout: z
    .number()
    .positive()
    .max(2 ** 31 - 1)
    .optional(),
  run: z.custom<CustomTool["run"]>((run) => typeof run === "function", "must be a function"),
});

export function defineTool<Input>(tool: CustomTool<Input>): CustomTool<Input> {
  const { error } = customToolSchema.safeParse(tool);
  if (error) throw new UsageError(`The tool is not valid:\n${z.prettifyError(error)}`);
  return tool;
}

export interface CustomToolHost {
  callTool(name: string, input: unknown, toolUseId: string): Promise<ToolOutput>;
}

/** Closures cannot cross threads, so an agent holds this in the tool's place. The main thread checks the input. */
export function customToolProxy(name: string, readOnly: boolean): Tool<unknown, CustomToolHost> {
  return {
    name,
    description: "",
    input: z.unknown(),
    concurrent: () => readOnly,
    access: () => ({ kind: "custom", readOnly }),
    summarize: (input) => JSON.stringify(input),
    run: (input, { host, toolUseId }) => host.callTool(name, input, toolUseId),
  };
}
