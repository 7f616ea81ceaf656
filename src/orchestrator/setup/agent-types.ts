import { UsageError } from "../../base/errors.js";
import { type AgentDefinition, BUILTIN_TYPES, FORK_TYPE } from "../../config/agent-types.js";
import { allowsModel } from "../../config/settings/allow-lists.js";
import { equivalentsOf } from "../../config/tool-equivalents.js";
import { hasPrice, resolveModelName } from "../../model/catalog.js";
import type { Rule } from "../../policy/access.js";
import { FILE_TOOLS } from "../../policy/rule-syntax.js";
import { parseRules } from "../../policy/rules.js";
import type { Warn } from "../../transcript/jsonl.js";
import { kindOf } from "../../transcript/kinds.js";
import { priceInSettings } from "./models.js";
import type { Plan } from "./plan.js";

/** The tools that one entry of a list means: a tool in any letter case, or all those of an MCP server. */
function toolsMeant(entry: string, known: readonly string[]): string[] {
  const name = entry
    .replace(/\(.*\)$/s, "")
    .trim()
    .toLowerCase();
  if (name === "*") return [...known];
  const server = name.startsWith("mcp__") ? `${name.replace(/__\*$/, "")}__` : undefined;
  return known.filter((tool) => {
    const lower = tool.toLowerCase();
    return (
      lower === name || (name === "agent" && tool === "Task") || (server !== undefined && lower.startsWith(server))
    );
  });
}

/** A list given in code, where a name that means nothing is a mistake. A server that is down has no tools to name. */
export function checkedTools(list: readonly string[], known: readonly string[], option: string): string[] {
  const unknown = list.find((entry) => toolsMeant(entry, known).length === 0 && !entry.startsWith("mcp__"));
  if (unknown !== undefined)
    throw new UsageError(`${option}: "${unknown}" is not a tool. The tools are ${known.join(", ")}.`);
  return list.flatMap((entry) => toolsMeant(entry, known));
}

/** A definition with the exact tools that it gets, and the rules in the brackets of its lists. */
export type AgentType = AgentDefinition & {
  scope?: Rule[];
  deny?: Rule[];
  /** What its file names and this run does not have, each with what stands in. */
  leftOut?: string[];
};

const isScoped = (entry: string): boolean => /\((?!\*\)$).+\)$/s.test(entry);

