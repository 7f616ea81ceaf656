import { UsageError } from "../base/errors.js";
import { type AgentDefinition, BUILTIN_TYPES, FORK_TYPE } from "../config/agent-types.js";
import type { Warn } from "../transcript/jsonl.js";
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

function resolved(
  { tools, disallowedTools = [], ...rest }: AgentDefinition,
  meaning: (list: readonly string[]) => string[],
  known: readonly string[],
): AgentDefinition {
  const withheld = meaning(disallowedTools);
  return { ...rest, tools: (tools ? meaning(tools) : known).filter((tool) => !withheld.includes(tool)) };
}

/** The built-in types, under those of the user's files, under those given in code, each with the exact tools that it gets. */
export function agentTypesOf(
  { settings, files }: Plan,
  known: readonly string[],
  warn: Warn,
): Map<string, AgentDefinition> {
  const types = new Map(Object.entries(BUILTIN_TYPES));
  for (const [name, agent] of Object.entries(files.agents)) {
    // Published files name tools of other programs, which do no harm.
    const type = resolved(agent, (list) => list.flatMap((entry) => toolsMeant(entry, known)), known);
    const origin = files.origins[`agents.${name}`] ?? name;
    if (name === FORK_TYPE)
      warn(`${origin}: the agent type "${name}" is built in, so this one is left out. Rename it.`);
    else if (agent.tools?.length && type.tools?.length === 0)
      warn(`${origin}: the agent ${name} is left out, as brood has none of its tools (${agent.tools.join(", ")}).`);
    else types.set(name, type);
  }
  for (const [name, agent] of Object.entries(settings.agents)) {
    if (name === FORK_TYPE)
      throw new UsageError(`The agent type "${name}" is built in and cannot be replaced. Rename yours.`);
    types.set(
      name,
      resolved(agent, (list) => checkedTools(list, known, `agents.${name}`), known),
    );
  }
  const unknown = Object.keys(settings.typeConcurrency).find((type) => !types.has(type));
  if (unknown)
    throw new UsageError(
      `--type-concurrency: "${unknown}" is not an agent type. The types are ${[...types.keys()].join(", ")}.`,
    );
  return types;
}
