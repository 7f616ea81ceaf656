import { fileOf } from "../../base/item.js";
import { getOrAdd } from "../../base/lists.js";
import { BYTES_PER_TOKEN } from "../../base/text.js";
import { type AgentDefinition, BUILTIN_TYPES, DEFAULT_TYPE, FORK_TYPE } from "../../config/agent-types.js";
import type { AgentSetup, Assignment, WorkingEnvironment } from "../../loop/agent.js";
import { EDITING_TOOLS } from "../../loop/shortfall.js";
import { firstOutputLimit } from "../../config/options.js";
import { providerOf } from "../../model/providers.js";
import type { Policy } from "../../policy/access.js";
import { describeDenials } from "../../policy/describe.js";
import { isDenied } from "../../policy/judge.js";
import { isTypeDenied } from "../../policy/rules.js";
import { BUILTIN_TOOLS, type BuiltinTool, DELEGATION_TOOLS } from "../../tools/builtin.js";
import { definitionOf } from "../../tools/schema.js";
import { parseCallKey } from "../../tools/task.js";
import type { HostedTool } from "../../tools/tool.js";
import { workflowTool } from "../../tools/workflow.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { ToolDefinition } from "../../transcript/content.js";
import { kindOf } from "../../transcript/kinds.js";
import { runPaths } from "../../transcript/run-paths.js";
import { forgetSetup } from "../../worker/pool.js";
import { verifiesAtEnd } from "../merging/ownership.js";
import { narrowed } from "./agent-types.js";
import { stallMsOf } from "./own-servers.js";
import { namesContent, openingMessage, plainMessage, systemPrompt } from "./prompts.js";
import { listsOf } from "./long-lists.js";
import { type Session, toolNamesOf } from "./session.js";

const DELEGATING = DELEGATION_TOOLS.map(({ name }) => name);
/** A type that a resume no longer defines must not gain by that. */
const LOST_TYPE: AgentDefinition = { description: "", prompt: "", readOnly: true };
const builtinDefinitions = new Map<string, ToolDefinition>();

function builtinDefinition(name: string): ToolDefinition {
  return getOrAdd(builtinDefinitions, name, () => definitionOf(BUILTIN_TOOLS.get(name) as BuiltinTool));
}

/** A fork is of its parent's type. `leader` is that of the parent of all, or of a suite's attempt. */
function typeOf(node: AgentNode, leader: string): string {
  if (node.level === 0) return leader;
  const type = node.spawn?.agentType ?? DEFAULT_TYPE;
  return type === FORK_TYPE && node.parent ? typeOf(node.parent, leader) : type;
}

/** What the call that started an agent changed of its type. Tools that a script took away stay away from all below. */
interface CallOptions {
  wholeReport?: boolean;
  effort?: string;
  readOnly?: boolean;
  disallowedTools?: string[];
}

function callOptionsOf(node: AgentNode): CallOptions {
  const { disallowedTools } = node.lineage().find(({ spawn }) => spawn?.call)?.spawn?.call ?? {};
  const { wholeReport, call } = node.spawn ?? {};
  return { wholeReport, effort: call?.effort, readOnly: call?.readOnly, disallowedTools };
}

/** An attempt's environment serves all its agents, each of which keeps the limits of its own type. */
export function heldToType({ policy, env }: WorkingEnvironment, { policy: own }: AgentSetup): WorkingEnvironment {
  const deny = [...new Set([...policy.deny, ...own.deny])];
  return { policy: { ...policy, deny, scopes: own.scopes, readOnly: policy.readOnly || own.readOnly }, env };
}

/** Makes what agents are given: once for each type, model and depth all that they have in common, and for each the rest. */
export class Setups {
  readonly #session: Session;
  readonly #runDir: string;
  readonly #made = new Map<string, AgentSetup>();
  readonly #hosted = new Map<AgentSetup, ReadonlyMap<string, HostedTool>>();
  readonly #warnedOf = new Set<string>();
  readonly #isScope: boolean;
  readonly policy: Policy;

  /** `savedDirs` are the outputs of this run and of those that it was forked from. */
  constructor(session: Session, runDir: string, savedDirs: readonly string[], isScope = false) {
    this.#isScope = isScope;
    this.#session = session;
    this.#runDir = runDir;
    this.policy = { ...session.policy, savedDirs: [...session.policy.savedDirs, ...savedDirs] };
  }

  of(node: AgentNode, model: string): AgentSetup {
    const { agentTypes, plan } = this.#session;
    const leader = (kindOf(plan).hasParent && plan.settings.agent) || DEFAULT_TYPE;
    const binds = (type: string): boolean =>
      Boolean(agentTypes.get(type)?.scope?.length || agentTypes.get(type)?.deny?.length);
    const bound = node
      .lineage()
      .filter(({ level }) => level > 0 || leader !== DEFAULT_TYPE)
      .map((each) => typeOf(each, leader))
      .filter(binds);
    return this.get(typeOf(node, leader), model, node.level, [...new Set(bound)], callOptionsOf(node));
  }

