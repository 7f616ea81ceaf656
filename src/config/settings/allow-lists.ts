import { isDeepStrictEqual } from "node:util";
import { MODEL_ALIASES } from "../../model/catalog.js";
import { matchesWildcard } from "../../policy/wildcard.js";
import type { McpServerConfig } from "../mcp-servers.js";
import type { Reading } from "../reading.js";
import type { Layer } from "./layers.js";
import type { ServerPattern } from "./schema.js";

/** What settings confine a run to. A list that is absent confines nothing. */
export interface AllowLists {
  models: string[] | undefined;
  servers: ServerPattern[] | undefined;
  deniedServers: ServerPattern[];
}

/** A managed list stands alone. Others add up, but a project needs trust to add to the user's. */
function listOf<Key extends "availableModels" | "allowedMcpServers">(
  layers: Layer[],
  key: Key,
  { review }: Reading,
): NonNullable<Layer["settings"][Key]>[] | undefined {
  const listing = layers.filter(({ settings }) => settings[key] !== undefined);
  if (listing.length === 0) return undefined;
  const managed = listing.findLast(({ source }) => source === "managed");
  const isUsersToo = listing.some(({ source }) => source === "user");
  const admits = ({ isProjects, origin, settings }: Layer): boolean =>
    !(isProjects && isUsersToo) ||
    review.admits({ origin: origin([key]), what: `adds to ${key}: ${JSON.stringify(settings[key])}` });
  return (managed ? [managed] : listing.filter(admits)).map(({ settings }) => settings[key]!);
}

export function allowListsOf(layers: Layer[], reading: Reading): AllowLists {
  return {
    models: listOf(layers, "availableModels", reading)?.flat(),
    servers: listOf(layers, "allowedMcpServers", reading)?.flat(),
    deniedServers: layers.flatMap(({ settings }) => settings.deniedMcpServers ?? []),
  };
}

/** An entry is a family such as `sonnet`, an id, or the start of one such as `claude-sonnet-5`. */
export function allowsModel({ models }: AllowLists, id: string, aliases: Record<string, string> = {}): boolean {
  const covers = (entry: string): boolean => {
    const family = entry.toLowerCase();
    if (MODEL_ALIASES.includes(family)) return id.includes(`claude-${family}-`) || id === aliases[family];
    return id === entry || id.startsWith(`${entry}-`);
  };
  return models?.some(covers) ?? true;
}

/** Host and path are matched apart, so that a `*` in the one cannot run into the other. No path means any. */
function matchesUrl(url: string, pattern: string): boolean {
  const { protocol, host, pathname, search } = new URL(url);
  const [, site = "", path = ""] = /^((?:[^/]*:\/\/)?[^/]*)(.*)$/s.exec(pattern) ?? [];
  const isOnSite = matchesWildcard(`${protocol}//${host.replace(/\.(?=$|:)/, "")}`, site.toLowerCase());
  return isOnSite && (path === "" || matchesWildcard(pathname + search, path));
}

/** The setting that keeps a server out, if one does. */
export function refusalOfServer(lists: AllowLists, name: string, server: McpServerConfig): string | undefined {
  const isLocal = server.type === "stdio";
  const matches = ({ serverName, serverCommand, serverUrl }: ServerPattern): boolean =>
    serverName === name ||
    (isLocal
      ? isDeepStrictEqual(serverCommand, [server.command, ...server.args])
      : serverUrl !== undefined && matchesUrl(server.url, serverUrl));
  if (lists.deniedServers.some(matches)) return "deniedMcpServers";
  if (!lists.servers) return undefined;
  // Anyone can give a server an allowed name, so a name counts only where nothing firmer is listed.
  const firm = lists.servers.filter((pattern) => (isLocal ? pattern.serverCommand : pattern.serverUrl));
  return (firm.length > 0 ? firm : lists.servers).some(matches) ? undefined : "allowedMcpServers";
}
