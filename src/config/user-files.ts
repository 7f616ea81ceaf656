import { plural } from "../base/text.js";
import type { HookEntry } from "../policy/hooks/config.js";
import { readAgents } from "./agent-files.js";
import type { AgentDefinition } from "./agent-types.js";
import { readInstructions } from "./instructions/at-start.js";
import type { InstructionChoices } from "./instructions/choices.js";
import { type McpServerConfig, readMcpServers } from "./mcp-servers.js";
import type { SettingsInput } from "./options.js";
import { type ConfigDir, managedDirs, projectAt, projectDirs, type SettingSource, userDirs } from "./places.js";
import { type LoadedPlugin, readPlugins } from "./plugins/enabled.js";
import type { Reading } from "./reading.js";
import { type AllowLists, allowListsOf } from "./settings/allow-lists.js";
import { readLayers } from "./settings/layers.js";
import {
  managedSays,
  addedDirsOf,
  envOf,
  hookReachOf,
  hooksOf,
  instructionChoicesOf,
  type RuleSource,
  rulesOf,
} from "./settings/merge-lists.js";
import { mergeOptions, overlayOptions } from "./settings/merge-options.js";
import { readSkills, type Skill } from "./skills.js";
import { hashOf, Review } from "./trust/review.js";
import { isTrusted, storeTrust, UntrustedError } from "./trust/store.js";
import { readWorkflows, type SavedWorkflow } from "./workflows.js";

export type { InstructionChoices, McpServerConfig, RuleSource, SettingSource, Skill };
export { UntrustedError };

export interface LoadOptions {
  cwd: string;
  /** `BROOD_HOME` */
  home: string;
  /** Managed files are always read. Agents, skills, instructions and MCP servers follow `user` and `project`. */
  sources: readonly SettingSource[];
  /** Where this or the next is undefined, the user's settings decide. Managed settings override both. */
  trust?: boolean;
  ignoreProject?: boolean;
  /** What a resumed run was trusted with. */
  trustedDigest?: string;
}

export interface UserFiles {
  /** Merged from the layers below flags, without rules. `addDir` holds every layer's, as absolute paths. */
  options: SettingsInput;
  /** What nothing overrides. */
  managed: SettingsInput;
  /** The names of the options that a variable in `env` set. */
  byVariable: string[];
  allowLists: AllowLists;
  bypassDisabled: boolean;
  onlyManagedRules: boolean;
  /** The root of the project that the working folder is in. */
  projectDir: string;
  rules: { allow: RuleSource[]; ask: RuleSource[]; deny: RuleSource[] };
  hooks: HookEntry[];
  /** For subprocesses only: it never chooses a key or an address. */
  env: Record<string, string>;
  /** With tool names as written. */
  agents: Record<string, AgentDefinition>;
  skills: Skill[];
  /** `untrusted` is thrown at whoever would run one of the project's. */
  workflows: { scripts: SavedWorkflow[]; untrusted?: UntrustedError };
  /** Whether the project's skills have the trust that they need to be run by name. */
  trustsCommands: boolean;
  plugins: LoadedPlugin[];
  mcpServers: Record<string, McpServerConfig>;
  /** Each file headed by its path; empty if there are none. */
  instructions: string;
  /** For `nestedInstructions`. */
  instructionChoices: InstructionChoices;
  /** Of the project's content that needs trust, if that was used. */
  digest: string | undefined;
  warnings: string[];
  /** Each as `file:line: field`. */
  unsupported: string[];
  /** The `file:line` of each option by name, and of `agents.NAME`, `skills.NAME`, `mcpServers.NAME` and `plugins.ID`. */
  origins: Record<string, string>;
}

/** Throws a UsageError for broken settings, and an UntrustedError if the project's files need trust. */
export async function loadUserFiles(options: LoadOptions): Promise<UserFiles> {
  const reading = startReading(options);
  const files = await readAll(reading, options.ignoreProject);
  const { review, project } = reading;
  const trustsAll = files.managed.trust ?? options.trust ?? files.options.trust;
  const ofWorkflows = new Review(project, review.leavesOut);
  files.workflows.scripts = await readWorkflows(reading, ofWorkflows);
  if (!trustsAll && ofWorkflows.findings.length > 0 && !isTrusted(options.home, project.root, ofWorkflows.digests()))
    files.workflows.untrusted = new UntrustedError(project.root, ofWorkflows.findings, hashOf(ofWorkflows.digests()));
  files.trustsCommands =
    reading.whenRun.findings.length === 0 ||
    (!review.leavesOut && (trustsAll || isTrusted(options.home, project.root, reading.whenRun.digests())));
  if (review.findings.length === 0) return files;
  if (review.leavesOut) {
    const count = plural(review.findings.length, "thing");
    files.warnings.push(`Left out ${count} that would need trust, starting with ${review.findings[0]}`);
    return files;
  }
  const digests = review.digests();
  const digest = hashOf(digests);
  if (trustsAll || digest === options.trustedDigest || isTrusted(options.home, project.root, digests)) {
    return { ...files, digest };
  }
  throw new UntrustedError(project.root, review.findings, digest);
}

