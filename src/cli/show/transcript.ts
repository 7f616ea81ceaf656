import { formatDuration } from "../../base/text.js";
import type { AgentRecord, AgentResult, OpenedWorkflow } from "../../index.js";
import { FileChanges } from "../../runs/file-changes.js";
import { headingOf, problemOf, turnAfter } from "../../runs/headings.js";
import type { SentMessage } from "../../runs/messages.js";
import { agentLabel, type AttemptWord } from "../../runs/names.js";
import type { CallRow } from "../../runs/shown-call.js";
import type { Told } from "../../runs/stored-runs.js";
import type { AgentRecordOf } from "../../transcript/agent-records.js";
import { resultText, textOf } from "../../transcript/block-text.js";
import type { ReplyBlock, ToolUseBlock } from "../../transcript/content.js";
import { passagesOf } from "../../transcript/matches.js";
import { effortOf, toneOf } from "../terminal/format.js";
import { statusSpan } from "../terminal/status.js";
import type { Line, Tone } from "../terminal/text.js";
import { body, folded, foldedLines, heading, shorten } from "./layout.js";

const DIFF_LINES = 60;
const DIFF_MARKS: Partial<Record<CallRow["kind"], string>> = { added: "+", removed: "-", context: " " };
const DIFF_TONES: Record<string, Tone> = { "+": "good", "-": "bad", "@": "dim" };

function callLines(call: ToolUseBlock, files: FileChanges): Line[] {
  const diff = files.diffOf(call);
  if (!diff) return body(`→ ${call.name} ${shorten(JSON.stringify(call.input ?? {}))}`, "busy");
  const lines = diff.rows.map(({ kind, text }) => (DIFF_MARKS[kind] ?? "") + text);
  return [
    ...body(`→ ${call.name} ${diff.path}${diff.note && ` (${diff.note})`}`, "busy"),
    ...foldedLines(lines, DIFF_LINES, (line) => DIFF_TONES[line.charAt(0)]),
  ];
}

function blockLines(block: ReplyBlock, files: FileChanges): Line[] {
  switch (block.type) {
    case "text":
      return body(block.text);
    case "thinking":
      return body(`Thinking: ${block.thinking || "(not shown)"}`, "dim");
    case "redacted_thinking":
      return body("Thinking: (redacted)", "dim");
    case "tool_use":
      return callLines(block, files);
  }
}

/** Turns records into lines, under the numbers that `fork --at` takes. It remembers what they need from those before. */
export class TranscriptPrinter {
  /** The calls that have started and have no result yet, by position in their reply. */
  readonly #open = new Map<number, AgentRecordOf<"tool_start">>();
  readonly #files = new FileChanges();
  #lastText = "";
  #turn = 0;
  readonly #hasErrored: boolean;

  /** `outcome` is given for an attempt of a suite. */
  constructor(outcome?: AttemptWord) {
    this.#hasErrored = outcome === "errored";
  }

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
    if (record.type === "tool_result") return this.#resultLines(record);
    if (record.type === "tool_start") {
      this.#open.set(record.index, record);
      return [];
    }
    this.#turn = turnAfter(this.#turn, record);
    const { title, facts, isOdd } = headingOf(record, { turn: this.#turn, hasErrored: this.#hasErrored });
    if (record.type === "end") return this.#endLines(record, title);
    return [heading(record.n, title, facts, isOdd ? "warn" : "bold"), ...this.#bodyLines(record)];
  }

  #bodyLines(record: AgentRecord): Line[] {
    if (record.type === "user") return body(textOf(record.content));
    if (record.type !== "reply") return passagesOf(record).flatMap(({ text }) => folded(text));
    this.#lastText = textOf(record.content);
    this.#open.clear();
    return record.content.flatMap((block) => blockLines(block, this.#files));
  }

  #endLines({ n, status, error, report }: AgentRecordOf<"end">, title: string): Line[] {
    const isRepeat = report.trim() !== "" && report.trim() === this.#lastText.trim();
    return [
      heading(n, title, isRepeat ? "the reply above" : "", toneOf(status)),
      ...body(error ?? "", toneOf(status)),
      ...body(isRepeat ? "" : report),
    ];
  }

  #resultLines(record: AgentRecordOf<"tool_result">): Line[] {
    const [block] = record.content;
    const problem = problemOf(record);
    const facts = [this.#open.get(record.index)?.summary, formatDuration(record.durationMs)].filter(Boolean).join(", ");
    this.#open.delete(record.index);
    const title = `← ${record.name}${problem ? ` (${problem})` : ""}`;
    return [heading(record.n, title, facts, problem ? "bad" : "busy"), ...folded(resultText(block))];
  }
}

export function titleLines(agent: AgentResult, outcome?: AttemptWord, workflow?: OpenedWorkflow): Line[] {
  const { id, transcript_path } = agent;
  const whyNone = agent.model === null ? "This run has no parent model" : "It has not started";
  const about = workflow
    ? `The workflow ${workflow.name}: ${workflow.description}`
    : `${whyNone}, so there is no transcript.`;
  return [
    [
      { text: agentLabel(agent), tone: "bold" },
      agent.parent_id ? ` (${id}): ` : ": ",
      statusSpan(agent, outcome),
      workflow ? "" : `, ${effortOf(agent)}`,
    ],
    [{ text: transcript_path ?? about, tone: "dim" }],
  ];
}

export function toldLines({ record, text }: Told): Line[] {
  return ["", heading(undefined, "Its parent was told", `in the parent's record ${record}`), ...body(text)];
}

export function unreadLines({ text, state }: SentMessage): Line[] {
  return ["", heading(undefined, "Message", state, "warn"), ...body(text)];
}
