import * as z from "zod";
import { defined } from "../../base/records.js";
import { type AgentDefinition, agentDefinitionSchema } from "../../config/agent-types.js";
import { oauthSchema } from "../../config/mcp-servers.js";
import { type SettingsInput, settingsSchema } from "../../config/options.js";
import { withoutPassword } from "../../config/queue-url.js";
import type { SettingSource } from "../../config/user-files.js";
import type { Credentials } from "../../model/provider.js";
import { type CustomModel, customModelSchema } from "../../model/providers/custom.js";
import { PROVIDERS } from "../../model/providers.js";
import type { HooksOption } from "../../policy/hooks/config.js";
import { type CustomTool, customToolSchema } from "../../tools/custom.js";
import { jsonSchemaOf, type SchemaOption } from "../../tools/schema.js";
import type { Question } from "../../runs/questions.js";
import type { Decision } from "../../transcript/run-records.js";
import { SharedBudget } from "../admission/shared-budget.js";

/** `rules` are allow rules for the rest of the run. The agent is told the `message`. */
type Behavior =
  { behavior: "allow"; updatedInput?: unknown; rules?: string[] } | { behavior: "deny"; message?: string };

/** `signal` is aborted when the question no longer needs this answer. Anything thrown denies the call. */
export type CanUseTool = (
  toolName: string,
  input: unknown,
  context: { question: Question; signal: AbortSignal },
) => Decision | Behavior | Promise<Decision | Behavior>;

const strings = z.record(z.string(), z.string());
const mcpServerSchema = z.union([
  z.strictObject({
    type: z.literal("stdio").default("stdio"),
    command: z.string().min(1),
    args: z.array(z.string()).default([]),
    env: strings.default({}),
  }),
  z.strictObject({
    type: z.enum(["http", "sse"]),
    url: z.url(),
    headers: strings.default({}),
    oauth: oauthSchema.optional(),
  }),
]);

/** Options for every way of starting or continuing a run. */
export interface CommonOptions extends SettingsInput, Credentials {
  /** Agent types of your own, by name. */
  agents?: Record<string, AgentDefinition>;
  /** The built-in tools to offer; by default all. `Task` brings the other tools for delegating. */
  builtinTools?: string[];
  /** The final answer, or each item's in a map, is JSON that fits this. */
  jsonSchema?: SchemaOption;
  /** For a map: the prompt of one more agent, which gets all the reports. Its answer is the result. */
  reduce?: string;
  /** That answer is JSON that fits this. */
  reduceSchema?: SchemaOption;
  /** Which of the user's files to read. Managed settings always are, and by default nothing else. */
  settingSources?: SettingSource[];
  tools?: CustomTool[];
  hooks?: HooksOption;
  mcpServers?: Record<string, z.input<typeof mcpServerSchema>>;
  /** Answers the questions about calls that need approval. */
  canUseTool?: CanUseTool;
  /** For `openai/` models beside Claude ones. With none of the latter, `apiKey` and `baseURL` serve too. */
  openai?: Credentials;
  /** Keys and addresses by provider, such as `{ google: { apiKey } }`, in place of their variables. */
  credentials?: Record<string, Credentials>;
  /** Language models of the AI SDK, each of which is then the model `custom/NAME`. */
  customModels?: Record<string, CustomModel>;
  /** The folder that holds `runs/`. */
  home?: string;
  /** Variables for shell commands, on top of this process's own. */
  env?: Record<string, string>;
  /** A conversation: the job stays open after each answer, for `send`, until it is stopped. Not for a map. */
  interactive?: boolean;
  /** Interrupts the run, which can be resumed. */
  signal?: AbortSignal;
  /** @internal A caller of `brood mcp` asked for this job, and all its jobs draw on this. */
  callersBudget?: SharedBudget;
}

/** What is saved with a run. The rest is code, or may be secret. */
export const savedSchema = settingsSchema.extend({
  agents: z.record(z.string().regex(/^\w[\w-]*$/), agentDefinitionSchema).default({}),
  builtinTools: z.array(z.string()).optional(),
  jsonSchema: z.record(z.string(), z.unknown()).optional(),
  reduce: z.string().trim().min(1, { error: "must not be empty" }).optional(),
  reduceSchema: z.record(z.string(), z.unknown()).optional(),
  settingSources: z.array(z.enum(["managed", "user", "project", "local"])).default([]),
});

const credentials = { apiKey: z.string().optional(), baseURL: z.string().optional() };

export const optionsSchema = z.strictObject({
  ...savedSchema.shape,
  ...credentials,
  openai: z.strictObject(credentials).optional(),
  credentials: z.partialRecord(z.enum(PROVIDERS.map(({ name }) => name)), z.strictObject(credentials)).optional(),
  customModels: z.record(z.string(), customModelSchema).optional(),
  tools: z.array(customToolSchema).default([]),
  hooks: z.record(z.string(), z.unknown()).optional(),
  mcpServers: z.record(z.string(), mcpServerSchema).default({}),
  canUseTool: z.custom<CanUseTool>((value) => typeof value === "function", "must be a function").optional(),
  home: z.string().min(1).optional(),
  env: strings.optional(),
  interactive: z.boolean().optional(),
  signal: z.instanceof(AbortSignal).optional(),
  callersBudget: z.instanceof(SharedBudget).optional(),
});

/** A schema of zod can be neither saved nor compared. */
export function withJsonSchemas<Options extends CommonOptions>(options: Options): Options {
  const plain = (["jsonSchema", "reduceSchema"] as const).flatMap((name) =>
    options[name] === undefined ? [] : [[name, jsonSchemaOf(options[name], name)]],
  );
  return { ...options, ...Object.fromEntries(plain) };
}

/** For a resume. What is given now replaces what was saved, but a further restriction never lifts an earlier one. */
export function overSaved<Options extends CommonOptions>(saved: Record<string, unknown> = {}, now: Options): Options {
  const restrictions = (["deny", "ask"] as const).flatMap((kind) => {
    const [before, added] = [saved[kind], now[kind]];
    return Array.isArray(before) && Array.isArray(added) ? [[kind, [...new Set([...before, ...added])]]] : [];
  });
  return { ...saved, ...defined(now), ...Object.fromEntries(restrictions) };
}

export function withoutQueuePassword(options: CommonOptions): CommonOptions {
  return options.queue ? { ...options, queue: withoutPassword(options.queue) } : options;
}
