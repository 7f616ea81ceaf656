import { messageOf } from "../base/errors.js";
import { nestsTooDeeply, TOO_DEEP } from "../base/nesting.js";
import { isRecord } from "../base/records.js";
import { callWithin } from "../base/time-limit.js";

const MAX_SCHEMA_CHARS = 100_000;
/** For a pattern that backtracks without end, or references that multiply. */
const VALIDATION_MS = 3000;
const MAX_PROBLEMS = 10;
const SCHEMAS_KEPT = 32;

/** What is wrong with a value; empty if it fits. */
export type Validator = (value: unknown) => string[];

const compiled = new Map<string, Promise<Validator>>();

async function compile({ $schema, ...schema }: Record<string, unknown>): Promise<Validator> {
  // Without a dialect, a list under `items` is the one sure sign of an older one.
  const isOld = typeof $schema === "string" ? /draft-0|2019/.test($schema) : /"items":\[/.test(JSON.stringify(schema));
  const Ajv = isOld
    ? (await import("ajv/dist/2019.js")).default.Ajv2019
    : (await import("ajv/dist/2020.js")).default.Ajv2020;
  const ajv = new Ajv({ allErrors: true, strict: false, logger: false });
  (await import("ajv-formats")).default.default(ajv);
  const validate = ajv.compile(schema);
  return (value) => {
    if (validate(value)) return [];
    return (validate.errors ?? []).slice(0, MAX_PROBLEMS).map(({ instancePath, message, params }) => {
      const detail: unknown = params.additionalProperty ?? params.allowedValues;
      return `${instancePath || "the value"} ${message}${detail === undefined ? "" : `: ${JSON.stringify(detail)}`}`;
    });
  };
}

/** Throws, with the cause, if `schema` is no JSON Schema. */
export async function compileSchema(schema: Record<string, unknown>): Promise<Validator> {
  if (nestsTooDeeply(schema)) throw new Error(`The JSON Schema is ${TOO_DEEP}.`);
  const key = JSON.stringify(schema);
  if (key.length > MAX_SCHEMA_CHARS) throw new Error(`The JSON Schema is longer than ${MAX_SCHEMA_CHARS} characters.`);
  const validator = compiled.get(key) ?? compile(schema);
  if (compiled.size >= SCHEMAS_KEPT) compiled.clear();
  compiled.set(key, validator);
  return validator.catch((error: unknown) => {
    throw new Error(`The JSON Schema is not valid: ${messageOf(error)}`);
  });
}

/** Why no value can fit, as far as that is plain to see. Only a required part makes the whole impossible. */
function contradictionIn(schema: unknown, path: string): string | undefined {
  if (schema === false) return `${path} allows nothing`;
  if (!isRecord(schema)) return undefined;
  const { required, properties, additionalProperties, patternProperties } = schema;
  for (const name of ["imum", "Length", "Items", "Properties"])
    if (Number(schema[`min${name}`]) > Number(schema[`max${name}`])) return `${path} has min${name} above max${name}`;
  const known = isRecord(properties) ? properties : {};
  for (const name of Array.isArray(required) ? required.map(String) : []) {
    if (!(name in known) && additionalProperties === false && !patternProperties)
      return `${path} requires "${name}", and allows no such property`;
    const inner = contradictionIn(known[name], `${path}/${name}`);
    if (inner) return inner;
  }
  return undefined;
}

/** Throws, with the cause, if `schema` is no JSON Schema or nothing can fit it. */
export async function checkSatisfiable(schema: Record<string, unknown>): Promise<void> {
  await compileSchema(schema);
  const contradiction = contradictionIn(schema, "the value");
  if (contradiction) throw new Error(`Nothing can fit the JSON Schema: ${contradiction}.`);
}

/** The JSON that a reply holds: all of it, or else its last fenced block. */
export function jsonIn(reply: string): { value: unknown } | { problem: string } {
  const fenced = reply.split(/^```.*$/m).filter((_part, index) => index % 2 === 1);
  try {
    const value: unknown = JSON.parse(fenced.at(-1) ?? reply);
    return nestsTooDeeply(value) ? { problem: `it is ${TOO_DEEP}` } : { value };
  } catch (error) {
    return { problem: `it is not JSON (${messageOf(error)})` };
  }
}

/** A reply as data that fits the schema, or what keeps it from being that. */
export async function structure(
  schema: Record<string, unknown>,
  reply: string,
): Promise<{ value: unknown } | { problem: string }> {
  const found = jsonIn(reply);
  if ("problem" in found) return found;
  const validate = await compileSchema(schema);
  try {
    const problems = callWithin(VALIDATION_MS, () => validate(found.value));
    return problems.length > 0 ? { problem: problems.join("; ") } : found;
  } catch (error) {
    const cause = error instanceof RangeError ? "The schema refers to itself without end." : messageOf(error);
    return { problem: `it could not be checked (${cause})` };
  }
}
