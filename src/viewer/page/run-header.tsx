import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { count, dateTime, duration, percent, sum, toneOf, usd } from "./format.js";
import { Facts, Notice, Status, Warnings } from "./parts.js";
import { useRun } from "./run-context.js";
import { cacheShare } from "./run-model.js";
import { LimitsButton, StopButton } from "./steering.js";
import { TopBar } from "./top-bar.js";

export function RunHeader(): VNode {
  const { run, rows, source, canSteer, route, suite } = useRun();
  const isExport = source.exportedRun !== undefined;
  const cached = useMemo(() => cacheShare(rows), [rows]);
  const { limits, status } = run;
  const canResume = !isExport && (status === "killed" || toneOf(status) === "warn");
  const attempts = suite?.places.length ?? 0;
  const pending = sum(suite?.variants.map((variant) => variant.pending) ?? []);
  const cost = (
    <>
      {usd(run.costUsd)}
      {run.costUsd !== null && limits.maxBudgetUsd > 0 && <span class="dim"> of {usd(limits.maxBudgetUsd)}</span>}
    </>
  );
  return (
    <>
      <TopBar isExport={isExport}>
        <code class="run-id clipped" title={run.cwd}>
          {run.id}
        </code>
        <Status status={status} />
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
            Concurrency: limits.concurrency,
            Time: duration(run.elapsedMs),
            Cost: cost,
            Unconfirmed: !run.live && run.unconfirmedUsd > 0 && usd(run.unconfirmedUsd),
            "Cache hits": percent(cached),
            Started: dateTime(run.startedAt),
          }}
        />
      </div>
      {run.reason && (
        <Notice tone={toneOf(status)}>
          {run.reason} {canResume && <code>{`brood ${suite ? "suite resume" : "resume"} ${run.id}`}</code>}
        </Notice>
      )}
      <Warnings warnings={run.warnings} />
    </>
  );
}
