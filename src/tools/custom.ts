import * as z from "zod";
import { UsageError } from "../base/errors.js";
import { definitionOf, describeBadInput } from "./schema.js";
import type { HostedTool } from "./tool.js";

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
  /** A zod object. Its type is spelled out, so that any version of zod fits. */
  input: { parse(value: unknown): Input; toJSONSchema(): unknown };
  /** It changes nothing, so it may run beside other calls, in read-only agents, and again after a crash. */
  readOnly?: boolean;
  /** Milliseconds after which the call fails. The default is ten minutes. */
  timeout?: number;
  /** A string reaches the model as it is, any other value as JSON, and anything thrown as an error result. */
  run(input: Input, context: CustomToolContext): unknown;
}

const DEFAULT_TIMEOUT_MS = 600_000;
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

/** JSON would turn a Map or a Set into `{}`, and refuse a bigint. */
function asPlainData(_key: string, value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return typeof value === "bigint" ? String(value) : value;
}

export function hostCustomTool(tool: CustomTool): HostedTool {
  const schema = tool.input as z.ZodType;
  return {
    definition: definitionOf({ ...tool, input: schema }),
    readOnly: tool.readOnly ?? false,
    asks: false,
    timeoutMs: tool.timeout ?? DEFAULT_TIMEOUT_MS,
    async call(input, context) {
      const parsed = await schema.safeParseAsync(input);
      if (!parsed.success) return { text: describeBadInput(tool.name, parsed.error), isError: true };
      const value = await tool.run(parsed.data, context);
      return { text: typeof value === "string" ? value : (JSON.stringify(value, asPlainData) ?? "") };
    },
  };
}
