import { basename, dirname, relative, sep } from "node:path";
import { UsageError } from "../base/errors.js";
import type { HookEntry } from "../policy/hooks/config.js";
import { type AgentDefinition, agentDefinitionSchema, FORK_TYPE } from "./agent-types.js";
import { parseAt } from "./files/document.js";
import { listOf, type Markdown, proseOf, switchOf } from "./files/front-matter.js";
import { bareKey, nearMiss } from "./files/near-miss.js";
import { markdownIn } from "./files/text-file.js";
import { readHooks } from "./hooks.js";
import { modelNamed } from "./model-names.js";
import { EFFORTS } from "./options.js";
import { type ConfigDir, placesOf } from "./places.js";
import { fillText, type Plugin, scopedName } from "./plugins/plugin.js";
import { orWarn, type Reading, readMarkdown } from "./reading.js";
import { findNamed } from "./names.js";
import { instructionsOf, type Skill } from "./skills.js";

export interface AgentFileContext {
  skills: Skill[];
  runsHooks(dir: ConfigDir): boolean;
}

const MAX_AGENTS = 500;
const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_. -]{0,99}$/u;
const TOOL = /^[\w*./:-]+(\(.*\))?$/s;
const ALL_TOOLS = /^(\*|all|all tools|inherit)$/i;
const RESTRICTING = ["tools", "disallowedTools", "permissionMode", "readOnly", "maxTurns", "hooks"];
const FIELDS = [...RESTRICTING, "name", "description", "model", "effort", "background", "isolation", "skills"];
const SPELLINGS = new Map([...FIELDS.map((field) => [bareKey(field), field] as const), ["allowedtools", "tools"]]);
const OTHER_RESTRICTION = /^(allow|den[yi]|disallow|block|forbid|exclu|disable|enable|restrict|permit).*tools?$/;

/** The agent types of all folders. Of two with one name, the one from the higher folder is used. */
export async function readAgents(
  reading: Reading,
  context: AgentFileContext,
): Promise<{ agents: Record<string, AgentDefinition>; hooks: HookEntry[] }> {
  const agents = new Map<string, AgentDefinition>();
  const hooks: HookEntry[] = [];
  for (const dir of [...reading.dirs.toReversed(), ...reading.pluginDirs]) {
    const namesHere = new Set<string>();
    const { plugin } = dir;
    for (const [path, top] of markdownIn(placesOf(dir, "agents"), reading.warnings)) {
      if (agents.size === MAX_AGENTS) {
        reading.warnings.push(`${path}:1: there are over ${MAX_AGENTS} agents. This one and the rest are not loaded.`);
        break;
      }
      await orWarn(reading.warnings, "The agent is not loaded.", async () => {
        const written = await readMarkdown(path, dir, reading);
        if (!written || (/^readme\.md$/i.test(basename(path)) && !written.fields.name)) return;
        const file = inOwnSpelling(plugin ? completed(written, plugin) : written, reading);
        // In a plugin, subfolders are part of the name.
        const folders = plugin && path !== top ? relative(top, dirname(path)).split(sep).filter(Boolean) : [];
        const name = scopedName(plugin, [...folders, nameOf(file)].join(":"));
        const origin = file.origin(["name"]);
        if (namesHere.has(name)) throw new UsageError(`${origin}: another agent in this folder is named ${name}.`);
        namesHere.add(name);
        if (agents.has(name)) return;

        const isProjects = dir.source === "project";
        const agent = definitionOf(file, reading, context.skills, plugin);
        if (context.runsHooks(dir))
          hooks.push(...readHooks(file, "hooks", isProjects, reading, { agentType: name, plugin }));
        agents.set(name, agent);
        reading.origins[`agents.${name}`] = origin;
      });
    }
  }
  return { agents: Object.fromEntries([...agents].sort(([a], [b]) => (a < b ? -1 : 1))), hooks };
}

/** A plugin's agent needs no name or description of its own. */
function completed(file: Markdown, plugin: Plugin): Markdown {
  const name = proseOf(file.fields.name).replace(`${plugin.name}:`, "");
  const fields = {
    ...file.fields,
    name: NAME.test(name) ? name : basename(file.path).replace(/\.md$/i, ""),
    description: proseOf(file.fields.description) || `An agent of the plugin ${plugin.name}.`,
  };
  return { ...file, fields, body: fillText(plugin, file.body) };
}

