import type { Command } from "commander";
import { plural } from "../../base/text.js";
import { agentLabel } from "../../runs/names.js";
import { type SearchHit, search } from "../../runs/search.js";
import { outputFormatOf } from "../command.js";
import { suggestion } from "../ending/suggestion.js";
import { EXIT } from "../exit-codes.js";
import { printWarning, stderr, stdout } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";

/** Each line stands alone, so that `grep` and `sort` can work on them. */
function hitLine(hit: SearchHit, namesRun: boolean): Line {
  const { session_id, agent_number: number, label, turn, record, where, excerpt, match } = hit;
  const [start, end] = match;
  return [
    { text: namesRun ? `${session_id} ` : "", tone: "dim" },
    { text: agentLabel({ number, item: null, description: label }), tone: "bold" },
    { text: `, turn ${turn}, record ${record}, ${where}: `, tone: "dim" },
    excerpt.slice(0, start),
    { text: excerpt.slice(start, end), tone: "warn" },
    excerpt.slice(end),
  ];
}

export async function searchAction(
  text: string,
  run: string | undefined,
  { limit, regex }: { limit: number; regex?: boolean },
  command: Command,
): Promise<void> {
  const format = outputFormatOf(command);
  const hits = search(text, { run, limit, regex, onWarning: printWarning });
  const all: SearchHit[] = [];
  let first: SearchHit | undefined;
  for await (const hit of hits) {
    if (stdout.closed.aborted) return;
    first ??= hit;
    if (format === "json") all.push(hit);
    else await (format === "text" ? stdout.lines([hitLine(hit, run === undefined)]) : stdout.jsonLines([hit]));
  }
  if (format === "json") stdout.json(all);
  if (hits.cut) stderr.line(`Cut after ${plural(limit, "match", "matches")}. There are more: raise --limit.`);
  if (!first) {
    stderr.line("Nothing was found.");
    process.exitCode = EXIT.failed;
  } else if (format === "text" && stdout.isTerminal) {
    stderr.line(suggestion("Read the first with", `show ${first.session_id} ${first.agent_number || "root"}`));
  }
}
