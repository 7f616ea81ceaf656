import { invalid } from "./refusal.js";
import type { ScriptedRequest, ScriptedSearch } from "./types.js";

const caller = { type: "direct" } as const;

export interface SearchUseBlock {
  type: "server_tool_use";
  id: string;
  name: "web_search";
  input: { query?: string };
  caller: typeof caller;
}

export interface SearchResultBlock {
  type: "web_search_tool_result";
  tool_use_id: string;
  content: object[] | { type: "web_search_tool_result_error"; error_code: string };
  caller: typeof caller;
}

interface SearchTool {
  max_uses?: number | null;
  allowed_domains?: string[] | null;
  blocked_domains?: string[] | null;
}

function passes(url: string, { allowed_domains, blocked_domains }: SearchTool): boolean {
  const within = (domain: string): boolean => `.${new URL(url).hostname}`.endsWith(`.${domain}`);
  return (allowed_domains?.some(within) ?? true) && !blocked_domains?.some(within);
}

/** The blocks of the script's searches, within the limits that the request sets for the tool. */
export function playSearches(
  searches: ScriptedSearch[],
  request: ScriptedRequest,
): { searchBlocks: (SearchUseBlock | SearchResultBlock)[]; billedSearches: number } {
  const tool = request.body.tools?.find(({ type }) => type?.startsWith("web_search_")) as SearchTool | undefined;
  let billedSearches = 0;
  const searchBlocks = searches.flatMap(
    ({ query, results = [], error }, position): [SearchUseBlock, SearchResultBlock] => {
      if (!tool) throw invalid("The script searched the web, but the request does not offer that tool.");
      const id = `srvtoolu_${request.index}_${position}`;
      const error_code = position >= (tool.max_uses ?? Infinity) ? "max_uses_exceeded" : error;
      if (!error_code) billedSearches++;
      const content: SearchResultBlock["content"] = error_code
        ? { type: "web_search_tool_result_error", error_code }
        : results
            .filter(({ url }) => passes(url, tool))
            .map((result) => ({ type: "web_search_result", ...result, encrypted_content: "scripted", page_age: null }));
      return [
        { type: "server_tool_use", id, name: "web_search", input: { query }, caller },
        { type: "web_search_tool_result", tool_use_id: id, content, caller },
      ];
    },
  );
  return { searchBlocks, billedSearches };
}
