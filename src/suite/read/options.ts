import type * as z from "zod";
import { switchOf } from "../../config/files/front-matter.js";
import { type CommonOptions, optionsSchema } from "../../orchestrator/setup/run-options.js";
import { toolNamesWith } from "../../orchestrator/setup/session.js";
import type { RuleKind } from "../../policy/access.js";
import { parseHooks } from "../../policy/hooks/config.js";
import { parseRules } from "../../policy/rules.js";
import { existingPath, type Reading } from "./reading.js";
import { type Fields, unknownKey, type Value } from "../../config/data/value.js";

const PRIVATE = "Suites get shared, so keys, addresses and home come from whoever runs one.";
const FOR_THE_RUN = "Give it to the run.";
const REFUSED = {
  apiKey: PRIVATE,
  baseURL: PRIVATE,
  openai: PRIVATE,
  credentials: PRIVATE,
  customModels: FOR_THE_RUN,
  home: PRIVATE,
  cwd: "Each attempt has a folder of its own: use workspace.",
  interactive: "An attempt ends with its answer.",
  tools: "Use builtinTools to choose among the built-in tools.",
  canUseTool: FOR_THE_RUN,
  signal: FOR_THE_RUN,
};

export type SuiteOptions = Omit<CommonOptions, keyof typeof REFUSED>;

const SCHEMAS = new Map<string, z.ZodType>(Object.entries(optionsSchema.shape));

/** The options among `fields`, with no defaults added. Each other key must be one of `own`. */
export function readOptions(fields: Fields, name: string, own: readonly string[], reading: Reading): CommonOptions {
  const options: Record<string, unknown> = {};
  for (const [key, value] of fields) {
    if (own.includes(key)) continue;
    reading.attempt(() => {
      const schema = SCHEMAS.get(key) ?? value.fail(unknownKey(key, name, [...own, ...SCHEMAS.keys()]));
      if (value.content === null) return;
      options[key] = key === "jsonSchema" ? reading.schema(value) : readOption(key, value, schema);
      if (key === "allow" || key === "ask" || key === "deny") checkRules(key, value, reading);
    });
  }
  return options;
}

/** The run would refuse these too, but could not say where they are written. */
function checkRules(kind: RuleKind, value: Value, reading: Reading): void {
  const rules = value.isList ? value.items() : [value];
  const sources = rules.map((rule) => ({
    text: rule.text(kind),
    anchor: rule.place.folder,
    origin: rule.place.origin,
  }));
  for (const problem of parseRules(sources, kind, toolNamesWith(reading.tools)).unsupported) reading.report(problem);
}

function readOption(key: string, value: Value, schema: z.ZodType): unknown {
  if (key in REFUSED) value.fail(`a suite cannot set ${key}. ${REFUSED[key as keyof typeof REFUSED]}`);
  if (key === "addDir") return value.items().map((item) => existingPath(item, item.filledText(key), "folder"));
  if (key === "mcpServers") {
    for (const server of value.fields(key).values()) server.get("url")?.fail(`a suite cannot set a url. ${PRIVATE}`);
  }
  if (key === "hooks") {
    const { unsupported } = parseHooks(value.data(), { origin: (path) => inside(value, path).place.origin });
    if (unsupported[0]) value.fail(`a hook is not supported: ${unsupported[0]}`);
  }
  const typed = value.data();
  const issue = schema.safeParse(typed).error?.issues[0];
  if (!issue) return typed;
  // `PORT: 8080` is text, `"3"` is a number, and one rule is a list of one.
  const readings = [value.data((scalar) => scalar.text(key)), value.data(unquoted), [typed]];
  const fitting = readings.find((other) => schema.safeParse(other).success);
  const joint = issue.message.startsWith("must") ? " " : ": ";
  return fitting ?? inside(value, issue.path).fail(`${[key, ...issue.path].join(".")}${joint}${issue.message}.`);
}

function unquoted({ content }: Value): unknown {
  return typeof content === "string" && /^\d+(\.\d+)?$/.test(content) ? Number(content) : switchOf(content);
}

/** The value at `path`, or the nearest one that holds it. */
function inside(value: Value, [key, ...rest]: readonly PropertyKey[]): Value {
  const child = typeof key === "number" ? value.items()[key] : value.get(String(key));
  return child && key !== undefined ? inside(child, rest) : value;
}
