import { availableParallelism } from "node:os";
import * as z from "zod";
import { UsageError } from "../base/errors.js";
import { PERMISSION_MODES } from "../policy/access.js";
import { nearMiss } from "./files/near-miss.js";

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
const LOG_LEVELS = ["silent", "error", "warn", "info", "debug"] as const;

/** How an option is written on a command line or in a variable. `caps` is `NAME=COUNT`, repeatable. */
export type OptionSyntax = "text" | "number" | "switch" | "list" | "caps";

export interface OptionInfo {
  syntax: OptionSyntax;
  /** Stands for the value in help. */
  placeholder: string;
  help: string;
  /** What applies when the option is not given, in words, where that is not a fixed value. */
  otherwise?: string;
}

const optionInfo = new Map<z.ZodType, OptionInfo>();

function option<Schema extends z.ZodType>(
  schema: Schema,
  syntax: OptionSyntax,
  placeholder: string,
  help: string,
  otherwise?: string,
): Schema {
  optionInfo.set(schema, { syntax, placeholder, help, otherwise });
  return schema;
}

function whole(least: number, most: number): z.ZodNumber {
  const error = `must be a whole number from ${least} to ${most}`;
  return z.number({ error }).int({ error }).min(least, { error }).max(most, { error });
}

function amount(most: number): z.ZodNumber {
  const error = `must be a number above 0 and at most ${most}`;
  return z.number({ error }).positive({ error }).max(most, { error });
}

function from0To(most: number): z.ZodNumber {
  const error = `must be a number from 0 to ${most}`;
  return z.number({ error }).min(0, { error }).max(most, { error });
}

function oneOf<const Values extends readonly [string, ...string[]]>(
  values: Values,
): z.ZodEnum<z.util.ToEnum<Values[number]>> {
  return z.enum(values, { error: `must be one of ${values.join(", ")}` });
}

const name = (): z.ZodString => z.string({ error: "must be text" }).trim().min(1, { error: "must not be empty" });
const names = (): z.ZodArray<z.ZodString> => z.array(name(), { error: "must be a list of strings" });
const caps = (): z.ZodRecord<z.ZodString, z.ZodNumber> =>
  z.record(z.string(), whole(1, MAX_AGENTS), { error: "must give a count for each name" });

export const MAX_AGENTS = 100_000;
/** A server on a laptop is silent for minutes while it reads a long prompt, and Ollama while a call is written. */
export const STALL_SECONDS = { usual: 120, ownServer: 1200 };
/** Two weeks, which also keeps every wait within what a timer can hold. */
const MAX_SECONDS = 1_209_600;

