import { isDeepStrictEqual } from "node:util";
import { oneLine } from "../../base/text.js";
import { BUILTIN_TYPES, FORK_TYPE } from "../../config/agent-types.js";
import { realFolder } from "../../config/folders.js";
import { commandLine } from "../../config/hooks.js";
import { type Settings, settingsSchema } from "../../config/options.js";
import { type McpServerConfig, trustFolder, UntrustedError } from "../../config/user-files.js";
import { resolveModelName } from "../../model/catalog.js";
import { asksModel, type HookHandler } from "../../policy/hooks/handlers.js";
import { limitsOf } from "../../runs/limits.js";
import { findRun, resolveHome, type StoreOptions } from "../../runs/stored-runs.js";
import { BUILTIN_TOOLS } from "../../tools/builtin.js";
import { replayRun } from "../../transcript/run-journal.js";
import { agentTypesOf } from "./agent-types.js";
import { Models } from "./models.js";
import { commandsOf, type NamedCommand } from "./named-commands.js";
import { type Plan, planRun } from "./plan.js";
import type { CommonOptions } from "./run-options.js";
import { policyOf } from "./session.js";

const RULE_KINDS = ["allow", "ask", "deny"] as const;
/** What follows a name such as `TOKEN=` or `--api-key`, a scheme of authorisation, or a user's name in an address. */
const SECRET =
  /((?:key|token|secret|passw(?:or)?d|credentials?|auth(?:orization)?)["']?(?:=|: *(?:bearer |basic )?)|--[\w-]*(?:key|token|secret|password) +|bearer +|:\/\/[^\s:/@]*:(?=\S*@))("[^"]*"|'[^']*'|[^\s"'@&)]+)/gi;

/** `source` is `file:line`, `given` for an option of the call, `default` or `built in`. */
export type Sourced<Facts> = Facts & { source: string; awaits_trust: boolean };

/** All that a run would be set up with, were the folder trusted. It holds no secret. */
export interface Inspection {
  settings: Sourced<{ name: string; value: unknown }>[];
  rules: Sourced<{ kind: (typeof RULE_KINDS)[number]; rule: string }>[];
  hooks: Sourced<{ event: string; matcher: string | null; runs: string }>[];
  mcp_servers: Sourced<{ name: string; type: string; target: string }>[];
  plugins: Sourced<{ id: string; folder: string }>[];
  skills: Sourced<{ name: string; description: string }>[];
  /** `tools` is null for all of them. */
  agents: Sourced<{
    name: string;
    description: string;
    model: string;
    tools: string[] | null;
    disallowed_tools: string[];
    read_only: boolean;
    /** The tools and the model that its file names and brood does not have. */
    left_out: string[];
  }>[];
  /** The names of the variables that settings give to subprocesses. */
  env: string[];
  awaiting_trust: string[];
  unsupported: string[];
  warnings: string[];
}

type Section = Exclude<keyof Inspection, "env" | "awaiting_trust" | "unsupported" | "warnings">;
type Entries = { [Name in Section]: Omit<Inspection[Name][number], "awaits_trust">[] };

export type EffectiveSettings = Settings & { cwd: string; maxBudgetUsd: number };

function effective({ settings, files, models, threads, maxShells }: Plan): EffectiveSettings {
  const { maxBudgetUsd } = limitsOf(settings);
  const rules = RULE_KINDS.map((kind) => [kind, [...settings[kind], ...files.rules[kind].map(({ text }) => text)]]);
  const named = { model: models.parent, childModel: models.child, smallModel: models.small };
  return { ...settings, ...Object.fromEntries(rules), ...named, threads, maxShells, maxBudgetUsd };
}

/** @internal */
export function planFor(options: CommonOptions, run: string | undefined): Promise<Plan> {
  const stored = run === undefined ? undefined : replayRun(findRun(run, options), () => undefined);
  return planRun(stored?.header.kind ?? "run", options, stored?.session);
}

