import { UsageError } from "../../base/errors.js";
import { type AgentStatus, FINAL_STATUSES, UNFINISHED_STATUSES } from "../../transcript/outcome.js";
import { fellShort } from "../terminal/format.js";

const ALL = [...FINAL_STATUSES, ...UNFINISHED_STATUSES];
const MEANINGS = new Map<string, readonly AgentStatus[]>([
  ["problems", ALL.filter(fellShort)],
  ["unfinished", UNFINISHED_STATUSES],
  ...ALL.map((status): [string, AgentStatus[]] => [status, [status]]),
]);

/** For `--status`, which may be given again. */
export function parseStatuses(text: string, earlier: readonly AgentStatus[] = []): AgentStatus[] {
  const statuses = text.split(",").flatMap((word) => {
    const meaning = MEANINGS.get(word.trim().toLowerCase().replace("-", "_"));
    if (meaning) return meaning;
    throw new UsageError(`--status takes any of ${[...MEANINGS.keys()].join(", ")}; not "${word}".`);
  });
  return [...earlier, ...statuses];
}
