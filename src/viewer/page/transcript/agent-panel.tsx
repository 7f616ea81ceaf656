import type { RefObject, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { formatDuration, formatShare, formatTokens, formatUsd } from "../../../base/text.js";
import { agentLabel } from "../../../runs/names.js";
import { kindOf } from "../../../transcript/kinds.js";
import type { AgentRow } from "../../protocol.js";
import { isAtWork } from "../format.js";
import { useKeys } from "../hooks.js";
import { Facts, Failure, Notice, Status, UndoneTag, Warnings } from "../parts.js";
import { attemptOf, hrefOf, THE_END, withAgent } from "../route.js";
import { useRun } from "../run-context.js";
import { contextOf, timeOf } from "../run-model.js";
import { StopButton } from "../steering.js";
import { PresentActivity } from "../timeline.js";
import { Workflow } from "../workflow-view.js";
import { MessageBox, Messages } from "./messages.js";
import { type OpenTranscript, TranscriptContext, useFollowedTranscript, useTranscript } from "./open-transcript.js";
import { Outcome, useAgentDetail } from "./outcome.js";
import { StepView, stepsOf } from "./records.js";

const NEAR_END_PX = 40;

function PanelHeader({ row }: { row: AgentRow }): VNode {
  const { run, rows, route, canSteer } = useRun();
  const parent = rows[row.parent ?? -1];
  const shown = attemptOf(route, row.attempt);
  const isLatest = shown === row.attempt;
  const window = run.windows[row.model ?? ""];
  const attempts = Array.from({ length: row.attempt }, (_, index) => index + 1).map((attempt) => (
    <a
      key={attempt}
      class="attempt"
      href={hrefOf(withAgent(route, row.id, { attempt }))}
      aria-current={attempt === shown}
    >
      {attempt}
    </a>
  ));
  const figures = {
    Turns: String(row.turns),
    Time: formatDuration(timeOf(row, run.elapsedMs)),
    Tokens: formatTokens(row.tokens),
    [row.attempt > 1 ? "Cost of all attempts" : "Cost"]: formatUsd(row.costUsd),
    "Reused from": row.reusedFrom,
    Context: formatTokens(contextOf(row)) + (window ? ` of ${formatTokens(window)}` : ""),
    "Cache hits": row.cacheShare !== null && formatShare(row.cacheShare),
  };
  return (
    <header>
      <div class="heading">
        <h2 class="clipped" title={`${row.description} (${row.id})`}>
          {agentLabel(row)}
        </h2>
        {isLatest && <Status word={row.word} />}
        {isLatest && row.undone && <UndoneTag />}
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
            Phase: row.phase,
            ...(isLatest && figures),
            "Started by": (parent?.model ?? parent?.workflow) && parent && (
              <a href={hrefOf(withAgent(route, parent.id))}>{agentLabel(parent)}</a>
            ),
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
    const mark = element.querySelector("mark");
    if (mark) mark.scrollIntoView({ block: "center" });
    else if (target) target.scrollIntoView({ block: "start" });
    else element.scrollTop = 0;
    // A link to a record promises to show it, also the part that was clipped.
    const linked = transcript?.page.entries.find(({ n, clipped }) => n === record && clipped);
    if (linked) transcript?.unclip(linked).catch(() => undefined);
  }, [turn, record, page, transcript?.page.page, transcript?.of.attempt]);
  useLayoutEffect(() => {
    if (isAtEnd.current) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }, [transcript?.page.entries.at(-1)?.n, record]);
  // The event comes a frame after the scroll, when the panel may have closed and emptied `scroller`.
  return ({ currentTarget }) => {
    const { scrollHeight, scrollTop, clientHeight } = currentTarget as HTMLElement;
    isAtEnd.current = scrollTop > 0 && scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  };
}

export function AgentPanel({ row }: { row: AgentRow }): VNode {
  const { run, route, canSteer } = useRun();
  // An attempt that has ended has been scored, so a suite lets none go on.
  const takesMessages = !kindOf(run).hasAttempts || isAtWork(row);
  const followed = useFollowedTranscript(row);
  const { detail, error: detailError, refresh } = useAgentDetail(row);
  // What comes above the transcript is there first, so that it pushes nothing out of view.
  const transcript = detail || detailError ? followed.transcript : undefined;
  const error = followed.error ?? detailError;
  const isLatest = attemptOf(route, row.attempt) === row.attempt;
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
    <section class="agent-panel" aria-label={agentLabel(row)}>
      <PanelHeader row={row} />
      {!isLatest && (
        <Notice tone="idle">
          A redo has replaced this attempt. <a href={hrefOf(withAgent(route, row.id))}>Open attempt {row.attempt}</a>
        </Notice>
      )}
      <div ref={scroller} class="scrolls" onScroll={onScroll}>
        <Failure error={error} />
        <Warnings warnings={page?.warnings} />
        {isLatest && detail && <Outcome row={row} detail={detail} hasTranscript={!isEmpty} />}
        {row.workflow && <Workflow row={row} />}
        {isEmpty && !row.workflow && (
          <p class="empty">
            {row.model ? `It has no transcript${isAtWork(row) ? " yet" : ""}.` : `A ${run.kind} has no parent model.`}
          </p>
        )}
        {page && !isEmpty && (
          <TranscriptContext.Provider value={transcript}>
            <Pager />
            <div key={transcript.of.attempt} class="steps">
              {stepsOf(page.entries).map((step) => (
                <StepView key={step.entry.n} {...step} />
              ))}
              {page.page === page.pages && transcript.of.attempt === row.attempt && <PresentActivity row={row} />}
              {page.page < page.pages && <a href={transcript.hrefTo({ page: page.page + 1 })}>Later turns</a>}
            </div>
          </TranscriptContext.Provider>
        )}
      </div>
      <Messages messages={detail?.messages ?? []} />
      {canSteer && row.model && takesMessages && (
        <MessageBox agent={row} messages={detail?.messages ?? []} onSent={refresh} />
      )}
    </section>
  );
}