/** What a new run would go by, or the stored `run` if it were continued. Throws, as those would, if trust is lacking. */
export async function effectiveSettings(options: CommonOptions = {}, run?: string): Promise<EffectiveSettings> {
  return effective(await planFor(options, run));
}

/** Throws as the same run would, if a key is missing or a model unknown. It spends nothing. */
export async function checkModels(options: CommonOptions = {}, run?: string): Promise<void> {
  await new Models(await planFor(options, run), new AbortController().signal).check(() => undefined);
}

/** @internal Whether a Task call of a run with these options could choose the model. */
export async function mayChoose(options: CommonOptions, model: string): Promise<boolean> {
  const plan = await planFor(options, undefined);
  return new Models(plan, new AbortController().signal).isUsable(resolveModelName(model, plan.settings.modelAliases));
}

/** What the user can run as `/name`. */
export async function listCommands(options: CommonOptions, run?: string): Promise<NamedCommand[]> {
  return commandsOf((await planFor(options, run)).files);
}

/** Trusts a folder's files as they now are, and says what in them needed it. */
export function trust({
  cwd = ".",
  home,
  digest,
}: StoreOptions & { digest?: string } = {}): Promise<{ folder: string; findings: string[] }> {
  return trustFolder({ digest, cwd: realFolder(cwd, "cwd"), home: resolveHome(home) });
}

/** The plan that holds now, with whatever lacks trust left out, and the findings that do. */
export async function planAsTrusted(
  options: CommonOptions,
  kind: Plan["kind"] = "run",
): Promise<{ plan: Plan; findings: string[] }> {
  try {
    return { plan: await planRun(kind, options), findings: [] };
  } catch (error) {
    if (!(error instanceof UntrustedError)) throw error;
    return { plan: await planRun(kind, { ...options, trust: false, ignoreProject: true }), findings: error.findings };
  }
}

