import { type Command, Option } from "commander";
import { messageOf, UsageError } from "../base/errors.js";
import { nearMiss } from "../config/files/near-miss.js";
import {
  flagOf,
  listOptions,
  type OptionName,
  parseOptions,
  type SettingsInput,
  settingsSchema,
} from "../config/options.js";
import { parseNumber } from "./numbers.js";

type Setting = ReturnType<typeof listOptions>[number];

const SETTINGS = listOptions();
const OTHER_HEADING = "Other options:";
const HEADINGS: Record<string, readonly OptionName[]> = {
  "Models:": ["model", "childModel", "smallModel", "effort"],
  "Instructions:": ["agent", "appendSystemPrompt"],
  "Children:": ["concurrency", "modelConcurrency", "typeConcurrency", "threads", "maxShells", "maxDepth", "maxAgents"],
  "Budgets:": ["maxTurns", "maxBudgetUsd", "maxBudgetTokens", "childBudgetUsd", "childTimeout", "reuse", "batch"],
  "Context:": ["contextWindow", "maxOutputTokens", "summaryTokens"],
  "Rate limits and retries:": [
    "maxRpm",
    "maxTpm",
    "rateHeadroom",
    "maxRetries",
    "retryDelay",
    "stallTimeout",
    "waitOutage",
  ],
  "Permissions:": ["permissionMode", "allow", "ask", "deny", "onAsk", "sandbox", "sandboxAsks"],
  "Trust in this folder's files:": ["trust", "ignoreProject"],
  "Isolation:": ["isolation", "verify", "verifyAt", "verifyTimeout", "mergeAttempts", "branch"],
  "Other machines:": ["queue", "queueSend", "queueLease", "setup"],
  "Folders:": ["cwd", "addDir"],
};

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

function repeats({ syntax }: Setting): boolean {
  return syntax === "list" || syntax === "caps";
}

function negationOf(name: string): string {
  return flagOf(name).replace("--", "--no-");
}

function variableOf(name: string): string {
  return `BROOD_${flagOf(name).slice(2).replaceAll("-", "_").toUpperCase()}`;
}

export function helpOf(setting: Setting): string {
  const { help, otherwise, defaultValue } = setting;
  if (repeats(setting)) return `${help} (repeatable)`;
  if (setting.syntax === "switch") return `${help} (off with ${negationOf(setting.name)})`;
  const fallback = typeof defaultValue === "string" || typeof defaultValue === "number" ? defaultValue : otherwise;
  return fallback === undefined ? help : `${help} (default: ${fallback})`;
}

/** Adds a flag for each of the library's options. None has a default here, so that a resume keeps what was saved. */
export function addSettings(command: Command, only?: readonly OptionName[], describe = helpOf): Command {
  for (const setting of SETTINGS.filter(({ name }) => only?.includes(name) ?? true)) {
    const { name, syntax, placeholder } = setting;
    const option = new Option(flagOf(name) + (syntax === "switch" ? "" : ` <${placeholder}>`), describe(setting));
    if (repeats(setting)) option.argParser(collect);
    const heading = Object.keys(HEADINGS).find((key) => HEADINGS[key]?.includes(name));
    command.addOption(option.helpGroup(only ? "Options:" : (heading ?? OTHER_HEADING)));
    if (syntax === "switch") command.addOption(new Option(negationOf(name)).hideHelp());
  }
  // Those of `brood suite`, the only commands within another, read only the variables of caps.
  if (only || command.parent?.parent) return command;
  return command.addHelpText(
    "after",
    "\nEach option from Models on is also read from a variable, below flags:\nBROOD_MAX_DEPTH for --max-depth.",
  );
}

/** For a command that starts or continues a run. */
export function addRunOptions(command: Command, describe = helpOf): Command {
  const help = "the answer, or with map each item's, is JSON that fits this schema";
  return addSettings(
    command.addOption(new Option("--json-schema <file>", help).helpGroup("Options:")),
    undefined,
    describe,
  );
}

/** For a command that starts a run. */
export function addNameOption(command: Command): Command {
  const help = "name the run; the same command then continues it, or prints its result";
  return command.addOption(new Option("--name <name>", help).helpGroup("Options:"));
}

export function addReduceOptions(command: Command): Command {
  return command
    .option("--reduce <prompt>", "for a map: one more agent gets all the reports, and its answer is the result")
    .option("--reduce-schema <file>", "that answer is JSON that fits this schema");
}

