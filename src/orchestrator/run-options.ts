import { realpathSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import * as z from "zod";
import { UsageError } from "../base/errors.js";
import { type AgentDefinition, agentDefinitionSchema, BUILTIN_TYPES, FORK_TYPE } from "../config/agent-types.js";
import { flagOf, parseOptions, type SettingsInput, settingsSchema } from "../config/options.js";
import { isClaude, resolveModelName } from "../model/catalog.js";
import { redactKey, resolveConnection } from "../model/connection.js";
import type { Connection } from "../model/provider.js";
import { shellEnvironment } from "../process/environment.js";
import { BUILTIN_TOOLS } from "../tools/builtin.js";
import { type CustomTool, customToolSchema } from "../tools/custom.js";
import { definitionOf } from "../tools/schema.js";
import type { ToolDefinition } from "../transcript/content.js";
import { resolveHome } from "./stored-runs.js";

/** Options for every way of starting or continuing a run. */
export interface CommonOptions extends SettingsInput {
  /** Agent types of your own, by name. */
  agents?: Record<string, AgentDefinition>;
  /** The built-in tools to offer; by default all. `Task` brings the other tools for delegating. */
  builtinTools?: string[];
  tools?: CustomTool[];
  /** Never saved. The defaults are `ANTHROPIC_API_KEY` and `ANTHROPIC_BASE_URL`. */
  apiKey?: string;
  baseURL?: string;
  /** The folder that holds `runs/`. */
  home?: string;
  /** Variables for shell commands, on top of this process's own. Never saved. */
  env?: Record<string, string>;
  /** Interrupts the run, which can be resumed. */
  signal?: AbortSignal;
}

const savedSchema = settingsSchema.extend({
  agents: z.record(z.string().regex(/^\w[\w-]*$/), agentDefinitionSchema).default({}),
  builtinTools: z.array(z.string()).optional(),
});

const optionsSchema = z.strictObject({
  ...savedSchema.shape,
  tools: z.array(customToolSchema).default([]),
  apiKey: z.string().optional(),
  baseURL: z.string().optional(),
  home: z.string().min(1).optional(),
  env: z.record(z.string(), z.string()).optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

/** Options, checked, with every default worked out. */
export interface Plan {
  /** What is saved with the run. */
  settings: z.output<typeof savedSchema> & { cwd: string };
  connection: Connection;
  home: string;
  env: Record<string, string>;
  models: { parent: string; child: string; small: string };
  agentTypes: ReadonlyMap<string, AgentDefinition>;
  customTools: ReadonlyMap<string, { tool: CustomTool; definition: ToolDefinition }>;
  threads: number;
  maxShells: number;
  maxBudgetUsd: number;
}

const DEFAULT_BUDGET_USD = 25;

export function realFolder(path: string, option: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(path);
  throw new UsageError(`${flagOf(option)}: ${resolve(path)} is not a folder.`);
}

/** Tool names as the tools spell them. A rule that is not understood is refused, never skipped. */
function toolNames(given: readonly string[], known: readonly string[], option: string): string[] {
  return given
    .flatMap((list) => (list.includes("(") ? [list] : list.split(/[\s,]+/).filter(Boolean)))
    .map((name) => {
      const spelled = name === "Agent" && !known.includes(name) ? "Task" : name.replace(/\(\*\)$/, "");
      const match =
        known.find((tool) => tool === spelled) ?? known.find((tool) => tool.toLowerCase() === spelled.toLowerCase());
      if (match) return match;
      const problem = name.includes("(")
        ? "names a part of a tool, and only whole tools can be named"
        : "is not a tool";
      throw new UsageError(`${option}: "${name}" ${problem}. The tools are ${known.join(", ")}.`);
    });
}

function modelsOf({ model, childModel, smallModel }: SettingsInput, kind: "run" | "map"): Plan["models"] {
  const parent = resolveModelName(model ?? "opus");
  const beside = (alias: string): string => (isClaude(parent) ? alias : parent);
  return {
    parent,
    child: resolveModelName(childModel ?? (kind === "map" && model ? model : beside("sonnet"))),
    small: resolveModelName(smallModel ?? beside("haiku")),
  };
}

function customToolsOf(tools: readonly CustomTool[]): Plan["customTools"] {
  const byName = new Map<string, { tool: CustomTool; definition: ToolDefinition }>();
  for (const tool of tools) {
    if (BUILTIN_TOOLS.has(tool.name) || byName.has(tool.name))
      throw new UsageError(`Two tools are named ${tool.name}. Rename yours.`);
    byName.set(tool.name, { tool, definition: definitionOf(tool) });
  }
  return byName;
}

function agentTypesOf(agents: Record<string, AgentDefinition>, tools: readonly string[]): Plan["agentTypes"] {
  if (FORK_TYPE in agents)
    throw new UsageError(`The agent type "${FORK_TYPE}" is built in and cannot be replaced. Rename yours.`);
  const own = Object.entries(agents).map(([name, agent]): [string, AgentDefinition] => [
    name,
    { ...agent, tools: agent.tools && toolNames(agent.tools, tools, `agents.${name}.tools`) },
  ]);
  return new Map([...Object.entries(BUILTIN_TYPES), ...own]);
}

/** `given` over `saved`, where a value of `undefined` overrides nothing. */
export function planRun(kind: "run" | "map", given: CommonOptions, saved: Record<string, unknown> = {}): Plan {
  const overrides = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
  const {
    tools: _checked,
    apiKey,
    baseURL,
    home,
    env,
    signal: _signal,
    ...options
  } = parseOptions(optionsSchema, { ...saved, ...overrides });
  const customTools = customToolsOf(given.tools ?? []);
  const known = [...BUILTIN_TOOLS.keys(), ...customTools.keys()];
  const agentTypes = agentTypesOf(options.agents, known);
  const unknownType = Object.keys(options.typeConcurrency).find((type) => !agentTypes.has(type));
  if (unknownType)
    throw new UsageError(
      `--type-concurrency: "${unknownType}" is not an agent type. The types are ${[...agentTypes.keys()].join(", ")}.`,
    );
  const settings = {
    ...options,
    cwd: realFolder(options.cwd ?? ".", "cwd"),
    addDir: options.addDir.map((dir) => realFolder(dir, "addDir")),
    allow: toolNames(options.allow, known, "--allow"),
    deny: toolNames(options.deny, known, "--deny"),
    builtinTools: options.builtinTools && toolNames(options.builtinTools, [...BUILTIN_TOOLS.keys()], "builtinTools"),
    modelConcurrency: Object.fromEntries(
      Object.entries(options.modelConcurrency).map(([model, cap]) => [resolveModelName(model), cap]),
    ),
  };
  const cores = availableParallelism();
  const connection = resolveConnection({ apiKey, baseURL });
  // The key may also sit under a name of the user's own, or come back in through `env`.
  const variables = Object.entries(shellEnvironment(process.env, env)).filter(
    ([, value]) => redactKey(value, connection.apiKey) === value,
  );
  return {
    settings,
    connection,
    home: resolveHome(home),
    env: Object.fromEntries(variables),
    models: modelsOf(settings, kind),
    agentTypes,
    customTools,
    threads: settings.threads ?? Math.min(8, Math.max(1, cores - 1)),
    maxShells: settings.maxShells ?? 4 * cores,
    maxBudgetUsd: settings.maxBudgetUsd ?? DEFAULT_BUDGET_USD,
  };
}