/** Each option is defined here once. It is a library option by this name, and a flag and a variable by its spelling. */
const shape = {
  model: option(name().optional(), "text", "id", "the parent's model: an id, or opus, sonnet, haiku or fable", "opus"),
  childModel: option(name().optional(), "text", "id", "the children's model", "sonnet"),
  smallModel: option(name().optional(), "text", "id", "the model that summarises for compaction", "haiku"),
  effort: option(oneOf(EFFORTS).optional(), "text", "level", `how hard models think: ${EFFORTS.join(", ")}`),
  agent: option(name().optional(), "text", "type", "the agent type of the parent, or of a map's children"),
  appendSystemPrompt: option(name().optional(), "text", "text", "added to the system prompt of every agent"),
  concurrency: option(whole(1, 10_000).default(16), "number", "n", "children running at once in the whole tree"),
  modelConcurrency: option(caps().default({}), "caps", "model=n", "children running at once on one model"),
  typeConcurrency: option(caps().default({}), "caps", "type=n", "children of one agent type running at once"),
  threads: option(whole(1, 64).optional(), "number", "n", "most worker threads", "cores - 1, from 1 to 8"),
  maxShells: option(whole(1, 10_000).optional(), "number", "n", "shell commands running at once", "4 x cores"),
  maxDepth: option(whole(0, 16).default(2), "number", "n", "levels of children; 0 turns delegation off"),
  maxAgents: option(whole(0, MAX_AGENTS).default(1000), "number", "n", "children that models may start in one run"),
  maxTurns: option(whole(1, 1_000_000).default(200), "number", "n", "model replies for each agent"),
  maxBudgetUsd: option(
    amount(1e9).optional(),
    "number",
    "usd",
    "dollars for the run; reaching it pauses the run",
    "25",
  ),
  maxBudgetTokens: option(
    whole(1, 1e15).optional(),
    "number",
    "n",
    "the same in tokens, of every model",
    "5000000, of models with no known price",
  ),
  childBudgetUsd: option(amount(1e9).optional(), "number", "usd", "dollars for each child, with its own children"),
  childTimeout: option(amount(MAX_SECONDS).optional(), "number", "seconds", "running time for each child"),
  reuse: option(
    name().optional(),
    "text",
    "run",
    "take that run's report, at no cost, for each child that only read and would read the same now",
  ),
  contextWindow: option(
    whole(1000, 1e8).optional(),
    "number",
    "tokens",
    "what an agent may hold",
    "the model's, up to 200000",
  ),
  maxOutputTokens: option(
    whole(1, 1e6).optional(),
    "number",
    "tokens",
    "for one reply; doubled when a reply is cut",
    "16000, or 64000 from effort high",
  ),
  summaryTokens: option(whole(20, 1e6).default(2000), "number", "tokens", "cap on one child's report"),
  batch: option(
    z.boolean().optional(),
    "switch",
    "",
    "children's requests may go in batches, at half the price; each turn can take hours",
  ),
  maxRpm: option(whole(1, 1e9).optional(), "number", "n", "requests a minute"),
  maxTpm: option(whole(1, 1e12).optional(), "number", "n", "tokens a minute, not counting cache reads"),
  rateHeadroom: option(
    from0To(0.95).default(0),
    "number",
    "share",
    "share of the account's rate limits to leave unused",
  ),
  maxRetries: option(
    whole(0, 100).default(10),
    "number",
    "n",
    "retries of one request before it waits as in an outage",
  ),
  retryDelay: option(
    amount(60).default(0.25),
    "number",
    "seconds",
    "wait before the first retry; it doubles five times",
  ),
  stallTimeout: option(
    amount(86_400).optional(),
    "number",
    "seconds",
    "silence after which a request is retried",
    `${STALL_SECONDS.usual}, or ${STALL_SECONDS.ownServer} on llama.cpp and Ollama`,
  ),
  waitOutage: option(
    from0To(MAX_SECONDS).default(1800),
    "number",
    "seconds",
    "how long to wait out an outage before pausing",
  ),
  permissionMode: option(oneOf(PERMISSION_MODES).default("default"), "text", "mode", PERMISSION_MODES.join(", ")),
  allow: option(names().default([]), "list", "rule", "allow calls that match, as in Edit or 'Bash(npm test *)'"),
  ask: option(names().default([]), "list", "rule", "ask about calls that match, even if they are allowed"),
  deny: option(names().default([]), "list", "rule", "deny calls that match"),
  onAsk: option(
    oneOf(["prompt", "deny", "pause"]).optional(),
    "text",
    "action",
    "when a call needs approval: prompt, deny or pause",
    "prompt on a terminal, else deny",
  ),
  sandbox: option(
    z.boolean().default(false),
    "switch",
    "",
    "run shell commands unasked, with no network, writing only in the agent's folder",
  ),
  sandboxAsks: option(
    z.boolean().default(false),
    "switch",
    "",
    "judge sandboxed commands as any other, and ask about them",
  ),
  trust: option(z.boolean().optional(), "switch", "", "use all of this folder's settings, agents and skills"),
  ignoreProject: option(
    z.boolean().optional(),
    "switch",
    "",
    "leave out those that run code, widen access, raise a budget or name an address",
  ),
  isolation: option(
    oneOf(["worktree"]).optional(),
    "text",
    "kind",
    "worktree: each child works on its own copy, which is then merged",
  ),
  verify: option(
    name().optional(),
    "text",
    "command",
    "must pass before a child's work is merged; implies --isolation",
  ),
  verifyAt: option(
    oneOf(["each", "end"]).default("each"),
    "text",
    "when",
    "each: check every change as it is merged; end: merge all out of sight, check once and repair",
  ),
  verifyTimeout: option(amount(86_400).default(900), "number", "seconds", "for one run of a verify command"),
  mergeAttempts: option(
    whole(1, 100).default(3),
    "number",
    "n",
    "times that an agent may hand in work that conflicts or fails; rounds of repair with --verify-at end",
  ),
  branch: option(
    name().optional(),
    "text",
    "name",
    "merged work lands on this new branch, not in your files; implies --isolation",
  ),
  queue: option(
    name().optional(),
    "text",
    "url",
    "children run on this queue's workers: redis://, rediss://, postgres://, or none",
  ),
  queueSend: option(
    names().default([]),
    "list",
    "pattern",
    "files of secrets, or denied ones, that may travel to workers",
  ),
  queueLease: option(
    z
      .number({ error: "must be a number" })
      .min(1, { error: "must be at least 1" })
      .max(3600, { error: "must be at most 3600" })
      .default(30),
    "number",
    "seconds",
    "silence after which a worker and a run give each other up",
  ),
  setup: option(name().optional(), "text", "command", "installs dependencies for copies, once for each state of them"),
  cwd: option(name().optional(), "text", "dir", "the working folder", "the current folder"),
  addDir: option(names().default([]), "list", "dir", "another folder that counts as the working folder"),
  childDeltas: option(z.boolean().default(false), "switch", "", "send delta events for children, not just the parent"),
  logLevel: option(oneOf(LOG_LEVELS).default("info"), "text", "level", `for the run's log: ${LOG_LEVELS.join(", ")}`),
};

