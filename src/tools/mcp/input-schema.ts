import { Ajv2020 } from "ajv/dist/2020.js";
import { nestsTooDeeply, TOO_DEEP } from "../../base/nesting.js";
import { oneLine } from "../../base/text.js";

type Schema = Record<string, unknown>;

const MAX_SCHEMA_LENGTH = 100_000;
const MAX_NESTING = 8;
const PROPERTY_NAME = /^[a-zA-Z0-9_.-]{1,64}$/;
const DIALECT = "https://json-schema.org/draft/2020-12/schema";

let ajv: Ajv2020 | undefined;

/**
 * A schema that the API accepts, since it rejects a whole request over one that it does not. The result may allow more
 * than the original: the server checks its own input. Throws if there is none.
 */
export function acceptableSchema(original: unknown): Schema {
  const { $schema: _dialect, ...root } = asObject(original);
  if (nestsTooDeeply(root)) throw new Error(`its schema is ${TOO_DEEP}`);
  if (JSON.stringify(root).length > MAX_SCHEMA_LENGTH) throw new Error("its schema is too large");
  const { properties, required, rest } = flatten(root, root, 0);
  const badName = Object.keys(properties).find((name) => !PROPERTY_NAME.test(name));
  if (badName !== undefined) throw new Error(`the API does not accept its parameter name "${oneLine(badName, 80)}"`);

  const build = (others: Schema, keeps: (property: unknown) => boolean): Schema => ({
    ...others,
    type: "object",
    properties: Object.fromEntries(
      Object.entries(properties).map(([name, property]) => [name, keeps(property) ? property : inWords(property)]),
    ),
    ...(required.length > 0 && { required }),
  });
  const schema = build(rest, isValid);
  // The fault lies outside the properties, perhaps in a definition that they refer to.
  return isValid(schema) ? schema : build({}, (property) => isValid(property) && !refers(property));
}

interface Flat {
  properties: Schema;
  required: string[];
  rest: Schema;
}

/** Folds `$ref`, `allOf`, `anyOf` and `oneOf` into one list of properties. */
function flatten(schema: Schema, root: Schema, depth: number): Flat {
  const { $ref, allOf, anyOf, oneOf, properties, required, ...rest } = schema;
  const flattenAll = (branches: unknown): Flat[] =>
    depth < MAX_NESTING ? asList(branches).map((branch) => flatten(asObject(branch), root, depth + 1)) : [];
  // References are followed only near the top, or a few that refer to each other would multiply without end.
  const referred = typeof $ref === "string" && depth <= 1 ? [lookUp($ref, root)] : [];
  const always = flattenAll([...referred, ...asList(allOf)]);
  const choices = [flattenAll(anyOf), flattenAll(oneOf)];

  const own = { properties: asObject(properties), required: asList(required).filter((n) => typeof n === "string") };
  const parts = [...always, ...choices.flat()];
  const inEvery = (branches: Flat[]): string[] =>
    (branches[0]?.required ?? []).filter((name) => branches.every((branch) => branch.required.includes(name)));
  return {
    properties: mergeProperties([own, ...parts].map((part) => part.properties)),
    required: [...new Set([...[own, ...always].flatMap((part) => part.required), ...choices.flatMap(inEvery)])],
    rest,
  };
}

/** A property that branches describe differently may take any of those forms. */
function mergeProperties(lists: readonly Schema[]): Schema {
  const forms = new Map<string, Map<string, unknown>>();
  for (const [name, property] of lists.flatMap((list) => Object.entries(list))) {
    forms.set(name, (forms.get(name) ?? new Map<string, unknown>()).set(JSON.stringify(property), property));
  }
  return Object.fromEntries(
    [...forms].map(([name, found]) => [
      name,
      found.size === 1 ? [...found.values()][0] : { anyOf: [...found.values()] },
    ]),
  );
}

function lookUp(reference: string, root: Schema): unknown {
  if (!reference.startsWith("#/")) return undefined;
  const steps = reference.slice(2).split("/");
  return steps.reduce<unknown>((at, step) => asObject(at)[step.replaceAll("~1", "/").replaceAll("~0", "~")], root);
}

/** A model can read a schema of an older dialect, though the API cannot. */
function inWords(property: unknown): Schema {
  return { description: `A value that fits this schema: ${JSON.stringify(property)}` };
}

function isValid(schema: unknown): boolean {
  ajv ??= new Ajv2020({ logger: false });
  return ajv.validate(DIALECT, schema);
}

function refers(schema: unknown): boolean {
  return JSON.stringify(schema).includes('"$ref"');
}

function asObject(value: unknown): Schema {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Schema) : {};
}

function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
