import { dirname, join } from "node:path";
import { BYTES_PER_TOKEN } from "../base/text.js";
import { type AgentDefinition, BUILTIN_TYPES, DEFAULT_TYPE, FORK_TYPE } from "../config/agent-types.js";
import type { AgentSetup, Assignment } from "../loop/agent.js";
import type { Policy } from "../policy/access.js";
import { describeDenials } from "../policy/describe.js";
import { isDenied } from "../policy/judge.js";
import { BUILTIN_TOOLS, DELEGATION_TOOLS } from "../tools/builtin.js";
import { definitionOf } from "../tools/schema.js";
import { parseCallKey } from "../tools/task.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { ToolDefinition } from "../transcript/content.js";
import { runPaths } from "../transcript/run-paths.js";
import { forgetSetup } from "../worker/pool.js";
import type { Models } from "./models.js";
import { openingMessage, systemPrompt } from "./prompts.js";
import type { Plan } from "./run-options.js";

const WRITING_TOOLS = ["Write", "Edit"];
const builtinDefinitions = new Map<string, ToolDefinition>();

function builtinDefinition(name: string): ToolDefinition {
  const definition =
    builtinDefinitions.get(name) ?? definitionOf(BUILTIN_TOOLS.get(name) as Parameters<typeof definitionOf>[0]);
  builtinDefinitions.set(name, definition);
  return definition;
}

/** A fork is of its parent's type. */
function typeOf(node: AgentNode): string {
  const type = node.spawn?.agentType ?? DEFAULT_TYPE;
  return type === FORK_TYPE && node.parent ? typeOf(node.parent) : type;
}

export function assignmentOf(node: AgentNode, rootPrompt: string, cwd: string): Assignment {
  const { id, name, parent, spawn, item, promptOverride } = node;
  const fork = spawn?.agentType === FORK_TYPE ? parseCallKey(spawn.key) : undefined;
  const prompt = openingMessage(promptOverride ?? spawn?.prompt ?? rootPrompt, item, cwd, fork !== undefined);
  return { id, name, parentId: parent?.id ?? null, prompt, fork };
}

/** Makes, once for each type, model and depth, all that such agents have in common. */
export class Setups {
  readonly #plan: Plan;
  readonly #models: Models;
  readonly #runDir: string;
  readonly #made = new Map<string, AgentSetup>();
  readonly policy: Policy;

  constructor(plan: Plan, models: Models, runDir: string, forkedFrom: readonly string[]) {
    this.#plan = plan;
    this.#models = models;
    this.#runDir = runDir;
    const { permissionMode: mode, allow, deny, cwd, addDir: addedDirs } = plan.settings;
    // A forked history points at what its originals saved.
    const savedDirs = [runDir, ...forkedFrom.map((id) => join(dirname(runDir), id))].map(runPaths.outputs);
    this.policy = { mode, allow, deny, readOnly: false, cwd, addedDirs, savedDirs };
  }

  of(node: AgentNode, model: string): AgentSetup {
    return this.get(typeOf(node), model, node.depth);
  }

  get(type: string, model: string, depth: number): AgentSetup {
    const key = `${type} ${model} ${depth}`;
    const setup = this.#made.get(key) ?? this.#make(type, model, depth);
    this.#made.set(key, setup);
    return setup;
  }

  forget(): void {
    for (const setup of this.#made.values()) forgetSetup(setup);
  }

  #make(type: string, model: string, depth: number): AgentSetup {
    const { settings, connection, env, agentTypes, customTools, models } = this.#plan;
    const isRoot = depth === 0;
    // A type that a resume no longer defines must not gain by that.
    const definition: AgentDefinition = (isRoot ? BUILTIN_TYPES[DEFAULT_TYPE] : agentTypes.get(type)) ?? {
      description: "",
      prompt: "",
      readOnly: true,
    };
    const policy = { ...this.policy, readOnly: definition.readOnly ?? false };

    const withheld = new Map<string, string>();
    const delegation = DELEGATION_TOOLS.map(({ name }) => name);
    if (depth >= settings.maxDepth) {
      for (const name of delegation)
        withheld.set(
          name,
          `You cannot delegate: you are at the depth limit of ${settings.maxDepth} (--max-depth). Do the work yourself.`,
        );
    }
    if (policy.readOnly)
      for (const name of [...delegation, ...WRITING_TOOLS])
        withheld.set(name, `You are a read-only agent, and have no ${name}.`);
    const offers = (name: string): boolean => {
      const lead = delegation.includes(name) ? "Task" : name;
      const listed =
        (customTools.has(name) || (settings.builtinTools?.includes(lead) ?? true)) &&
        (definition.tools?.includes(lead) ?? true);
      return listed && !withheld.has(name) && !isDenied(name, policy) && !isDenied(lead, policy);
    };
    const custom = [...customTools.values()].filter(
      ({ tool }) => offers(tool.name) && (tool.readOnly || !policy.readOnly),
    );
    const tools = [
      ...[...BUILTIN_TOOLS.keys()].filter(offers).map(builtinDefinition),
      ...custom.map((entry) => entry.definition),
    ];

    const reportBytes = isRoot ? Number.POSITIVE_INFINITY : settings.summaryTokens * BYTES_PER_TOKEN;
    const names = new Set(tools.map(({ name }) => name));
    return {
      runDir: this.#runDir,
      connection,
      model: this.#models.info(model),
      smallModel: this.#models.info(models.small),
      effort: settings.effort,
      system: systemPrompt({
        isRoot,
        tools: names,
        agentTypes,
        denies: describeDenials(policy),
        reportBytes,
        role: definition.prompt,
      }),
      tools,
      customTools: new Map(custom.map(({ tool }) => [tool.name, tool.readOnly ?? false])),
      withheld,
      policy,
      env,
      maxTurns: Math.min(settings.maxTurns, definition.maxTurns ?? settings.maxTurns),
      maxOutputTokens: settings.maxOutputTokens,
      maxRetries: settings.maxRetries,
      stallMs: settings.stallTimeout * 1000,
      reportBytes,
      deltas: isRoot || settings.childDeltas,
    };
  }
}