/** `launch` writes these for any command that has them. */
export function addReportOptions(command: Command): Command {
  const report = new Option("--report <file>", "write the result as .json, .csv, .md or .sarif (repeatable)");
  return command
    .addOption(report.argParser(collect).helpGroup("Options:"))
    .addOption(new Option("--force", "let a report replace a file that brood did not write").helpGroup("Options:"));
}

/** The help for maps and suites, where `--model` sets the children's too. */
export function helpWithModel(model: string): (setting: Setting) => string {
  return (setting) => {
    if (setting.name === "model") return model;
    return setting.name === "childModel" ? `${setting.help} (default: --model if given, or sonnet)` : helpOf(setting);
  };
}

function parseSwitch(text: string, source: string): boolean {
  if (/^(1|true|yes|on)$/i.test(text)) return true;
  if (/^(0|false|no|off)$/i.test(text)) return false;
  throw new UsageError(`${source} must be true or false, not "${text}".`);
}

function parseCap(text: string, source: string, placeholder: string): [string, number] {
  const [, name, count] = /^\s*(\S+?)\s*=(.+)$/.exec(text) ?? [];
  if (!name || !count) throw new UsageError(`${source} takes ${placeholder.toUpperCase()}, not "${text}".`);
  return [name, parseNumber(count, source)];
}

/** `texts` holds one text, unless the setting repeats. */
function parseSetting({ syntax, placeholder }: Setting, texts: string[], source: string): unknown {
  const [text = ""] = texts;
  switch (syntax) {
    case "text":
      return text;
    case "number":
      return parseNumber(text, source, placeholder);
    case "switch":
      return parseSwitch(text, source);
    case "list":
      return texts;
    case "caps":
      return Object.fromEntries(texts.map((cap) => parseCap(cap, source, placeholder)));
  }
}

/** Splits at commas, but not at those inside a rule's brackets, as in `Read(*.{js,ts})`. */
function splitList(text: string): string[] {
  const parts: string[] = [];
  let [start, depth] = [0, 0];
  for (const { 0: mark, index } of text.matchAll(/\\.|[(),]/gs)) {
    if (mark === "(") depth++;
    if (mark === ")") depth = Math.max(0, depth - 1);
    if (mark !== "," || depth > 0) continue;
    parts.push(text.slice(start, index));
    start = index + 1;
  }
  return [...parts, text.slice(start)].map((part) => part.trim()).filter(Boolean);
}

function fromVariable(setting: Setting): unknown {
  const variable = variableOf(setting.name);
  const text = process.env[variable]?.trim();
  if (!text) return undefined;
  const value = parseSetting(setting, repeats(setting) ? splitList(text) : [text], variable);
  try {
    parseOptions(settingsSchema, { [setting.name]: value });
  } catch (error) {
    // The library would name only the flag, which the user never typed.
    throw new UsageError(`${variable}: ${messageOf(error)}`);
  }
  return value;
}

/** A misspelt variable changes nothing, so a run would go past the budget that it was meant to set. */
export function misspeltVariables(): string[] {
  const known = SETTINGS.map(({ name }) => variableOf(name));
  return Object.keys(process.env).flatMap((name) => {
    if (!name.startsWith("BROOD_") || known.includes(name)) return [];
    const slip = nearMiss(name, known);
    const meant = slip ? [slip] : known.filter((variable) => variable.startsWith(`${name}_`));
    return meant.length > 0 ? [`${name} is not read. Did you mean ${meant.join(" or ")}?`] : [];
  });
}

/** The options that the user gave, by flag or else by variable. The library checks their values. */
export function givenSettings(command: Command, { flagsOnly = false, butFor = [] as string[] } = {}): SettingsInput {
  const flags = command.opts<Record<string, string | string[] | boolean | undefined>>();
  const entries = SETTINGS.map((setting) => {
    const flag = flags[setting.name];
    if (flag === undefined)
      return [setting.name, flagsOnly && !butFor.includes(setting.name) ? undefined : fromVariable(setting)];
    return [setting.name, parseSetting(setting, [flag].flat().map(String), flagOf(setting.name))];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** The flag or the variable by which the user gave an option. */
export function givenBy(command: Command, name: string): string {
  const value: unknown = command.getOptionValue(name);
  if (value === undefined) return variableOf(name);
  return value === false ? negationOf(name) : flagOf(name);
}
