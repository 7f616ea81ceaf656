import { existsSync } from "node:fs";
import { isRecord } from "../base/records.js";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import * as z from "zod";
import { UsageError } from "../base/errors.js";
import { PROVIDERS } from "../model/providers.js";
import { shellEnvironment } from "../process/environment.js";
import { type Document, type KeyPath, parseAt, underKey } from "./files/document.js";
import { parseJson, parsePlainJson } from "./files/json.js";
import { MAX_FILE_BYTES, readText } from "./files/text-file.js";
import { commandLine } from "./hooks.js";
import { MANAGED_CLAUDE_DIR } from "./places.js";
import { fillText, type Plugin, scopedName } from "./plugins/plugin.js";
import { orWarn, type Reading } from "./reading.js";
import type { FileSettings } from "./settings/schema.js";

/** What a login needs for a server that does not register clients by itself. */
export const oauthSchema = z
  .object({ clientId: z.string(), callbackPort: z.number().int().min(1).max(65_535), scopes: z.string() })
  .partial();

export interface RemoteServerConfig {
  type: "http" | "sse";
  url: string;
  headers: Record<string, string>;
  oauth?: z.infer<typeof oauthSchema> | undefined;
}

export type McpServerConfig =
  { type: "stdio"; command: string; args: string[]; env: Record<string, string>; cwd?: string } | RemoteServerConfig;

interface Entry {
  name: string;
  value: unknown;
  document: Document;
  keys: KeyPath;
  isProjects: boolean;
  plugin?: Plugin | undefined;
}