const dollars = (): z.ZodNumber => from0To(1e6);

/** What the user knows of a model that brood does not. Prices are dollars for a million tokens. */
const modelFactsSchema = z
  .strictObject({
    input: dollars().optional(),
    output: dollars().optional(),
    cacheRead: dollars().optional(),
    window: whole(1000, 1e8).optional(),
    maxOutputTokens: whole(1, 1e6).optional(),
  })
  .refine(
    ({ input, output }) => (input === undefined) === (output === undefined),
    "a price needs both input and output",
  );

/** The options above, and those that are too structured for a flag. */
export const settingsSchema = z.object({
  ...shape,
  models: z.record(z.string(), modelFactsSchema).default({}),
  modelAliases: z.partialRecord(z.enum(["opus", "sonnet", "haiku", "fable"]), name()).default({}),
});
/** The options that are plain data, as a user gives them. They are saved with the run. */
export type SettingsInput = z.input<typeof settingsSchema>;
export type Settings = z.output<typeof settingsSchema>;
export type OptionName = keyof typeof shape;

/** Without `maxBudgetTokens`, this caps the models that no cap in dollars can. Their cache reads count as a tenth. */
export const UNPRICED_BUDGET_TOKENS = 5_000_000;

/** The first limit on a reply, where `maxOutputTokens` is not set. A reply that is cut is paid for and thrown away. */
export const OUTPUT_TOKENS = { usual: 16_000, long: 64_000 };

/** The limit on an agent's first reply. */
export function firstOutputLimit({ maxOutputTokens }: Settings, effort = ""): number {
  return maxOutputTokens ?? OUTPUT_TOKENS[/high|max/.test(effort) ? "long" : "usual"];
}

/** The limits that apply although their options stay unset. */
export function impliedLimits(): Record<"maxBudgetUsd" | "contextWindow" | "threads" | "maxShells", number> {
  const cores = availableParallelism();
  return {
    maxBudgetUsd: 25,
    // Long contexts cost more and reason worse, so a larger window is used only when asked for.
    contextWindow: 200_000,
    threads: Math.min(8, Math.max(1, cores - 1)),
    maxShells: 4 * cores,
  };
}

export function flagOf(optionName: string): string {
  return `--${optionName.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

export function listOptions(): (OptionInfo & { name: OptionName; defaultValue: unknown })[] {
  const defaults = settingsSchema.parse({});
  return (Object.keys(shape) as OptionName[]).map((key) => ({
    ...(optionInfo.get(shape[key]) as OptionInfo),
    name: key,
    defaultValue: defaults[key],
  }));
}

/** An issue knows the keys of its schema only while it is being worded. */
function adviceOnUnknownKey(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== "unrecognized_keys") return undefined;
  const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
  const meant = nearMiss(issue.keys[0] ?? "", known);
  return meant ? `Did you mean ${meant}?` : "docs/library.md lists the options.";
}

/** Checks options against `schema`, and names the first that is wrong. */
export function parseOptions<Parsed>(schema: z.ZodType<Parsed>, given: unknown): Parsed {
  // Compiling a parser would cost more than these few uses save.
  const parsed = schema.safeParse(given, { reportInput: true, error: adviceOnUnknownKey, jitless: true });
  if (parsed.success) return parsed.data;
  const issue = parsed.error.issues[0] as z.core.$ZodIssue;
  const where = issue.path.join(".");
  if (issue.code === "unrecognized_keys") {
    throw new UsageError(`Unknown option ${[where, issue.keys[0]].filter(Boolean).join(".")}. ${issue.message}`);
  }
  const key = String(issue.path[0] ?? "options");
  if (!(key in shape)) throw new UsageError(`Option ${where || key} is not valid: ${issue.message}`);
  const value = typeof issue.input === "string" ? JSON.stringify(issue.input) : String(issue.input);
  throw new UsageError(`${flagOf(key)} (${where}) ${issue.message}, not ${value}.`);
}