function masked(text: string): string {
  return text.replace(SECRET, (whole, name: string, value: string) => (/^["']?\$/.test(value) ? whole : `${name}***`));
}

/** An address may hold a secret in any part but its host. */
function hostOf(url: string): string {
  const { origin, href } = new URL(url);
  return href === `${origin}/` ? origin : `${origin}/…`;
}

function actionOf(handler: HookHandler): string {
  if (handler.type === "command")
    return masked(commandLine(handler.command, handler.args ?? [])).replace(/https?:\/\/[^\s"']+/g, (url) =>
      URL.canParse(url) ? hostOf(url) : "…",
    );
  if (asksModel(handler)) return `${handler.type}: ${oneLine(handler.prompt, 200)}`;
  return handler.type === "http" ? hostOf(handler.url) : "a function";
}

/** A server's arguments have had variables filled in, so none is shown. */
function targetOf(server: McpServerConfig): string {
  return server.type === "stdio" ? server.command + (server.args.length > 0 ? " …" : "") : hostOf(server.url);
}

function settingsOf(plan: Plan, given: CommonOptions): Entries["settings"] {
  const { managed, options, origins } = plan.files;
  const names = Object.keys(settingsSchema.shape) as (keyof Settings)[];
  // These two may have been set only to read the files.
  const { trust = false, ignoreProject = false } = { ...options, ...given, ...managed };
  const values = { ...effective(plan), trust, ignoreProject };
  return names
    .filter((name) => !RULE_KINDS.some((kind) => kind === name))
    .map((name) => {
      const value = values[name] ?? null;
      const isGiven = given[name] !== undefined && managed[name] === undefined;
      const source = isGiven ? "given" : (origins[name] ?? "default");
      return { name, value: typeof value === "string" ? masked(value) : value, source };
    });
}

function agentsOf(plan: Plan, warnings: string[]): Entries["agents"] {
  const { files, settings, inCode, models } = plan;
  const written = { ...BUILTIN_TYPES, ...files.agents, ...settings.agents };
  // No server is started, so its tools are taken to be as they are named.
  const ofServers = Object.values(written).flatMap(({ tools = [], disallowedTools = [] }) =>
    [...tools, ...disallowedTools].filter((tool) => tool.startsWith("mcp__")),
  );
  const known = new Set([...BUILTIN_TOOLS.keys(), "Skill", ...inCode.tools.map(({ name }) => name), ...ofServers]);
  return [...agentTypesOf(plan, [...known], (message) => void warnings.push(message))].map(([name, type]) => ({
    name,
    description: type.description,
    model: name === FORK_TYPE ? "inherit" : resolveModelName(type.model ?? models.child, settings.modelAliases),
    tools: (written[name]?.tools && type.tools && [...new Set(type.tools)]) ?? null,
    disallowed_tools: written[name]?.disallowedTools ?? [],
    read_only: type.readOnly ?? false,
    left_out: type.leftOut ?? [],
    source:
      type === BUILTIN_TYPES[name]
        ? "built in"
        : (!settings.agents[name] && files.origins[`agents.${name}`]) || "given",
  }));
}

function describe(plan: Plan, given: CommonOptions, warnings: string[]): Entries {
  const { files, settings } = plan;
  const sourceOf = (key: string): string => files.origins[key] ?? "given";
  return {
    settings: settingsOf(plan, given),
    rules: RULE_KINDS.flatMap((kind) =>
      [...settings[kind].map((text) => ({ text, origin: "given" })), ...files.rules[kind]].map(({ text, origin }) => ({
        kind,
        rule: masked(text),
        source: origin,
      })),
    ),
    hooks: plan.hooks.map(({ event, matcher = null, handler, origin }) => ({
      event,
      matcher,
      runs: actionOf(handler),
      source: origin,
    })),
    mcp_servers: Object.entries(plan.mcpServers).map(([name, server]) => ({
      name,
      type: server.type,
      target: targetOf(server),
      source: sourceOf(`mcpServers.${name}`),
    })),
    plugins: files.plugins.map(({ id, root }) => ({ id, folder: root, source: sourceOf(`plugins.${id}`) })),
    skills: files.skills.map(({ name, description }) => ({ name, description, source: sourceOf(`skills.${name}`) })),
    agents: agentsOf(plan, warnings),
  };
}

/** Reads the set-up, also in a folder that is not trusted. It needs no key, and starts no hook or server. */
export async function inspect(options: CommonOptions = {}): Promise<Inspection> {
  const { plan: now, findings } = await planAsTrusted(options);
  const mayBeTrusted = findings.length > 0 && now.files.managed.trust !== false;
  const plan = mayBeTrusted ? await planRun("run", { ...options, trust: true }) : now;
  // Parsing the rules lists those that brood does not support.
  policyOf(plan);
  const { env, unsupported, warnings } = plan.files;
  const inForce = Object.values(describe(now, options, [])).flat();
  const all = describe(plan, options, warnings);
  const marked = <Entry extends { source: string }>(entries: Entry[]): Sourced<Entry>[] =>
    entries.map((entry) => ({
      ...entry,
      awaits_trust: entry.source !== "default" && !inForce.some((other) => isDeepStrictEqual(other, entry)),
    }));
  return {
    settings: marked(all.settings),
    rules: marked(all.rules),
    hooks: marked(all.hooks),
    mcp_servers: marked(all.mcp_servers),
    plugins: marked(all.plugins),
    skills: marked(all.skills),
    agents: marked(all.agents),
    env: Object.keys(env),
    // A finding ends with the command or the value, as it was written.
    awaiting_trust: findings.map((finding) => masked(finding.replace(/(:\d+: .*?)(: |=).*/s, "$1"))),
    unsupported: [
      ...unsupported,
      ...all.agents.flatMap(({ source, left_out }) => (left_out.length > 0 ? `${source}: ${left_out.join(", ")}` : [])),
    ],
    warnings: [...new Set(warnings)].map(masked),
  };
}
