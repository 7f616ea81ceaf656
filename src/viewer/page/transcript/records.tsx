import type { ComponentChildren, VNode } from "preact";
import { oneLine, plural } from "../../../base/text.js";
import type { AgentRecordOf } from "../../../transcript/agent-records.js";
import type { Entry } from "../../protocol.js";
import { compact, duration, type Tone, toneOf, usd, words } from "../format.js";
import { useRun } from "../run-context.js";
import { type Call, CallView, Compacted, type ResultEntry } from "./call.js";
import { Fold, More, Plain } from "./fold.js";
import { Markdown } from "./markdown.js";
import { useTranscript } from "./open-transcript.js";

const USER_TITLES = { prompt: "Brief", message: "Message", reports: "Reports", notice: "Notice" };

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
        calls = record.content
          .filter((block) => block.type === "tool_use")
          .map(({ id, name, input }) => ({ id, name, input }));
      steps.push({ entry, calls: record.type === "reply" ? calls : [] });
    }
  }
  return steps;
}

function joined(content: readonly { text: string }[]): string {
  return content.map(({ text }) => text).join("\n\n");
}

function Card(props: {
  entry: Entry;
  title: string;
  facts?: string;
  tone?: Tone;
  children?: ComponentChildren;
}): VNode {
  const { entry, title, facts, tone, children } = props;
  const { n, turn, record, clipped } = entry;
  const { route } = useRun();
  const { hrefTo, unclip, page } = useTranscript();
  // Turns that a fork copied share their numbers with the agent's own.
  const isCopied = page.entries.some((later) => later.n > n && later.record.type === "fork");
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

function costOf({ durationMs, usage, costUsd }: AgentRecordOf<"reply" | "side_reply" | "cache_renewal">): string {
  const read = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
  return `${duration(durationMs)} · ${compact(read)} in, ${compact(usage.output_tokens)} out · ${usd(costUsd)}`;
}

function Reply({ entry, calls, record }: Step & { record: AgentRecordOf<"reply"> }): VNode {
  const isLinked = useRun().route.record === entry.n;
  const { stopReason, stopDetail, discarded, content } = record;
  const isUsual = stopReason === "end_turn" || stopReason === "tool_use";
  const facts = [costOf(record), !isUsual && `stopped by ${words(stopReason)}`, stopDetail, discarded && "discarded"];
  const remaining = [...calls];
  return (
    <Card
      entry={entry}
      title={`Turn ${entry.turn}`}
      facts={facts.filter(Boolean).join(" · ")}
      tone={isUsual ? undefined : "warn"}
    >
      {content.map((block, index) => {
        if (block.type === "text") return <Markdown key={index} text={block.text} />;
        if (block.type === "tool_use")
          return <CallView key={index} call={remaining.shift() as Call} isLinked={isLinked} />;
        const thinking = block.type === "thinking" ? block.thinking || "(not shown)" : "(redacted)";
        return (
          <Fold key={index} title="Thinking" about={oneLine(thinking, 200)} tone="idle" open={isLinked}>
            <Markdown text={thinking} />
          </Fold>
        );
      })}
    </Card>
  );
}

function Compaction({ entry, record }: { entry: Entry; record: AgentRecordOf<"compaction"> }): VNode {
  const { page, hrefTo } = useTranscript();
  const { stage, tokensBefore, tokensAfter, removed, cleared, content } = record;
  const [first, last] = page.compactions.find((each) => each.record === entry.n)?.reach ?? [];
  const activity = [
    removed.length > 0 && `removed ${plural(removed.length, "record")}`,
    cleared.length > 0 && `cleared ${plural(cleared.length, "result")}`,
  ];
  const facts = `${words(stage)} · ${compact(tokensBefore)} → ${compact(tokensAfter)} tokens`;
  return (
    <Card entry={entry} title="Compaction" facts={facts} tone="warn">
      {first && last && (
        <p>
          It {activity.filter(Boolean).join(" and ")}, from <a href={hrefTo({ record: first.n })}>turn {first.turn}</a>{" "}
          to <a href={hrefTo({ record: last.n })}>turn {last.turn}</a>. {content.length > 0 && "In their place:"}
        </p>
      )}
      {content.length > 0 && <Plain text={joined(content)} />}
    </Card>
  );
}

export function StepView({ entry, calls }: Step): VNode | null {
  const { record } = entry;
  const isLinked = useRun().route.record === entry.n;
  const card = (title: string, facts?: string, text?: string | null, tone?: Tone): VNode => (
    <Card entry={entry} title={title} facts={facts} tone={tone}>
      {text && <Plain text={text} whole={isLinked} />}
    </Card>
  );
  switch (record.type) {
    case "agent":
      return (
        <Fold title="System prompt" about={record.tools.map(({ name }) => name).join(", ")} tone="idle">
          <Plain text={record.system} whole />
        </Fold>
      );
    case "user":
      return record.sentBackBy
        ? card("Sent back", `by the ${record.sentBackBy} check`, joined(record.content), "warn")
        : card(USER_TITLES[record.kind], words(record.notice ?? ""), joined(record.content));
    case "reply":
      return <Reply entry={entry} calls={calls} record={record} />;
    case "tool_start":
      return null;
    case "tool_result":
      return <CallView call={{ name: record.name, result: entry as ResultEntry }} />;
    case "retry":
      return card(`Retry ${record.attempt || ""}`, words(record.fault), record.message, "warn");
    case "side_reply":
      return card("Small model", `${record.model} · ${costOf(record)}`, record.text);
    case "cache_renewal":
      return card("Cache renewed", `for ${record.ttl} · ${costOf(record)}`);
    case "compaction_requested":
      return card("Compaction requested", "by the user");
    case "compaction_blocked":
      return card("No compaction", "a hook refused", record.reason, "warn");
    case "compaction":
      return <Compaction entry={entry} record={record} />;
    case "fork":
      return card("Fork", `all above was copied from ${record.from}`);
    case "end":
      return card(`Ended: ${words(record.status)}`, undefined, record.error, toneOf(record.status));
  }
}
