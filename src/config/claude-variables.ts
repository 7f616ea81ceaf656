import { messageOf, UsageError } from "../base/errors.js";
import { MODEL_ALIASES } from "../model/catalog.js";
import { modelNamed } from "./model-names.js";
import { parseOptions, type SettingsInput, settingsSchema } from "./options.js";

export interface VariableChoice {
  variable: string;
  name: keyof SettingsInput;
  value: unknown;
}

/** `inherit` leaves the choice open, as `auto` does. */
function model(text: string): string | undefined {
  const name = modelNamed(text);
  return name === "inherit" ? undefined : name;
}

/** Claude Code's variables that are options here. Of two for one option, the later wins. */
const VARIABLES: [variable: string, name: keyof SettingsInput, read: (text: string) => unknown][] = [
  ["ANTHROPIC_DEFAULT_MODEL", "model", model],
  ["ANTHROPIC_MODEL", "model", model],
  ["CLAUDE_CODE_SUBAGENT_MODEL", "childModel", model],
  ["ANTHROPIC_SMALL_FAST_MODEL", "smallModel", model],
  ["CLAUDE_CODE_EFFORT_LEVEL", "effort", (text) => (/^auto$/i.test(text) ? undefined : text.toLowerCase())],
  ["CLAUDE_CODE_MAX_OUTPUT_TOKENS", "maxOutputTokens", Number],
  ["CLAUDE_CODE_MAX_TURNS", "maxTurns", Number],
  ...MODEL_ALIASES.map((alias): (typeof VARIABLES)[number] => [
    `ANTHROPIC_DEFAULT_${alias.toUpperCase()}_MODEL`,
    "modelAliases",
    (text) => model(text) && { [alias]: model(text) },
  ]),
];

/** What the environment, or the `env` of a settings file, chooses. `placeOf` names a variable in an error. */
export function choicesIn(env: Record<string, unknown>, placeOf: (variable: string) => string): VariableChoice[] {
  return VARIABLES.flatMap(([variable, name, read]) => {
    const text = String((env[variable] as string | number | boolean | undefined) ?? "").trim();
    const value = text === "" ? undefined : read(text);
    if (value === undefined) return [];
    try {
      parseOptions(settingsSchema, { [name]: value });
    } catch (error) {
      throw new UsageError(`${placeOf(variable)}: ${messageOf(error)}`);
    }
    return { variable, name, value };
  });
}
