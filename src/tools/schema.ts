import * as z from "zod";
import { messageOf, UsageError } from "../base/errors.js";
import type { ToolDefinition } from "../transcript/content.js";

/** JSON Schema, or a schema of zod. The latter's type is spelled out, so that any version of zod fits. */
export type SchemaOption = Record<string, unknown> | { toJSONSchema(): unknown };

/** `option` is what an error calls it. Anything but a schema of zod is left as it is. */
export function jsonSchemaOf(schema: SchemaOption, option: string): Record<string, unknown> {
  const zod = schema as Partial<z.ZodType> | null;
  if (typeof zod?.safeParse !== "function") return schema as Record<string, unknown>;
  if (!zod.toJSONSchema) throw new UsageError(`${option} takes JSON Schema, or a schema of zod 4.2 or newer.`);
  try {
    const { $schema: _dialect, ...plain } = zod.toJSONSchema({ io: "input" });
    return plain;
  } catch (error) {
    throw new UsageError(`${option} cannot be written as JSON Schema: ${messageOf(error)}`);
  }
}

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
