import { formatDuration, formatTokens, formatUsd } from "../../base/text.js";
import type { AgentRecord, AgentResult } from "../../index.js";
import { agentLabel } from "../../runs/names.js";
import type { Told } from "../../runs/stored-runs.js";
import type { AgentRecordOf } from "../../transcript/agent-records.js";
import { resultText, textOf } from "../../transcript/block-text.js";
import { type ReplyBlock } from "../../transcript/content.js";
import { totalTokens } from "../../transcript/usage.js";
import { effortOf, toneOf } from "../terminal/format.js";
import { statusSpan } from "../terminal/status.js";
import type { Line } from "../terminal/text.js";
import { FileChanges } from "./file-changes.js";
import { body, folded, heading, shorten } from "./layout.js";

const USER_TITLES = { prompt: "Brief", message: "Message", reports: "Reports", notice: "Notice" } as const;
const SENT_BACK_BY = {
  todos: "for its open todos",
  hook: "by a hook",
  schema: "to fit the schema",
  merge: "by the merge queue",
} as const;

function blockLines(block: ReplyBlock, files: FileChanges): Line[] {
  switch (block.type) {
    case "text":
      return body(block.text);
    case "thinking":
      return body(`Thinking: ${block.thinking || "(not shown)"}`, "dim");
    case "redacted_thinking":
      return body("Thinking: (redacted)", "dim");
    case "tool_use":
      return files.linesOf(block) ?? body(`→ ${block.name} ${shorten(JSON.stringify(block.input ?? {}))}`, "busy");
  }
}

function costOf({ durationMs, usage, costUsd }: AgentRecordOf<"reply" | "side_reply" | "cache_renewal">): string {
  return `${formatDuration(durationMs)}, ${formatTokens(totalTokens(usage))} tokens, ${formatUsd(costUsd)}`;
}

function replyLines(record: AgentRecordOf<"reply">, files: FileChanges, turn: number): Line[] {
  const { stopReason, discarded, content } = record;
  const isUsual = stopReason === "end_turn" || stopReason === "tool_use";
  const facts = [`turn ${turn}`, costOf(record), !isUsual && `stopped by ${stopReason}`, discarded && "discarded"];
  return [
    heading(record.n, "Reply", facts.filter(Boolean).join(", ")),
    ...content.flatMap((block) => blockLines(block, files)),
  ];
}

/** Turns records into lines, under the numbers that `fork --at` takes. It remembers what they need from those before. */
export class TranscriptPrinter {
  /** The calls that have started and have no result yet, by position in their reply. */
  readonly #open = new Map<number, AgentRecordOf<"tool_start">>();
  readonly #files = new FileChanges();
  #lastText = "";
  #turn = 0;

  linesOf(record: AgentRecord): Line[] {
    const lines = this.#narrate(record);
    this.#files.learn(record);
    return lines.length > 0 ? ["", ...lines] : [];
  }

  /** For the end of the transcript. */
  openCallLines(): Line[] {
    return [...this.#open.values()].flatMap(({ n, name, summary }) => [
      "",
      heading(n, `${name} (no result yet)`, summary, "warn"),
    ]);
  }

  #narrate(record: AgentRecord): Line[] {
    switch (record.type) {
      case "agent": {
        const tools = record.tools.map(({ name }) => name).join(", ");
        return [heading(record.n, "Start", `${record.model}, with ${tools || "no tools"}`)];
      }
      case "user":
        return [
          record.sentBackBy
            ? heading(record.n, "Sent back", SENT_BACK_BY[record.sentBackBy], "warn")
            : heading(record.n, USER_TITLES[record.kind]),
          ...body(textOf(record.content)),
        ];
      case "reply":
        this.#lastText = textOf(record.content);
        this.#open.clear();
        return replyLines(record, this.#files, ++this.#turn);
      case "tool_start":
        this.#open.set(record.index, record);
        return [];
      case "tool_result":
        return this.#resultLines(record);
      case "retry":
        return [heading(record.n, `Retry ${record.attempt}`, record.fault, "warn"), ...folded(record.message)];
      case "side_reply":
        return [heading(record.n, "Small model", `${record.model}, ${costOf(record)}`), ...folded(record.text)];
      case "cache_renewal":
        return [heading(record.n, "Cache renewed", `for ${record.ttl}, ${costOf(record)}`)];
      case "compaction_requested":
        return [heading(record.n, "Compaction requested", "by the user")];
      case "compaction_blocked":
        return [heading(record.n, "No compaction", "", "warn"), ...folded(record.reason)];
      case "compaction": {
        const sizes = `${formatTokens(record.tokensBefore)} to ${formatTokens(record.tokensAfter)} tokens`;
        return [
          heading(record.n, "Compaction", `${record.stage}, ${sizes}`, "warn"),
          ...folded(textOf(record.content)),
        ];
      }
      case "fork":
        if (record.newAgent) this.#turn = 0;
        return [heading(record.n, "Fork", `all above was copied from ${record.from}`)];
      case "end": {
        const { status, error, report } = record;
        const isRepeat = report.trim() !== "" && report.trim() === this.#lastText.trim();
        return [
          heading(record.n, `Report (${status})`, isRepeat ? "the reply above" : "", toneOf(status)),
          ...body(error ?? "", toneOf(status)),
          ...body(isRepeat ? "" : report),
        ];
      }
    }
  }

  #resultLines(record: AgentRecordOf<"tool_result">): Line[] {
    const [block] = record.content;
    const problem = record.denied ? "denied" : block.is_error && "error";
    const facts = [this.#open.get(record.index)?.summary, formatDuration(record.durationMs)].filter(Boolean).join(", ");
    this.#open.delete(record.index);
    const title = `← ${record.name}${problem ? ` (${problem})` : ""}`;
    return [heading(record.n, title, facts, problem ? "bad" : "busy"), ...folded(resultText(block))];
  }
}

export function titleLines(agent: AgentResult): Line[] {
  const { id, transcript_path } = agent;
  const whyNone = agent.model === null ? "A map has no parent model" : "It has not started";
  return [
    [
      { text: agentLabel(agent), tone: "bold" },
      agent.parent_id ? ` (${id}): ` : ": ",
      statusSpan(agent),
      `, ${effortOf(agent)}`,
    ],
    [{ text: transcript_path ?? `${whyNone}, so there is no transcript.`, tone: "dim" }],
  ];
}

export function toldLines({ record, text }: Told): Line[] {
  return ["", heading(undefined, "Its parent was told", `in the parent's record ${record}`), ...body(text)];
}
