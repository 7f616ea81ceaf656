import type { VNode } from "preact";
import { formatDuration, formatShare, formatTokens, formatUsd } from "../../base/text.js";
import { moodOf } from "../../runs/names.js";
import { kindOf } from "../../transcript/kinds.js";
import type { Limits, RunSummary } from "../protocol.js";
import { count, dateTime, sum } from "./format.js";
import { Facts, Notice, Status, Warnings } from "./parts.js";
import { useRun } from "./run-context.js";
import { LimitsButton, StopButton } from "./steering.js";
import { TopBar } from "./top-bar.js";

/** The values that a limit has had, as in "4 → 16". */
function historyOf({ limitSteps }: RunSummary, valueIn: (limits: Limits) => string): string {
  const values = limitSteps.map(({ limits }) => valueIn(limits)).filter((value, at, all) => value !== all[at - 1]);
  return (values.length > 3 ? [values[0], "…", values.at(-1)] : values).join(" → ");
}

export function RunHeader(): VNode {
  const { run, rows, source, canSteer, route, suite } = useRun();
  const isExport = source.exportedRun !== undefined;
  const { limits, status } = run;
  const canResume = !isExport && moodOf(status) === "warn";
  const attempts = suite?.places.length ?? 0;
  const pending = sum(suite?.variants.map((variant) => variant.pending) ?? []);
  const cost = (
    <>
      {formatUsd(run.costUsd)}
      {run.costUsd !== null && limits.maxBudgetUsd > 0 && (
        <span class="dim"> of {historyOf(run, ({ maxBudgetUsd }) => formatUsd(maxBudgetUsd))}</span>
      )}
    </>
  );
  return (
    <>
      <TopBar isExport={isExport}>
        <code class="run-id clipped" title={run.cwd}>
          {run.id}
        </code>
        <Status word={status} />
        {isExport && <span class="tag">{run.live ? "exported while running" : "export"}</span>}
        {canSteer && (
          <span class="actions">
            <LimitsButton />
            <StopButton title="Stop run" consequence="Every agent pauses where it is. The run can be resumed." />
          </span>
        )}
      </TopBar>
      <div class={route.agent ? "run-header beside-agent" : "run-header"}>
        <h1 class="clipped" title={run.prompt}>
          {run.prompt}
        </h1>
        <Facts
          facts={{
            Children: !suite && count(rows.length - 1),
            Attempts: suite && (pending > 0 ? `${count(attempts - pending)} of ` : "") + count(attempts),
            Concurrency: historyOf(run, ({ concurrency }) => String(concurrency)),
            Time: formatDuration(run.elapsedMs),
            Tokens: formatTokens(run.tokens),
            Cost: cost,
            Unconfirmed: !run.live && run.unconfirmedUsd > 0 && formatUsd(run.unconfirmedUsd),
            "Cache hits": run.cacheShare !== null && formatShare(run.cacheShare),
            Started: dateTime(run.startedAt),
          }}
        />
      </div>
      {run.reason && (
        <Notice tone={moodOf(status)}>
          {run.reason} {canResume && <code>{`brood ${kindOf(run).resume} ${run.id}`}</code>}
        </Notice>
      )}
      <Warnings warnings={run.warnings} />
    </>
  );
}
