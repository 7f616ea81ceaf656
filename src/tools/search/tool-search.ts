// Finds what is too much to list in every request. What it finds arrives as a result, and a tool is called through another
// that is always there. So an agent's tools never change, and neither its cache nor its thinking's signatures break.
import * as z from "zod";
import { oneLine, plural } from "../../base/text.js";
import { TOOL_CALL } from "../../transcript/plain-call.js";
import { definitionOf, describeBadInput } from "../schema.js";
import type { HostedTool } from "../tool.js";
import { type Searchable, searchOver } from "./ranking.js";

export const TOOL_SEARCH = "ToolSearch";
const KINDS = ["tool", "skill", "agent"] as const;
type Kind = (typeof KINDS)[number];

type Listed = Searchable & { schema?: unknown };
export type Catalog = Record<Kind, Listed[]>;

const MAX_MATCHES = 5;
const MAX_OTHER_NAMES = 20;
const MAX_NAMES_LENGTH = 1000;
const MAX_DESCRIPTION_LENGTH = 1536;
const TIMEOUT_MS = 30_000;
const WORDING: Record<Kind, { noun: string; use: string }> = {
  tool: { noun: "MCP tool", use: `call with ${TOOL_CALL}` },
  skill: { noun: "skill", use: "load with Skill" },
  agent: { noun: "agent type", use: "give as subagent_type" },
};

const searchInput = z.object({
  query: z.string().describe("Keywords, or exact names. Empty lists all names"),
  kind: z.enum(KINDS).optional(),
});
/** Some APIs let a model write no field that the schema does not name, and there it can still write text. */
const callInput = z.object({
  name: z.string(),
  input: z.union([z.looseObject({}), z.string()]).describe("An object, or its JSON text"),
});

/** The names if they fit, or else their servers and plugins, since a model searches only for what it expects to exist. */
function overviewOf(items: readonly Searchable[]): string {
  const names = items.map(({ name }) => name);
  const groups = new Set(names.map((name) => name.replace(/^(mcp__.+?__|[^:]+:).*/, "$1*")));
  const listed = names.join(", ").length <= MAX_NAMES_LENGTH ? names : [...groups];
  return oneLine(listed.join(", "), MAX_NAMES_LENGTH);
}

function describe({ name, description, schema }: Listed): string {
  if (schema) return `- ${name}: ${description}\n  input: ${JSON.stringify(schema)}`;
  return `- ${name}: ${oneLine(description, MAX_DESCRIPTION_LENGTH)}`;
}

function section(kind: Kind, shown: Listed[], others: Listed[]): string[] {
  const names = others.map(({ name }) => name).join(", ");
  const lines = [...shown.map(describe), ...(names ? [`${shown.length > 0 ? "Also: " : ""}${names}`] : [])];
  return lines.length > 0 ? [[`# ${WORDING[kind].noun}s, to ${WORDING[kind].use}`, ...lines].join("\n")] : [];
}

function searcherOf(catalog: Catalog): (query: string, kinds: Kind[]) => string[] {
  const searches: Partial<Record<Kind, (query: string) => Listed[]>> = {};
  return (query, kinds) => {
    if (query.trim() === "") return kinds.flatMap((kind) => section(kind, [], catalog[kind]));
    // Models that know Claude Code put `select:` before names.
    const wanted = new Set(
      query
        .replace(/^select:/, "")
        .trim()
        .split(/[\s,]+/),
    );
    const namedIn = (kind: Kind): Listed[] => catalog[kind].filter(({ name }) => wanted.has(name));
    // One plain word that happens to be a name is still a keyword.
    const isExact = /[_:-]/.test(query) && kinds.flatMap(namedIn).length >= wanted.size;
    return kinds.flatMap((kind) => {
      if (isExact) return section(kind, namedIn(kind), []);
      const found = [...new Set([...namedIn(kind), ...(searches[kind] ??= searchOver(catalog[kind]))(query)])];
      return section(kind, found.slice(0, MAX_MATCHES), found.slice(MAX_MATCHES, MAX_MATCHES + MAX_OTHER_NAMES));
    });
  };
}

/** ToolSearch, and ToolCall if there are tools to find. None if the catalog is empty. */
export function searchTools(catalog: Catalog): HostedTool[] {
  const kinds = KINDS.filter((kind) => catalog[kind].length > 0);
  if (kinds.length === 0) return [];
  const search = searcherOf(catalog);
  const common = { readOnly: true, asks: false, timeoutMs: TIMEOUT_MS };
  const description = [
    "You have more than is listed. Search here before you do by hand what one of these may be for.",
    ...kinds.map((kind) => `${plural(catalog[kind].length, WORDING[kind].noun)}: ${overviewOf(catalog[kind])}`),
  ].join("\n");
  const finder: HostedTool = {
    ...common,
    definition: definitionOf({ name: TOOL_SEARCH, description, input: searchInput }),
    async call(given) {
      const { data, error } = searchInput.safeParse(given);
      if (error) return { text: describeBadInput(TOOL_SEARCH, error), isError: true };
      const found = search(data.query, data.kind ? [data.kind] : kinds);
      return { text: found.join("\n\n") || "Nothing matches. Try other words, or an empty query." };
    },
  };
  const caller: HostedTool = {
    ...common,
    definition: definitionOf({
      name: TOOL_CALL,
      description: `Calls an MCP tool that ${TOOL_SEARCH} found.`,
      input: callInput,
    }),
    // A sound call has become a call of that tool before it gets here.
    call: async () => ({
      text: `Give only name, the whole name of an MCP tool as ${TOOL_SEARCH} shows it, and input, an object. Call other tools directly.`,
      isError: true,
    }),
  };
  return catalog.tool.length > 0 ? [finder, caller] : [finder];
}
