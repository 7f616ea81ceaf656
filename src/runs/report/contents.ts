import { kindOf } from "../../transcript/kinds.js";
import { type AgentResult, wholeReport } from "../agent-result.js";
import { itemsOf, type RunResult } from "../result.js";

/** What a run has to report. */
export interface Contents {
  /** Its one answer as data, or else as text. A map has neither, unless it was reduced. */
  value: unknown;
  text: string;
  items: AgentResult[];
}

export function contentsOf(result: RunResult): Contents {
  const items = itemsOf(result);
  const [root] = result.agents;
  if (!root || (kindOf(result).hasItems && result.reduced_by === null)) return { value: undefined, text: "", items };
  const value = result.structured_output ?? root.structured_output ?? undefined;
  if (typeof value === "string") return { value: undefined, text: value, items };
  return { value, text: value === undefined ? wholeReport(root) : "", items };
}
