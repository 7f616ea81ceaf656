import { formatUsd, plural } from "../../base/text.js";
import type { AgentRecord, AgentResult } from "../../index.js";
import type { AgentRecordOf } from "../../transcript/agent-records.js";
import { type ReplyBlock, resultText, textOf } from "../../transcript/content.js";
import { totalTokens } from "../../transcript/usage.js";
import { agentLabel, formatDuration, formatTokens, toneOf } from "../terminal/format.js";
import type { Line, Tone } from "../terminal/text.js";

const NUMBER_WIDTH = 4;
const INDENT = " ".repeat(NUMBER_WIDTH + 2);
const FOLD_LINES = 10;
const FOLD_LINE_LENGTH = 300;
const USER_TITLES = { prompt: "Brief", message: "Message", reports: "Reports", notice: "Notice" } as const;
const SENT_BACK_BY = { hook: "by a hook", schema: "to fit the schema", merge: "by the merge queue" } as const;

function heading({ n }: AgentRecord, title: string, facts = "", tone: Tone = "bold"): Line {
  return [
    { text: `${String(n).padStart(NUMBER_WIDTH)}  `, tone: "dim" },
    { text: title, tone },
    { text: facts && `  ${facts}`, tone: "dim" },
  ];
}

/** Indented, so that nothing which a model or a file says can pass for a record's heading. */
function body(text: string, tone?: Tone): Line[] {
  const lines = text.trim() ? text.trimEnd().split(/\r?\n/) : [];
  return lines.map((line) => [{ text: line && INDENT + line, tone }]);
}

function shorten(line: string): string {
  const more = line.length - FOLD_LINE_LENGTH;
  return more > 0 ? `${line.slice(0, FOLD_LINE_LENGTH).toWellFormed()}… [${more} more characters]` : line;
}

function folded(text: string): Line[] {
  const lines = text.trimEnd().split(/\r?\n/);
  const more = lines.length - FOLD_LINES;
  if (more <= 1) return body(lines.map(shorten).join("\n"));
  return [
    ...body(lines.slice(0, FOLD_LINES).map(shorten).join("\n")),
    ...body(`[${more} more lines; --json has them all]`, "dim"),
  ];
}

function blockLines(block: ReplyBlock): Line[] {
  switch (block.type) {
    case "text":
      return body(block.text);
    case "thinking":
      return body(`Thinking: ${block.thinking || "(not shown)"}`, "dim");
    case "redacted_thinking":
      return body("Thinking: (redacted)", "dim");
    case "tool_use":
      return body(`→ ${block.name} ${shorten(JSON.stringify(block.input ?? {}))}`, "busy");
  }
}

function costOf({ durationMs, usage, costUsd }: AgentRecordOf<"reply" | "side_reply">): string {
  return `${formatDuration(durationMs)}, ${formatTokens(totalTokens(usage))} tokens, ${formatUsd(costUsd)}`;
}

function replyLines(record: AgentRecordOf<"reply">): Line[] {
  const { stopReason, discarded, content } = record;
  const isUsual = stopReason === "end_turn" || stopReason === "tool_use";
  const facts = [costOf(record), !isUsual && `stopped by ${stopReason}`, discarded && "discarded"];
  return [heading(record, "Reply", facts.filter(Boolean).join(", ")), ...content.flatMap(blockLines)];
}

/** Turns records into lines. It remembers the little that a record needs from those before it. */
class Narrator {
  /** The calls that have started and have no result yet, by position in their reply. */
  readonly open = new Map<number, AgentRecordOf<"tool_start">>();
  #lastText = "";

  linesOf(record: AgentRecord): Line[] {
    switch (record.type) {
      case "agent": {
        const tools = record.tools.map(({ name }) => name).join(", ");
        return [heading(record, "Start", `${record.model}, with ${tools || "no tools"}`)];
      }
      case "user":
        return [
          record.sentBackBy
            ? heading(record, "Sent back", SENT_BACK_BY[record.sentBackBy], "warn")
            : heading(record, USER_TITLES[record.kind]),
          ...body(textOf(record.content)),
        ];
      case "reply":
        this.#lastText = textOf(record.content);
        this.open.clear();
        return replyLines(record);
      case "tool_start":
        this.open.set(record.index, record);
        return [];
      case "tool_result":
        return this.#resultLines(record);
      case "retry":
        return [heading(record, `Retry ${record.attempt}`, record.fault, "warn"), ...folded(record.message)];
      case "side_reply":
        return [heading(record, "Small model", `${record.model}, ${costOf(record)}`), ...folded(record.text)];
      case "compaction_requested":
        return [heading(record, "Compaction requested", "by the user")];
      case "compaction_blocked":
        return [heading(record, "No compaction", "", "warn"), ...folded(record.reason)];
      case "compaction": {
        const sizes = `${formatTokens(record.tokensBefore)} to ${formatTokens(record.tokensAfter)} tokens`;
        return [heading(record, "Compaction", `${record.stage}, ${sizes}`, "warn"), ...folded(textOf(record.content))];
      }
      case "fork":
        return [heading(record, "Fork", `all above was copied from ${record.from}`)];
      case "end": {
        const { status, error, report } = record;
        const isRepeat = report.trim() !== "" && report.trim() === this.#lastText.trim();
        return [
          heading(record, `Report (${status})`, isRepeat ? "the reply above" : "", toneOf(status)),
          ...body(error ?? "", toneOf(status)),
          ...body(isRepeat ? "" : report),
        ];
      }
    }
  }

  #resultLines(record: AgentRecordOf<"tool_result">): Line[] {
    const [block] = record.content;
    const problem = record.denied ? "denied" : block.is_error && "error";
    const facts = [this.open.get(record.index)?.summary, formatDuration(record.durationMs)].filter(Boolean).join(", ");
    this.open.delete(record.index);
    const title = `← ${record.name}${problem ? ` (${problem})` : ""}`;
    return [heading(record, title, facts, problem ? "bad" : "busy"), ...folded(resultText(block))];
  }
}

/** One agent's transcript, under the record numbers that `fork --at` takes. */
export function* transcriptLines(agent: AgentResult, records: Iterable<AgentRecord>): Iterable<Line> {
  const { id, status, turns, duration_ms, cost_usd, transcript_path } = agent;
  yield [
    { text: agentLabel(agent), tone: "bold" },
    agent.parent_id ? ` (${id}): ` : ": ",
    { text: status, tone: toneOf(status) },
    `, ${plural(turns, "turn")}, ${formatDuration(duration_ms)}, ${formatUsd(cost_usd)}`,
  ];
  const whyNone = agent.model === null ? "A map has no parent model" : "It has not started";
  yield [{ text: transcript_path ?? `${whyNone}, so there is no transcript.`, tone: "dim" }];

  const narrator = new Narrator();
  for (const record of records) {
    const lines = narrator.linesOf(record);
    if (lines.length > 0) yield* ["", ...lines];
  }
  for (const call of narrator.open.values())
    yield* ["", heading(call, `${call.name} (no result yet)`, call.summary, "warn")];
}
