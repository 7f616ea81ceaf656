import { citedUrls, urlKey } from "../tools/web/citations.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { RunState } from "../transcript/run-state.js";

/** Gives, for an agent, the URLs in its report that no agent of the run, or of the scope under `head`, retrieved. */
export function citationChecker(state: RunState, head?: AgentNode): (node: AgentNode) => string[] {
  let retrieved: Set<string> | undefined;
  return ({ outcome }) => {
    const cited = outcome?.summary.includes("://") ? citedUrls(outcome.summary) : [];
    if (cited.length === 0) return cited;
    retrieved ??= new Set(
      (head?.subtree() ?? [...state.agents.values()]).flatMap(
        (node) => node.outcome?.sources.map(({ url }) => urlKey(url)) ?? [],
      ),
    );
    return cited.filter((url) => !retrieved?.has(urlKey(url)));
  };
}