/** Throws `UsageError` for brackets that cannot be understood, since skipping them would widen. */
function rulesIn(entry: string, kind: "allow" | "deny", known: readonly string[], origin: string, cwd: string): Rule[] {
  const [, name = "", inside = ""] = /^([^(]*)\((.*)\)$/s.exec(entry) ?? [];
  const tool = FILE_TOOLS.get(name.trim().toLowerCase()) ?? name.trim();
  const specifiers = /^(agent|task|skill|bash)$/i.test(tool)
    ? inside.split(/^bash$/i.test(tool) ? /(?<=\*),/ : ",")
    : [inside];
  const sources = specifiers.map((each) => ({ text: `${tool}(${each.trim()})`, anchor: cwd, origin }));
  const { rules, unsupported } = parseRules(sources, kind, known);
  if (unsupported[0]) throw new UsageError(unsupported[0]);
  return rules.map((rule) => ({ ...rule, text: entry }));
}

function resolved(
  { tools, disallowedTools = [], ...rest }: AgentDefinition,
  meaning: (list: readonly string[]) => string[],
  known: readonly string[],
  where: { origin: string; cwd: string },
): AgentType {
  const withheld = meaning(disallowedTools.filter((entry) => !isScoped(entry)));
  const unscoped = meaning((tools ?? []).filter((entry) => !isScoped(entry)));
  const rulesOf = (list: readonly string[], kind: "allow" | "deny"): Rule[] =>
    list
      .filter(
        (entry) => isScoped(entry) && meaning([entry]).some((tool) => kind === "deny" || !unscoped.includes(tool)),
      )
      .flatMap((entry) => rulesIn(entry, kind, known, where.origin, where.cwd));
  return {
    ...rest,
    tools: (tools ? meaning(tools) : known).filter((tool) => !withheld.includes(tool)),
    scope: rulesOf(tools ?? [], "allow"),
    deny: rulesOf(disallowedTools, "deny"),
  };
}

/** Published files name tools of other programs. Those that brood has under another name stand in, and the rest are listed. */
function withOwnTools(agent: AgentDefinition, known: readonly string[]): { agent: AgentDefinition; leftOut: string[] } {
  const isUnknown = (entry: string): boolean => toolsMeant(entry, known).length === 0;
  const describe = (entry: string): string => {
    const others = equivalentsOf(entry);
    return others.length > 0 ? `the tool ${entry} (it gets ${others.join(", ")})` : `the tool ${entry}`;
  };
  const tools = agent.tools?.flatMap((entry) => (isUnknown(entry) ? equivalentsOf(entry) : [entry]));
  const leftOut = [
    ...(agent.tools ?? []).filter(isUnknown).map(describe),
    ...(agent.disallowedTools ?? []).filter(isUnknown).map((entry) => `${entry} in disallowedTools`),
  ];
  return { agent: { ...agent, ...(tools && { tools }) }, leftOut };
}

/** As far as can be known without asking the API. */
function canUse({ settings, files, models }: Plan, written: string): boolean {
  const id = resolveModelName(written, settings.modelAliases);
  const isPriced = hasPrice({ id, price: priceInSettings(settings, id) }) || Object.values(models).includes(id);
  return written === "inherit" || (isPriced && allowsModel(files.allowLists, id, settings.modelAliases));
}

/** The built-in types, under those of the user's files, under those given in code, each with the exact tools that it gets. */
export function agentTypesOf(plan: Plan, known: readonly string[], warn: Warn): Map<string, AgentType> {
  const { settings, files } = plan;
  const { cwd } = settings;
  const types = new Map<string, AgentType>(Object.entries(BUILTIN_TYPES));
  for (const [name, written] of Object.entries(files.agents)) {
    const origin = files.origins[`agents.${name}`] ?? name;
    const { agent, leftOut } = withOwnTools(written, known);
    if (agent.model && !canUse(plan, agent.model)) {
      leftOut.push(`the model ${agent.model} (it gets ${plan.models.child})`);
      delete agent.model;
    }
    try {
      const meaning = (list: readonly string[]): string[] => list.flatMap((entry) => toolsMeant(entry, known));
      types.set(name, { ...resolved(agent, meaning, known, { origin, cwd }), leftOut });
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      warn(`${error.message} The agent ${name} is left out.`);
    }
  }
  for (const [name, agent] of Object.entries(settings.agents)) {
    if (name === FORK_TYPE)
      throw new UsageError(`The agent type "${name}" is built in and cannot be replaced. Rename yours.`);
    types.set(
      name,
      resolved(agent, (list) => checkedTools(list, known, `agents.${name}`), known, { origin: `agents.${name}`, cwd }),
    );
  }
  if (settings.agent !== undefined && !types.has(settings.agent) && !kindOf(plan).hasAttempts)
    throw new UsageError(`--agent: the type ${settings.agent} cannot be used. \`brood agents\` says why.`);
  const unknown = Object.keys(settings.typeConcurrency).find((type) => !types.has(type));
  if (unknown)
    throw new UsageError(
      `--type-concurrency: "${unknown}" is not an agent type. The types are ${[...types.keys()].join(", ")}.`,
    );
  return types;
}

/** `type` without the tools, or the calls in brackets, that a workflow's script took away. Throws if those make no sense. */
export function narrowed(type: AgentType, disallowedTools: string[], known: readonly string[], cwd: string): AgentType {
  const meaning = (list: readonly string[]): string[] => list.flatMap((entry) => toolsMeant(entry, known));
  const { tools = [], deny } = resolved({ ...type, tools: undefined, disallowedTools }, meaning, known, {
    origin: "disallowedTools",
    cwd,
  });
  return { ...type, tools: tools.filter((tool) => type.tools?.includes(tool) ?? true), deny };
}