/** Honours other spellings of a key. One that only looks like a restriction is refused, as skipping it would widen. */
function inOwnSpelling(file: Markdown, { unsupported }: Reading): Markdown {
  const writtenAs = new Map<unknown, string>();
  const fields: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(file.fields)) {
    const origin = file.origin([key]);
    const field = SPELLINGS.get(bareKey(key));
    if (field && field in fields) throw new UsageError(`${origin}: "${key}" repeats "${writtenAs.get(field)}".`);
    if (field) {
      fields[field] = value;
      writtenAs.set(field, key);
    } else if (OTHER_RESTRICTION.test(bareKey(key)) || nearMiss(key, [...RESTRICTING, "allowedTools", "permission"])) {
      throw new UsageError(`${origin}: "${key}" is not a field. Those that restrict are ${RESTRICTING.join(", ")}.`);
    } else unsupported.push(`${origin}: ${key}`);
  }
  return { ...file, fields, origin: ([field]) => file.origin([writtenAs.get(field) ?? ""]) };
}

function nameOf({ fields, origin }: Markdown): string {
  const missing = ["name", "description"].find((field) => !proseOf(fields[field]));
  if (missing) throw new UsageError(`${origin([missing])}: the front matter needs a ${missing}.`);
  const name = proseOf(fields.name);
  if (!NAME.test(name)) throw new UsageError(`${origin(["name"])}: a name holds letters, digits and hyphens.`);
  if (name === FORK_TYPE) throw new UsageError(`${origin(["name"])}: the type "${name}" is built in.`);
  return name;
}

function definitionOf(file: Markdown, reading: Reading, skills: Skill[], plugin?: Plugin): AgentDefinition {
  const { fields, origin } = file;
  const choice = (field: string, supported: readonly string[]): string | undefined => {
    const written = proseOf(fields[field]);
    const value = supported.find((name) => name.toLowerCase() === written.toLowerCase());
    if (written && !value) reading.unsupported.push(`${origin([field])}: ${field} ${written}`);
    return value;
  };
  const model = modelNamed(proseOf(fields.model));
  if (!model && /\s/.test(proseOf(fields.model))) choice("model", []);
  const given = {
    description: proseOf(fields.description),
    prompt: [file.body, ...preloadedSkills(file, reading, skills, plugin)].join("\n\n"),
    tools: ALL_TOOLS.test(proseOf(fields.tools)) ? undefined : toolsOf(file, "tools"),
    disallowedTools: toolsOf(file, "disallowedTools"),
    model,
    effort: choice("effort", EFFORTS),
    isolation: choice("isolation", ["worktree"]),
    background: switchOf(fields.background),
    maxTurns: typeof fields.maxTurns === "string" ? Number(fields.maxTurns) : fields.maxTurns,
    // The other modes would widen, or are the run's to choose.
    readOnly: choice("permissionMode", ["plan", "default", "manual"]) === "plan" || switchOf(fields.readOnly),
  };
  const present = Object.entries(given).filter(([, value]) => value !== undefined && value !== null);
  return parseAt(agentDefinitionSchema, Object.fromEntries(present), file, []);
}

function toolsOf({ fields, origin }: Markdown, field: string): string[] | undefined {
  if (!(field in fields)) return undefined;
  const tools = listOf(fields[field], /[\s,]/);
  if (tools?.every((tool) => TOOL.test(tool))) return tools;
  throw new UsageError(`${origin([field])}: ${field} must be names of tools, as in "Read, Grep".`);
}

function preloadedSkills(
  { fields, origin }: Markdown,
  { warnings, project }: Reading,
  skills: Skill[],
  plugin?: Plugin,
): string[] {
  return (listOf(fields.skills) ?? [proseOf(fields.skills)]).flatMap((name) => {
    const skill = findNamed(skills, scopedName(plugin, name)) ?? findNamed(skills, name);
    if (!skill) warnings.push(`${origin(["skills"])}: there is no skill named ${name}.`);
    return skill ? [instructionsOf(skill, skill.body, project.root)] : [];
  });
}