/** Trusts the project's files as they now are. With `digest`, only if they are still as they were shown. */
export async function trustFolder(options: {
  cwd: string;
  home: string;
  digest?: string;
}): Promise<{ folder: string; findings: string[] }> {
  const reading = startReading({ ...options, sources: ["user", "project", "local"] });
  await readAll(reading, false);
  const { review, project } = reading;
  const ofWorkflows = new Review(project);
  await readWorkflows(reading, ofWorkflows);
  const reviews = [review, ofWorkflows, reading.whenRun].filter(
    (each) => (options.digest ?? hashOf(each.digests())) === hashOf(each.digests()),
  );
  if (reviews.length === 0) {
    const changed = review.findings.length > 0 ? review : ofWorkflows;
    throw new UntrustedError(project.root, changed.findings, hashOf(changed.digests()));
  }
  const findings = reviews.flatMap((each) => each.findings);
  if (findings.length > 0)
    await storeTrust(options.home, project.root, Object.assign({}, ...reviews.map((each) => each.digests())));
  return { folder: project.root, findings };
}

/** What trust in one of the project's files would cover now. Empty if nothing in it needs trust. */
export async function digestsOfFile(
  path: string,
  place: { cwd: string; home: string },
): Promise<Record<string, string>> {
  const reading = startReading({ cwd: place.cwd, home: place.home, sources: ["user", "project", "local"] });
  await readAll(reading, false);
  const digest = reading.review.digests()[path];
  return digest ? { [path]: digest } : {};
}

function startReading({ cwd, home, sources }: LoadOptions): Reading {
  const project = projectAt(cwd);
  const dirs = [
    ...(sources.includes("user") ? userDirs(home) : []),
    ...(sources.includes("project") ? projectDirs(project.folders, home) : []),
    ...managedDirs(),
  ];
  return {
    project,
    home,
    sources,
    dirs,
    pluginDirs: [],
    review: new Review(project),
    whenRun: new Review(project, false, " when run"),
    warnings: [],
    unsupported: [],
    origins: {},
    byVariable: new Set(),
  };
}

async function readAll(reading: Reading, ignoreProject: boolean | undefined): Promise<UserFiles> {
  const layers = await readLayers(reading);
  const optionsOf = (source: SettingSource): SettingsInput =>
    mergeOptions(
      layers.filter((layer) => layer.source === source),
      reading,
    );
  const usersOwn = optionsOf("user");
  const managed = optionsOf("managed");
  const managedOrigins = Object.fromEntries(Object.keys(managed).map((name) => [name, reading.origins[name]]));
  reading.review.leavesOut = managed.ignoreProject ?? ignoreProject ?? usersOwn.ignoreProject ?? false;

  const projectLayers = layers.filter((layer) => layer.isProjects);
  const options = overlayOptions(usersOwn, mergeOptions(projectLayers, reading, usersOwn));
  const addDir = addedDirsOf(layers, reading);
  const rules = {
    allow: rulesOf(layers, "allow", reading),
    ask: rulesOf(layers, "ask", reading),
    deny: rulesOf(layers, "deny", reading),
  };
  const env = envOf(layers, reading);
  const reach = hookReachOf(layers, reading);
  const hooks = hooksOf(layers, reach, reading);
  const runsHooks = ({ source }: ConfigDir): boolean => reach === "all" || reach === source;
  const { plugins, hooks: pluginHooks } = await readPlugins(reading, layers, runsHooks);
  const { skills, hooks: skillHooks } = await readSkills(reading, runsHooks);
  const agentFiles = await readAgents(reading, { skills, runsHooks });
  const instructionChoices = instructionChoicesOf(layers, reading);
  return {
    options: addDir.length > 0 ? { ...options, addDir } : options,
    managed,
    byVariable: [...reading.byVariable],
    allowLists: allowListsOf(layers, reading),
    onlyManagedRules: managedSays(layers, "allowManagedPermissionRulesOnly"),
    projectDir: reading.project.root,
    bypassDisabled: layers.some(({ settings }) => settings.permissions?.disableBypassPermissionsMode),
    rules,
    hooks: [...hooks, ...pluginHooks, ...agentFiles.hooks, ...skillHooks],
    env,
    agents: agentFiles.agents,
    skills,
    workflows: { scripts: [] },
    trustsCommands: false,
    plugins,
    mcpServers: await readMcpServers(
      reading,
      env,
      layers.map(({ settings }) => settings),
    ),
    instructions: await readInstructions(reading, instructionChoices),
    instructionChoices,
    digest: undefined,
    warnings: reading.warnings,
    unsupported: reading.unsupported,
    origins: Object.assign(reading.origins, managedOrigins),
  };
}
