import { UsageError } from "../../base/errors.js";
import type { StatusWord } from "../../runs/names.js";
import { FINAL_STATUSES, UNFINISHED_STATUSES } from "../../transcript/outcome.js";
import { fellShort } from "../terminal/format.js";

const ALL = [...FINAL_STATUSES, ...UNFINISHED_STATUSES];
const OUTCOMES = ["passed", "errored", "steered", "unscored"] as const;
const MEANINGS = new Map<string, readonly StatusWord[]>([
  ["problems", [...ALL.filter(fellShort), "errored"]],
  ["unfinished", UNFINISHED_STATUSES],
  ...[...ALL, ...OUTCOMES].map((word): [string, StatusWord[]] => [word, [word]]),
]);

/** For `--status`, which may be given again. */
export function parseStatuses(text: string, earlier: readonly StatusWord[] = []): StatusWord[] {
  const statuses = text.split(",").flatMap((word) => {
    const meaning = MEANINGS.get(word.trim().toLowerCase().replace("-", "_"));
    if (meaning) return meaning;
    throw new UsageError(`--status takes any of ${[...MEANINGS.keys()].join(", ")}; not "${word}".`);
  });
  return [...earlier, ...statuses];
}
