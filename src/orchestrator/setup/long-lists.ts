import { BUILTIN_TYPES } from "../../config/agent-types.js";
import { type Catalog, searchTools, TOOL_SEARCH } from "../../tools/search/tool-search.js";
import { SKILL_PURPOSE, SKILL_TOOL } from "../../tools/skill.js";
import type { HostedTool } from "../../tools/tool.js";
import type { ToolDefinition } from "../../transcript/content.js";
import { TOOL_CALL } from "../../transcript/plain-call.js";
import type { Session } from "./session.js";

/** Up to these many characters a list is sent whole. From the cache it costs about what the turn for a search would. */
const MAX_LISTED: Record<keyof Catalog, number> = { tool: 6000, skill: 4000, agent: 4000 };

/** What one kind of agent is shown of the user's set-up. */
export interface Lists {
  definitions: ToolDefinition[];
  agentTypes: Session["agentTypes"];
  /** They find the rest, of what this agent may use. */
  searchTools: HostedTool[];
}

/** `offered` are the agent's tools that live on the main thread, and `agentTypes` those that it may start. */
export function listsOf(
  { plan, env, hostedTools }: Session,
  offered: HostedTool[],
  agentTypes: Session["agentTypes"],
): Lists {
  const definitions = offered.map(({ definition }) => definition);
  // The variable is Claude Code's.
  if (/^(false|0)$/i.test(env.ENABLE_TOOL_SEARCH ?? "") || hostedTools.has(TOOL_SEARCH) || hostedTools.has(TOOL_CALL))
    return { definitions, agentTypes, searchTools: [] };

  const skills = definitions.some(({ name }) => name === SKILL_TOOL) ? plan.files.skills : [];
  const types = [...agentTypes];
  // Types given in code are the job's own, and stay in sight.
  const isOfFiles = (name: string): boolean =>
    !Object.hasOwn(BUILTIN_TYPES, name) && !Object.hasOwn(plan.settings.agents, name);
  const ifLong = (kind: keyof Catalog, items: Catalog[typeof kind]): Catalog[typeof kind] =>
    JSON.stringify(items.map(Object.values)).length > MAX_LISTED[kind] ? items : [];
  const catalog: Catalog = {
    tool: ifLong(
      "tool",
      definitions.flatMap(({ name, description, input_schema: schema }) =>
        name.startsWith("mcp__") ? { name, description, schema } : [],
      ),
    ),
    skill: ifLong(
      "skill",
      skills.flatMap(({ name, description, argumentHint, modelInvocable }) =>
        modelInvocable
          ? { name, description: argumentHint ? `${description} (args: ${argumentHint})` : description }
          : [],
      ),
    ),
    agent: ifLong(
      "agent",
      types.flatMap(([name, { description }]) => (isOfFiles(name) ? { name, description } : [])),
    ),
  };
  const finders = searchTools(catalog);
  const shown = definitions.flatMap((definition) => {
    if (definition.name === SKILL_TOOL && catalog.skill.length > 0)
      return { ...definition, description: `${SKILL_PURPOSE} ${TOOL_SEARCH} finds them.` };
    return catalog.tool.length > 0 && definition.name.startsWith("mcp__") ? [] : definition;
  });
  return {
    definitions: [...shown, ...finders.map(({ definition }) => definition)],
    agentTypes: catalog.agent.length > 0 ? new Map(types.filter(([name]) => !isOfFiles(name))) : agentTypes,
    searchTools: finders,
  };
}
