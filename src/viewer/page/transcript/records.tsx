import type { ComponentChildren, VNode } from "preact";
import { oneLine, plural } from "../../../base/text.js";
import { headingOf } from "../../../runs/headings.js";
import { moodOf } from "../../../runs/names.js";
import type { AgentRecordOf } from "../../../transcript/agent-records.js";
import { parts, passagesOf } from "../../../transcript/matches.js";
import type { AgentRecord, Entry } from "../../protocol.js";
import { useRun } from "../run-context.js";
import { type Call, CallView, Compacted, type ResultEntry } from "./call.js";
import { Fold, More, Plain } from "./fold.js";
import { Markdown } from "./markdown.js";
import { Passage, useLinkTo } from "./match.js";
import { useTranscript } from "./open-transcript.js";

/** A record, and for a reply its calls joined to their results. */
export interface Step {
  entry: Entry;
  calls: Call[];
}

export function stepsOf(entries: readonly Entry[]): Step[] {
  const steps: Step[] = [];
  let calls: (Call & { id: string })[] = [];
  for (const entry of entries) {
    const { record } = entry;
    const call = "index" in record ? calls[record.index] : undefined;
    if (record.type === "tool_start") {
      if (call && !call.result) call.summary = record.summary;
    } else if (record.type === "tool_result" && call?.id === record.content[0].tool_use_id && !call.result) {
      call.result = entry as ResultEntry;
    } else {
      if (record.type === "reply")
        calls = record.content.flatMap((block, index) =>
          block.type === "tool_use"
            ? { id: block.id, name: block.name, made: { reply: entry, index, input: block.input } }
            : [],
        );
      steps.push({ entry, calls: record.type === "reply" ? calls : [] });
    }
  }
  return steps;
}

type Headed = Exclude<AgentRecord, { type: "tool_start" | "tool_result" }>;

function Card({ entry, record, children }: { entry: Entry; record: Headed; children?: ComponentChildren }): VNode {
  const { n, turn, clipped } = entry;
  const { route } = useRun();
  const { hrefTo, unclip, page, hasErrored } = useTranscript();
  const { title, facts, isOdd } = headingOf(record, { turn, hasErrored });
  const tone = record.type === "end" ? moodOf(hasErrored ? "errored" : record.status) : isOdd ? "warn" : undefined;
  // Turns that a fork copied share their numbers with the agent's own.
  const isCopied = page.entries.some((later) => later.n > n && later.record.type === "fork" && later.record.newAgent);
  const isTurn = record.type === "reply" && !isCopied;
  const isTarget = route.record === n || (isTurn && route.turn === turn);
  return (
    <article class={`card ${record.type} is-${tone ?? "plain"}${isTarget ? " target" : ""}`} data-record={n}>
      <h3>
        <a class={tone} href={hrefTo(isTurn ? { turn } : { record: n })} title={new Date(record.at).toLocaleString()}>
          {title}
        </a>
        <span class="dim">{facts}</span>
        <Compacted n={n} />
      </h3>
      {children}
      {clipped && <More load={() => unclip(entry)}>Some of this was cut. Show it all</More>}
    </article>
  );
}

function Reply({ entry, calls, record }: Step & { record: AgentRecordOf<"reply"> }): VNode {
  const link = useLinkTo(entry.n);
  const remaining = [...calls];
  const prose = (text: string, index: number): VNode => (
    <Passage key={index} entry={entry} part={parts.block(index)}>
      <Markdown text={text} />
    </Passage>
  );
  return (
    <>
      {record.content.map((block, index) => {
        if (block.type === "text") return prose(block.text, index);
        if (block.type === "tool_use") return <CallView key={index} call={remaining.shift() as Call} />;
        const thinking = block.type === "thinking" ? block.thinking || "(not shown)" : "(redacted)";
        return (
          <Fold key={index} title="Thinking" about={oneLine(thinking, 200)} tone="idle" open={link}>
            {prose(thinking, index)}
          </Fold>
        );
      })}
    </>
  );
}

function CompactionReach({ record }: { record: AgentRecordOf<"compaction"> }): VNode | null {
  const { page, hrefTo } = useTranscript();
  const { n, removed, cleared, content } = record;
  const [first, last] = page.compactions.find((each) => each.record === n)?.reach ?? [];
  if (!first || !last) return null;
  const effects = [
    removed.length > 0 && `removed ${plural(removed.length, "record")}`,
    cleared.length > 0 && `cleared ${plural(cleared.length, "result")}`,
  ];
  return (
    <p>
      It {effects.filter(Boolean).join(" and ")}, from <a href={hrefTo({ record: first.n })}>turn {first.turn}</a> to{" "}
      <a href={hrefTo({ record: last.n })}>turn {last.turn}</a>. {content.length > 0 && "In their place:"}
    </p>
  );
}

/** What a record says, as it was written. */
function Passages({ entry }: { entry: Entry }): VNode {
  const link = useLinkTo(entry.n);
  const shown = passagesOf(entry.record).map(({ where, part, text }) => {
    if (!text) return null;
    const passage = (
      <Passage key={part} entry={entry} part={part}>
        <Plain text={text} whole={link !== undefined} />
      </Passage>
    );
    // A report is most often the last reply again.
    if (where !== "report" || part === parts.error) return passage;
    return (
      <Fold key={part} title="Text" about={oneLine(text, 200)} tone="idle" open={link}>
        {passage}
      </Fold>
    );
  });
  return <>{shown}</>;
}

export function StepView({ entry, calls }: Step): VNode | null {
  const { record } = entry;
  const { unclip } = useTranscript();
  switch (record.type) {
    case "agent":
      // A suite's plain question has neither.
      if (!record.system && record.tools.length === 0) return null;
      return (
        <Fold title="System prompt" about={record.tools.map(({ name }) => name).join(", ")} tone="idle">
          <Plain text={record.system} whole loadRest={entry.clipped ? (): Promise<void> => unclip(entry) : undefined} />
        </Fold>
      );
    case "tool_start":
      return null;
    case "tool_result":
      return <CallView call={{ name: record.name, result: entry as ResultEntry }} />;
    default:
      return (
        <Card entry={entry} record={record}>
          {record.type === "compaction" && <CompactionReach record={record} />}
          {record.type === "reply" ? <Reply entry={entry} calls={calls} record={record} /> : <Passages entry={entry} />}
        </Card>
      );
  }
}
