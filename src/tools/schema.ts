import * as z from "zod";
import { messageOf, UsageError } from "../base/errors.js";
import type { ToolDefinition } from "../transcript/content.js";

/** A tool as the model is told of it. */
export function definitionOf({
  name,
  description,
  input,
}: {
  name: string;
  description: string;
  input: z.ZodType;
}): ToolDefinition {
  let schema: Record<string, unknown>;
  try {
    schema = input.toJSONSchema({ io: "input" });
  } catch (error) {
    throw new UsageError(`The input of the tool ${name} cannot be written as JSON Schema: ${messageOf(error)}`);
  }
  if (schema.type !== "object") throw new UsageError(`The input of the tool ${name} must be a z.object(...).`);
  const { $schema: _dialect, ...input_schema } = schema;
  return { name, description, input_schema };
}

/** What a model is told when its input does not fit a tool's schema. */
export function describeBadInput(name: string, error: z.ZodError): string {
  return `The input for ${name} is not valid. Fix this and call it again:\n${z.prettifyError(error)}`;
}
