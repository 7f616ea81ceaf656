import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatValue, oneLine, plural } from "../../../base/text.js";
import { moodOf } from "../../../runs/names.js";
import type { AgentDetail, AgentRow } from "../../protocol.js";
import { shortPath } from "../format.js";
import { usePolling } from "../hooks.js";
import { Notice } from "../parts.js";
import { hrefOf, withAgent } from "../route.js";
import { useRun } from "../run-context.js";
import { isSuperseded } from "../run-model.js";
import { Checks } from "../suite/checks.js";
import { Fold, Plain } from "./fold.js";
import { Markdown } from "./markdown.js";

const POLL_MS = 2000;
const SHORT_REPORT_CHARS = 1500;

function Listing({ title, lines }: { title: string; lines: string[] }): VNode | null {
  if (lines.length === 0) return null;
  return (
    <Fold title={title} about={oneLine(lines.join(", "), 200)} facts={lines.length}>
      <Plain text={lines.join("\n")} />
    </Fold>
  );
}

type Ending = NonNullable<AgentDetail["outcome"]>;

/** What a script returned. */
export function WorkflowValue({ outcome: { structuredOutput: value } }: { outcome: Ending }): VNode | null {
  if (value === undefined || value === null) return null;
  return (
    <Fold title="Value" open>
      {typeof value === "string" ? <Markdown text={value} /> : <Plain text={formatValue(value)} />}
    </Fold>
  );
}

function Work({ outcome, isAnswer, isWorkflow }: { outcome: Ending; isAnswer: boolean; isWorkflow: boolean }): VNode {
  const { cwd } = useRun().run;
  const { summary, structuredOutput, filesChanged, denials, sources, isolation, untrackedCalls } = outcome;
  const unmerged = isolation?.unmerged;
  return (
    <>
      {unmerged && (
        <Notice tone="warn">
          Its work on {plural(unmerged.files.length, "file")} was not merged. It is{" "}
          {unmerged.branch ? "on branch" : "in"} <code>{unmerged.branch ?? unmerged.path}</code>.
        </Notice>
      )}
      {isWorkflow && <WorkflowValue outcome={outcome} />}
      {summary && !isWorkflow && (
        <Fold title={isAnswer ? "Answer" : "Report"} open={summary.length < SHORT_REPORT_CHARS}>
          {/* An answer is shown as its checks saw it. */}
          {isAnswer ? <Plain text={summary} whole /> : <Markdown text={summary} />}
        </Fold>
      )}
      {structuredOutput !== undefined && !isWorkflow && (
        <Fold title="Report as data">
          <Plain text={JSON.stringify(structuredOutput, null, 2)} whole />
        </Fold>
      )}
      <Listing
        title={untrackedCalls > 0 ? "Files known to be changed" : "Files changed"}
        lines={filesChanged.map((path) => shortPath(path, cwd))}
      />
      <Listing title="Denied" lines={denials.map(({ tool, reason }) => `${tool}: ${reason}`)} />
      <Listing title="Sources" lines={sources.map(({ url }) => url)} />
    </>
  );
}

/** What the page knows of an agent beside its row and its transcript. `refresh` asks again at once. */
export function useAgentDetail(row: AgentRow): { detail?: AgentDetail; error?: string; refresh: () => void } {
  const { run, source, canSteer } = useRun();
  const [detail, setDetail] = useState<AgentDetail>();
  const [version, setVersion] = useState({});
  const error = usePolling(
    async (isCurrent) => {
      const found = await source.agent(run.id, row.id);
      if (isCurrent()) setDetail(found);
      // Its parent is told only when the whole batch has ended.
      return canSteer ? POLL_MS : undefined;
    },
    [row.word, row.attempt, row.turns, run.resumes.length, canSteer, version],
  );
  return { detail, error, refresh: () => setVersion({}) };
}

/** How an agent ended, and what its parent heard of that: the answer to "what went wrong?" before the transcript. */
export function Outcome({
  row,
  detail,
  hasTranscript,
}: {
  row: AgentRow;
  detail: AgentDetail;
  hasTranscript: boolean;
}): VNode {
  const { run, rows, route, source, suite } = useRun();
  const parent = rows[row.parent ?? -1];
  const tone = moodOf(row.status);
  const { verdict } = row;
  const isIdle = !run.live && !source.exportedRun;
  const canRedo = parent && row.model && isIdle && !suite && (tone === "bad" || row.status === "cancelled");
  return (
    <section class="outcome" aria-label="Outcome">
      {row.undone && <Notice tone="warn">Its changes to files were taken back.</Notice>}
      {isSuperseded(suite, row) && <Notice tone="idle">A resume superseded this attempt, so it is in no rate.</Notice>}
      {row.reason && !verdict?.reason && <Notice tone={tone}>{row.reason}</Notice>}
      {verdict && detail.score && <Checks outcome={verdict.outcome} score={detail.score} />}
      {isIdle && verdict?.outcome === "errored" && (
        <p class="dim">
          To try it again: <code class="command">{`brood suite resume ${run.id}`}</code>
        </p>
      )}
      {canRedo && (
        <p class="dim">
          To run it afresh: <code class="command">{`brood redo ${run.id} ${row.number}`}</code>
        </p>
      )}
      {detail.outcome?.status === row.status && (
        <Work
          outcome={detail.outcome}
          isAnswer={Boolean(suite) && row.type === "attempt"}
          isWorkflow={Boolean(row.workflow)}
        />
      )}
      {detail.told.map(({ attempt, turn, record, text }) => (
        <Fold key={record} title="What the parent was told">
          <Plain text={text} whole />
          <a href={hrefOf(withAgent(route, parent?.id, { attempt, record }))}>See it after the parent's turn {turn}</a>
        </Fold>
      ))}
      {!hasTranscript && !row.workflow && (parent || !suite) && (
        <Fold title="Brief" open>
          <Plain text={detail.brief} />
        </Fold>
      )}
    </section>
  );
}