const MANAGED_FILE = join(MANAGED_CLAUDE_DIR, "managed-mcp.json");
const MAX_SERVERS = 100;
/** Claude Code keeps its history in the same file as the user's servers. */
const MAX_STATE_BYTES = 64 * 2 ** 20;
const LISTS_SERVERS = /"(mcpServers|(en|dis)abledMcp(json)?Servers)"\s*:\s*[{[]\s*"/;

const text = z.union([z.string(), z.number(), z.boolean()], { error: "must be text" }).transform(String);
const texts = z.record(z.string(), text, { error: "must be an object" }).default({});
const stdioSchema = z.object({
  type: z.literal("stdio", { error: "must be stdio, http or sse" }).default("stdio"),
  command: z.string({ error: 'must be given, or else "type" and "url"' }).min(1, { error: "must not be empty" }),
  args: z.array(text, { error: "must be a list of strings" }).default([]),
  env: texts,
});
const remoteSchema = z.object({
  type: z.enum(["http", "streamable-http", "sse"], { error: "must be http or sse for a server with a url" }),
  url: z.string({ error: "must be text" }),
  headers: texts,
  oauth: oauthSchema.optional(),
});

/** Claude Code writes empty lists for a project in which nothing was chosen. */
const chosen = z.array(z.string()).min(1).optional().catch(undefined);
const switchesSchema = z.object({
  enabledMcpjsonServers: chosen,
  disabledMcpjsonServers: chosen,
  disabledMcpServers: chosen,
});

type Switches = Pick<FileSettings, "enabledMcpjsonServers" | "disabledMcpjsonServers" | "enableAllProjectMcpServers">;

/** Whether a server that the administrator did not list is left out. It is, even if their file is empty or broken. */
export function isShutOut(name: string, warnings: string[]): boolean {
  if (!existsSync(MANAGED_FILE)) return false;
  warnings.push(`The MCP server ${name} is left out, as only those in ${MANAGED_FILE} may be used.`);
  return true;
}

/** `brood mcp` is in these files for Claude Code. Through it, an agent would start runs outside its own run's budget. */
function isBrood(server: McpServerConfig): boolean {
  if (server.type !== "stdio") return false;
  return /(^|[ /])brood(@\S*|\/dist\/cli\.js)? mcp( |$)/.test([server.command, ...server.args].join(" "));
}

/** Of two entries with one name, the higher replaces the lower whole. */
export async function readMcpServers(
  reading: Reading,
  env: Record<string, string>,
  settings: readonly Switches[],
): Promise<Record<string, McpServerConfig>> {
  const servers = new Map<string, McpServerConfig>();
  const { entries, switches } = await entriesOf(reading);
  const all: Switches[] = [...switches, ...settings];
  const namesIn = (key: "enabledMcpjsonServers" | "disabledMcpjsonServers"): string[] =>
    all.flatMap((each) => each[key] ?? []);
  const enablesAll = all.findLast((each) => each.enableAllProjectMcpServers !== undefined)?.enableAllProjectMcpServers;
  const enabled = !enablesAll && all.some((each) => each.enabledMcpjsonServers) && namesIn("enabledMcpjsonServers");
  const disabled = namesIn("disabledMcpjsonServers");
  const switchedOff = switches.flatMap((each) => each.disabledMcpServers ?? []);
  for (const entry of entries.toReversed()) {
    const { name, value, document, keys, isProjects, plugin } = entry;
    const isInMcpJson = isProjects && !plugin;
    if (servers.has(name) || (isInMcpJson && disabled.includes(name))) continue;
    if (switchedOff.includes(name) || (isRecord(value) && value.disabled === true)) continue;
    const origin = document.origin(keys);
    if (document.path !== MANAGED_FILE && isShutOut(name, reading.warnings)) continue;
    if (isInMcpJson && enabled && !enabled.includes(name)) {
      reading.warnings.push(`${origin}: the server ${name} is left out, as enabledMcpjsonServers does not list it.`);
      continue;
    }
    if (servers.size === MAX_SERVERS) {
      reading.warnings.push(`${origin}: there are over ${MAX_SERVERS} servers. This one and the rest are left out.`);
      break;
    }
    await orWarn(reading.warnings, "The server is left out.", () => {
      const server = serverOf(entry, reading);
      if (isBrood(server)) return;
      const target = server.type === "stdio" ? commandLine(server.command, server.args) : server.url;
      const filled = expanded(server, env, origin, reading, plugin);
      if (filled.type !== "stdio" && !(/^https?:/i.test(filled.url) && URL.canParse(filled.url))) {
        throw new UsageError(`${document.origin([...keys, "url"])}: ${target} is not an http or https address.`);
      }
      const commands = filled.type === "stdio" ? [target, commandLine(filled.command, filled.args)] : [];
      const what = `uses the MCP server ${name}: ${target}`;
      if (isProjects && !reading.review.admits({ origin, what, content: server, commands, folder: plugin?.root }))
        return;
      // A project's paths are relative to its file, also when brood is started in a subfolder.
      const folder = dirname(origin);
      servers.set(
        name,
        isInMcpJson && filled.type === "stdio" && folder !== reading.project.folders.at(-1)
          ? { ...filled, cwd: folder }
          : filled,
      );
      reading.origins[`mcpServers.${name}`] = origin;
    });
  }
  return Object.fromEntries([...servers].toReversed());
}

/** From the lowest rank to the highest, with what the user switched on and off for this project in Claude Code. */
async function entriesOf({
  sources,
  project,
  home,
  pluginDirs,
  review,
  warnings,
}: Reading): Promise<{ entries: Entry[]; switches: z.infer<typeof switchesSchema>[] }> {
  const read = (path: string, isState = false): Promise<Document | undefined> =>
    orWarn(warnings, "Its servers are left out.", async () => {
      const content = readText(path, isState ? MAX_STATE_BYTES : undefined);
      if (content === undefined || (isState && !LISTS_SERVERS.test(content))) return undefined;
      const document = content.length > MAX_FILE_BYTES ? parsePlainJson(path, content) : await parseJson(path, content);
      return isState ? document : withServersKey(document);
    });

  const entries: Entry[] = [];
  const add = (document: Document | undefined, isProjects = false, ...under: string[]): void => {
    const at = [...under, "mcpServers"];
    const listed = at.reduce<unknown>((value, key) => (isRecord(value) ? value[key] : undefined), document?.fields);
    if (!document || !isRecord(listed)) return;
    for (const [name, value] of Object.entries(listed)) {
      entries.push({ name, value, document, keys: [...at, name], isProjects });
    }
  };

  for (const { plugin, source } of pluginDirs) {
    for (const file of plugin?.serverFiles ?? []) {
      const document = await orWarn(warnings, "Its servers are left out.", () => withServersKey(file));
      if (!document) continue;
      for (const [key, value] of Object.entries(document.fields.mcpServers as object)) {
        const name = `plugin:${scopedName(plugin, key)}`;
        entries.push({ name, value, document, keys: ["mcpServers", key], isProjects: source === "project", plugin });
      }
    }
  }
  const statePath = join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json");
  const state = sources.includes("user") ? await read(statePath, true) : undefined;
  add(state);
  if (sources.includes("user")) add(await read(join(home, ".mcp.json")));
  for (const folder of sources.includes("project") ? project.folders : []) {
    const path = join(folder, ".mcp.json");
    if (review.admitsPath(path)) add(await read(path), true);
  }
  for (const folder of project.folders) add(state, false, "projects", folder);
  add(await read(MANAGED_FILE));
  const projects = isRecord(state?.fields.projects) ? state.fields.projects : {};
  return {
    entries,
    switches: project.folders.flatMap((folder) => switchesSchema.safeParse(projects[folder]).data ?? []),
  };
}

/** A file may also list its servers at the top, as those of plugins do. */
function withServersKey(document: Document): Document {
  const values = Object.values(document.fields);
  const isFlat = values.length === 0 || values.some((value) => isRecord(value) && (value.command ?? value.url));
  const whole = isFlat ? underKey(document, "mcpServers") : document;
  if (isRecord(whole.fields.mcpServers)) return whole;
  throw new UsageError(`${document.origin(["mcpServers"])}: servers belong in an object under "mcpServers".`);
}

function serverOf({ value, document, keys }: Entry, { unsupported }: Reading): McpServerConfig {
  const isRemote = isRecord(value) && ("url" in value || /http|sse/.test(String(value.type)));
  const server = isRemote ? parseAt(remoteSchema, value, document, keys) : parseAt(stdioSchema, value, document, keys);
  for (const key of Object.keys(value as object)) {
    if (!(key in server)) unsupported.push(`${document.origin([...keys, key])}: ${[...keys, key].join(".")}`);
  }
  return server.type === "stdio" ? server : { ...server, type: server.type === "sse" ? "sse" : "http" };
}

/** Fills in `${NAME}` and `${NAME:-default}`, from an environment that holds no model key under any name. */
function expanded(
  server: McpServerConfig,
  env: Record<string, string>,
  origin: string,
  { warnings, project }: Reading,
  plugin: Plugin | undefined,
): McpServerConfig {
  const keys = PROVIDERS.map(({ keyVariable }) => process.env[keyVariable]);
  const variables = new Map(Object.entries(shellEnvironment(process.env, env)).filter(([, it]) => !keys.includes(it)));
  const own: Record<string, string> = plugin ? { ...plugin.env, CLAUDE_PROJECT_DIR: project.root } : {};
  for (const [name, value] of Object.entries(own)) variables.set(name, value);
  const fill = (written: string): string =>
    fillText(plugin, written).replace(
      /\$\{((?:user_config\.)?\w+)(?::-([^}]*))?\}/g,
      (whole, name: string, fallback?: string) => {
        if (plugin && name.includes("."))
          throw new UsageError(
            `${origin}: it needs ${name}. Set that under pluginConfigs["${plugin.id}"].options in your settings.`,
          );
        const value = fallback === undefined ? variables.get(name) : variables.get(name) || fallback;
        if (value === undefined)
          warnings.push(`${origin}: ${name} is not set, or is a model's key, so it stays as written.`);
        return value ?? whole;
      },
    );
  const fillAll = (record: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [name, fill(value)]));
  return server.type === "stdio"
    ? {
        type: "stdio",
        command: fill(server.command),
        args: server.args.map(fill),
        env: { ...own, ...fillAll(server.env) },
      }
    : { ...server, url: fill(server.url), headers: fillAll(server.headers) };
}
