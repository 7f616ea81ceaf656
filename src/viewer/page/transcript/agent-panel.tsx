import type { RefObject, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { kindOf } from "../../../transcript/kinds.js";
import type { AgentRow } from "../../protocol.js";
import { compact, duration, isAtWork, nameOf, percent, usd } from "../format.js";
import { useKeys } from "../hooks.js";
import { Facts, Failure, Warnings } from "../parts.js";
import { hrefOf, THE_END, withAgent } from "../route.js";
import { useRun } from "../run-context.js";
import { cacheShare, contextOf, timeOf } from "../run-model.js";
import { MessageBox, StopButton } from "../steering.js";
import { Standing } from "../suite/outcomes.js";
import { Activity } from "../timeline.js";
import { type OpenTranscript, TranscriptContext, useFollowedTranscript, useTranscript } from "./open-transcript.js";
import { Outcome } from "./outcome.js";
import { StepView, stepsOf } from "./records.js";

const NEAR_END_PX = 40;

function PanelHeader({ row }: { row: AgentRow }): VNode {
  const { run, rows, route, canSteer } = useRun();
  const parent = rows[row.parent ?? -1];
  const window = run.windows[row.model ?? ""];
  const attempts = Array.from({ length: row.attempt }, (_, index) => index + 1).map((attempt) => (
    <a
      key={attempt}
      class="attempt"
      href={hrefOf(withAgent(route, row.id, { attempt }))}
      aria-current={attempt === (route.attempt ?? row.attempt)}
    >
      {attempt}
    </a>
  ));
  return (
    <header>
      <div class="heading">
        <h2 class="clipped" title={`${row.label} (${row.id})`}>
          {nameOf(row)}
        </h2>
        <Standing row={row} />
        <span class="actions">
          {canSteer && parent && isAtWork(row) && (
            <StopButton agent={row} title="Stop agent" consequence="It and its children end as cancelled." />
          )}
          <a class="button quiet" href={hrefOf(withAgent(route, undefined))} aria-label="Close" title="Close (Esc)">
            ✕
          </a>
        </span>
      </div>
      {row.model && (
        <Facts
          facts={{
            Model: row.model,
            Type: parent && row.type,
            Turns: String(row.turns),
            Time: duration(timeOf(row, run.elapsedMs)),
            Cost: usd(row.costUsd),
            Context: compact(contextOf(row)) + (window ? ` of ${compact(window)}` : ""),
            Cached: percent(cacheShare([row])),
            "Started by": parent?.model && <a href={hrefOf(withAgent(route, parent.id))}>{nameOf(parent)}</a>,
            Attempt: row.attempt > 1 && attempts,
          }}
        />
      )}
    </header>
  );
}

function Pager(): VNode {
  const { page: shown, hrefTo } = useTranscript();
  const { page, pages } = shown;
  return (
    <nav class="pager" aria-label="Pages of the transcript">
      <b>Transcript</b>
      {pages > 1 && (
        <span class="dim">
          page {page} of {pages}
        </span>
      )}
      {page > 2 && <a href={hrefTo({ page: 1 })}>First</a>}
      {page > 1 && <a href={hrefTo({ page: page - 1 })}>Earlier</a>}
      {page < pages && <a href={hrefTo({ page: page + 1 })}>Later</a>}
      <a href={hrefTo({ record: THE_END })}>End</a>
    </nav>
  );
}

/** Scrolls to what the route names, and keeps to the end of a growing transcript for a reader who is there. */
function useScrolling(
  scroller: RefObject<HTMLElement | null>,
  transcript: OpenTranscript | undefined,
): (event: Event) => void {
  const { turn, record, page } = useRun().route;
  const isAtEnd = useRef(false);
  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement;
    const target = element.querySelector(".target");
    isAtEnd.current = record === THE_END;
    if (target) target.scrollIntoView({ block: "start" });
    else element.scrollTop = 0;
    // A link to a record promises to show it, also the part that was clipped.
    const linked = transcript?.page.entries.find(({ n, clipped }) => n === record && clipped);
    if (linked) transcript?.unclip(linked).catch(() => undefined);
  }, [turn, record, page, transcript?.page.page]);
  useLayoutEffect(() => {
    if (isAtEnd.current) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }, [transcript?.page, record]);
  // The event comes a frame after the scroll, when the panel may have closed and emptied `scroller`.
  return ({ currentTarget }) => {
    const { scrollHeight, scrollTop, clientHeight } = currentTarget as HTMLElement;
    isAtEnd.current = scrollTop > 0 && scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  };
}

export function AgentPanel({ row }: { row: AgentRow }): VNode {
  const { run, canSteer } = useRun();
  // An attempt that has ended has been scored, so a suite lets none go on.
  const takesMessages = !kindOf(run).hasAttempts || isAtWork(row);
  const { transcript, error } = useFollowedTranscript(row);
  const scroller = useRef<HTMLDivElement>(null);
  const onScroll = useScrolling(scroller, transcript);
  function jump(href: string | undefined, top: number): void {
    if (href) location.assign(href);
    scroller.current?.scrollTo(0, top);
  }
  useKeys({
    g: () => jump(transcript?.hrefTo({}), 0),
    G: () => jump(transcript?.hrefTo({ record: THE_END }), scroller.current?.scrollHeight ?? 0),
  });
  const page = transcript?.page;
  const isEmpty = page?.entries.length === 0;
  return (
    <section class="agent-panel" aria-label={nameOf(row)}>
      <PanelHeader row={row} />
      <div ref={scroller} class="scrolls" onScroll={onScroll}>
        <Failure error={error} />
        <Warnings warnings={page?.warnings} />
        {(transcript?.of.attempt ?? row.attempt) === row.attempt && <Outcome row={row} hasTranscript={!isEmpty} />}
        {isEmpty && (
          <p class="empty">
            {row.model ? `It has no transcript${isAtWork(row) ? " yet" : ""}.` : `A ${run.kind} has no parent model.`}
          </p>
        )}
        {page && !isEmpty && (
          <TranscriptContext.Provider value={transcript}>
            <Pager />
            <div class="steps">
              {stepsOf(page.entries).map((step) => (
                <StepView key={step.entry.n} {...step} />
              ))}
              {page.page === page.pages && transcript.of.attempt === row.attempt && <Activity row={row} />}
              {page.page < page.pages && <a href={transcript.hrefTo({ page: page.page + 1 })}>Later turns</a>}
            </div>
          </TranscriptContext.Provider>
        )}
      </div>
      {canSteer && row.model && takesMessages && <MessageBox agent={row} />}
    </section>
  );
}
