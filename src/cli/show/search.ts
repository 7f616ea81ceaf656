import type { Command } from "commander";
import { agentLabel } from "../../runs/names.js";
import { type SearchHit, search } from "../../runs/search.js";
import { outputFormatOf } from "../command.js";
import { suggestion } from "../ending/suggestion.js";
import { EXIT } from "../exit-codes.js";
import { printWarning, stderr, stdout } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";

/** Each line stands alone, so that `grep` and `sort` can work on them. */
function hitLine(hit: SearchHit, namesRun: boolean): Line {
  const { session_id, agent_number: number, label, turn, record, where, output, excerpt, match } = hit;
  const place = [
    hit.replaced && `attempt ${hit.attempt}`,
    `turn ${turn}`,
    `record ${record}`,
    output ? `${output.path}:${output.line}` : where,
  ];
  const [start, end] = match;
  return [
    { text: namesRun ? `${session_id} ` : "", tone: "dim" },
    { text: agentLabel({ number, item: null, description: label }), tone: "bold" },
    { text: `, ${place.filter(Boolean).join(", ")}: `, tone: "dim" },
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
  const hits = search(text, { run, limit, regex, count: true, onWarning: printWarning });
  const all: SearchHit[] = [];
  let first: SearchHit | undefined;
  for await (const hit of hits) {
    if (stdout.closed.aborted) return;
    first ??= hit;
    if (format === "json") all.push(hit);
    else await (format === "text" ? stdout.lines([hitLine(hit, run === undefined)]) : stdout.jsonLines([hit]));
  }
  if (format === "json") stdout.json(all);
  if (hits.cut) stderr.line(`Cut after ${limit} of ${hits.total} matches. For all of them: --limit ${hits.total}`);
  if (!first) {
    stderr.line("Nothing was found.");
    process.exitCode = EXIT.failed;
  } else if (format === "text" && stdout.isTerminal) {
    const attempt = first.replaced ? ` --attempt ${first.attempt}` : "";
    stderr.line(
      suggestion("Read the first with", `show ${first.session_id} ${first.agent_number || "root"}${attempt}`),
    );
  }
}