  /** `bound` are the types, its own and its ancestors', whose lists of tools have rules in brackets. */
  get(type: string, model: string, depth: number, bound: readonly string[] = [], call: CallOptions = {}): AgentSetup {
    const key = `${type} ${model} ${depth} ${bound.join()} ${JSON.stringify(call)} ${this.#session.models.info(model).window}`;
    return getOrAdd(this.#made, key, () => this.#make(type, model, depth, bound, call));
  }

  /** `context` is what hooks added to the start of a map. */
  assignmentOf(
    node: AgentNode,
    rootPrompt: string,
    context: string,
    { environment, isolated, standsFor }: Pick<Assignment, "environment" | "isolated" | "standsFor">,
  ): Assignment {
    const { id, name, parent, spawn, item, promptOverride, continuedAt } = node;
    const { settings, files } = this.#session.plan;
    const fork = spawn?.agentType === FORK_TYPE ? parseCallKey(spawn.key) : undefined;
    const outputSchema = spawn ? spawn.outputSchema : settings.jsonSchema;
    // Other servers find a common prefix by themselves, and would be sent a blank line at the cut.
    const isCut = promptOverride === undefined && providerOf(node.model ?? "").marksCache;
    const brief = promptOverride ?? spawn?.prompt ?? rootPrompt;
    const isItem = kindOf(this.#session.plan).hasItems && node.level === 1 && item !== undefined;
    const hasContent = isItem && namesContent(brief);
    const prompt = (this.#session.isPlain ? plainMessage : openingMessage)({
      brief,
      sharedChars: (isCut && spawn?.sharedChars) || 0,
      instructions: fork ? "" : [files.instructions, context].filter(Boolean).join("\n\n"),
      outputSchema,
      item,
      cwd: (environment?.policy ?? this.policy).cwd,
      checks: isolated
        ? spawn?.call?.keepsBranch
          ? []
          : [settings.verify ?? [], spawn?.verify ?? []].flat()
        : undefined,
      scratchDir: this.#canWrite(node) ? runPaths.scratch(this.#runDir, name, node.head?.id) : undefined,
      keepsBranch: spawn?.call?.keepsBranch,
      checksLast:
        verifiesAtEnd(this.#session.plan) && spawn !== undefined && !spawn.repair ? settings.verify : undefined,
      sharesCache: spawn !== undefined && !fork,
    });
    return {
      id,
      name,
      parentId: spawn?.scope ? null : (parent?.id ?? null),
      headId: node.head?.id,
      type: spawn?.agentType ?? "root",
      environment,
      isolated,
      standsFor,
      outputSchema,
      continuedAt,
      prompt,
      userPrompt: this.#session.hooks.vetsPrompts && (isItem || !parent) ? brief : undefined,
      contentFile: hasContent ? (fileOf(item) ?? item) : undefined,
      fork,
    };
  }

  /** What the agent's type goes without, for the first agent of that type. */
  warningOn(node: AgentNode): string | undefined {
    const type = node.spawn?.agentType ?? this.#session.plan.settings.agent ?? DEFAULT_TYPE;
    const { leftOut = [] } = this.#session.agentTypes.get(type) ?? {};
    if (leftOut.length === 0 || this.#warnedOf.has(type)) return undefined;
    this.#warnedOf.add(type);
    return `The agent type ${type} goes without ${leftOut.join(", ")}.`;
  }

  /** The tools behind the setup's `hostedTools`, which cannot go to a thread with it. */
  hostedToolsOf(setup: AgentSetup): ReadonlyMap<string, HostedTool> | undefined {
    return this.#hosted.get(setup);
  }

  forget(): void {
    for (const setup of this.#made.values()) forgetSetup(setup);
  }

  #canWrite(node: AgentNode): boolean {
    const { tools } = this.of(node, node.model ?? this.#session.plan.models.parent);
    return tools.some(({ name }) => name === "Write" || name === "Bash");
  }

  /** Why an agent lacks tools that it may well try. */
  #withheld(definition: AgentDefinition, policy: Policy, depth: number): Map<string, string> {
    const { settings, models } = this.#session.plan;
    const withheld = new Map<string, string>();
    const withhold = (names: readonly string[], why: string): void => {
      for (const name of names) withheld.set(name, why);
    };
    if (depth >= settings.maxDepth)
      withhold(
        DELEGATING,
        `You cannot delegate: you are at the depth limit of ${settings.maxDepth} (--max-depth). Do the work yourself.`,
      );
    else if (depth > 0 || this.#isScope)
      withhold([workflowTool.name], "Only the parent of a run can start a workflow.");
    if (definition.readOnly) withhold(DELEGATING, "You are a read-only agent, and cannot delegate.");
    if (policy.readOnly)
      withhold(
        EDITING_TOOLS,
        definition.readOnly
          ? "You are a read-only agent."
          : "Changes land on a branch, so only children may make them.",
      );
    if (!providerOf(models.small).searchesWeb)
      withhold(["WebSearch"], "WebSearch needs a Claude model as --small-model.");
    return withheld;
  }

  #make(type: string, model: string, depth: number, bound: readonly string[], call: CallOptions): AgentSetup {
    const { plan, models, env, agentTypes, hostedTools, builtinTools, hooks, isPlain } = this.#session;
    const { settings } = plan;
    const isRoot = depth === 0;
    const ofType =
      (isRoot && type !== settings.agent ? BUILTIN_TYPES[DEFAULT_TYPE] : agentTypes.get(type)) ?? LOST_TYPE;
    const asCalled =
      call.disallowedTools && narrowed(ofType, call.disallowedTools, toolNamesOf(this.#session), settings.cwd);
    const definition = { ...(asCalled ?? ofType), readOnly: ofType.readOnly || call.readOnly };
    const binding = bound.flatMap((name) => agentTypes.get(name) ?? []);
    const policy = {
      ...this.policy,
      deny: [...this.policy.deny, ...binding.flatMap(({ deny = [] }) => deny), ...(asCalled?.deny ?? [])],
      scopes: binding.flatMap(({ scope }) => (scope?.length ? [scope] : [])),
      readOnly: definition.readOnly || (isRoot && settings.branch !== undefined && !kindOf(plan).hasScript),
    };

    const withheld = this.#withheld(definition, policy, depth);
    const offers = (name: string): boolean => {
      const lead = DELEGATING.includes(name) ? "Task" : name;
      const isGiven =
        (hostedTools.has(name) || builtinTools.includes(lead)) && (definition.tools?.includes(lead) ?? true);
      return isGiven && !isPlain && !withheld.has(name) && !isDenied(name, policy) && !isDenied(lead, policy);
    };
    const hosted = [...hostedTools].filter(
      ([name, { readOnly }]) => offers(name) && (readOnly || !definition.readOnly),
    );
    const builtin = [...BUILTIN_TOOLS.keys()].filter(offers);
    const startable = new Map(
      builtin.includes("Task") ? [...agentTypes].filter(([name]) => !isTypeDenied(name, policy)) : [],
    );
    const lists = listsOf(
      this.#session,
      hosted.map(([, tool]) => tool),
      startable,
    );
    hosted.push(...lists.searchTools.map((tool): [string, HostedTool] => [tool.definition.name, tool]));
    const tools = [...builtin.map(builtinDefinition), ...lists.definitions];
    const listed = new Set(tools.map(({ name }) => name));

    const effort = call.effort ?? definition.effort ?? settings.effort;
    const reportBytes =
      isRoot || call.wholeReport ? Number.POSITIVE_INFINITY : settings.summaryTokens * BYTES_PER_TOKEN;
    const system = systemPrompt({
      isRoot,
      interactive: plan.inCode.interactive ?? false,
      tools: listed,
      agentTypes: lists.agentTypes,
      hasMoreTypes: lists.agentTypes !== startable,
      denies: describeDenials(policy),
      asks: settings.onAsk ? settings.onAsk !== "deny" : plan.inCode.canUseTool !== undefined,
      merging: plan.isolates
        ? { verify: settings.verify, atEnd: verifiesAtEnd(plan), branch: settings.branch }
        : undefined,
      reportBytes,
      role: definition.prompt,
    });
    const setup: AgentSetup = {
      runDir: this.#runDir,
      model: models.info(model),
      smallModel: models.info(plan.models.small),
      connections: models.connections,
      system: [isPlain ? "" : system, settings.appendSystemPrompt].filter(Boolean).join("\n\n"),
      effort,
      tools,
      hostedTools: new Map(
        hosted.map(([name, { readOnly, asks, definition: own }]) => [
          name,
          { readOnly, asks, ...(!listed.has(name) && { schema: own.input_schema }) },
        ]),
      ),
      hookEvents: hooks.events,
      guardedTools: [...builtin, ...hosted.map(([name]) => name)].filter((name) => hooks.guards(name)),
      instructionChoices: settings.settingSources.includes("project") ? plan.files.instructionChoices : undefined,
      modelIsOptional: !models.configured.includes(model),
      withheld,
      policy,
      env,
      maxTurns: Math.min(settings.maxTurns, definition.maxTurns ?? settings.maxTurns),
      maxOutputTokens: firstOutputLimit(settings, effort),
      maxRetries: settings.maxRetries,
      mergeAttempts: settings.mergeAttempts,
      stallMs: stallMsOf(settings, models.info(model)),
      reportBytes,
      inConversation: isRoot && plan.inCode.interactive === true,
      deltas: (isRoot && !this.#isScope) || settings.childDeltas,
    };
    this.#hosted.set(setup, new Map(hosted));
    return setup;
  }
}
