import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { formatShare, formatTokens, formatUsd } from "../../../base/text.js";
import { agentLabel } from "../../../runs/names.js";
import type { AgentRow } from "../../protocol.js";
import { axisTime, count, isFailure, largest } from "../format.js";
import { Sign } from "../parts.js";
import { hrefOf, withAgent } from "../route.js";
import { useRun } from "../run-context.js";
import { contextOf } from "../run-model.js";
import { type Axis, Chart, type Series } from "./chart.js";
import { cacheOverTime, concurrencyOverTime, contextByTurn, costOverTime, inFlightOverTime } from "./series.js";

const LEADERS = 3;
/** Later looks are drawn over earlier ones. */
const LOOKS = ["faint", "failed", "main"];

function Leaders({ by, format }: { by: (row: AgentRow) => number; format: (value: number) => string }): VNode {
  const { rows, route } = useRun();
  const ranked = rows.map((row) => ({ row, value: by(row) })).filter(({ value }) => value > 0);
  return (
    <ol class="leaders">
      {ranked
        .sort((a, b) => b.value - a.value)
        .slice(0, LEADERS)
        .map(({ row, value }) => (
          <li key={row.id}>
            <Sign word={row.word} />
            <a class="clipped" href={hrefOf(withAgent(route, row.id))}>
              {agentLabel(row)}
            </a>
            <span class="figure">{format(value)}</span>
          </li>
        ))}
    </ol>
  );
}

export function Charts(): VNode {
  const { run, rows, route } = useRun();
  const end = Math.max(1, run.elapsedMs);
  const changes = run.limitSteps.filter(({ change }) => change);
  const time: Axis = { format: axisTime, most: end, unit: "time", marks: changes.map(({ time: at }) => at) };
  const inFlight = inFlightOverTime(rows, end);
  const contexts = useMemo(() => {
    const lines = rows.map(
      (row): Series => ({
        points: contextByTurn(row),
        look: row.id === route.agent ? "main" : isFailure(row.word) ? "failed" : "faint",
        name: agentLabel(row),
        href: hrefOf(withAgent(route, row.id)),
      }),
    );
    return lines.sort((a, b) => LOOKS.indexOf(a.look) - LOOKS.indexOf(b.look));
  }, [rows, route]);
  return (
    <div class="scrolls">
      <div class="charts">
        {changes.length > 0 && (
          <ol class="limit-changes" aria-label="Changes of limits">
            {changes.map(({ time: at, change }, index) => (
              <li key={index}>
                <b class="busy">{index + 1}</b> Limits changed at {axisTime(at)}: {change}
              </li>
            ))}
          </ol>
        )}
        <Chart
          title="Cost"
          headline={run.costUsd === null ? "without the models that have no price" : `${formatUsd(run.costUsd)} in all`}
          series={[{ points: costOverTime(rows, end), look: "main" }]}
          x={time}
          y={{ format: (usd) => formatUsd(usd).replace(/(?<=\.\d\d+?)0+$/, "") }}
          filled
        >
          <Leaders by={({ costUsd }) => costUsd ?? 0} format={formatUsd} />
        </Chart>
        <Chart
          title="Context size"
          headline="tokens, a line for each agent, failures in red"
          series={contexts}
          x={{ format: (turn) => `turn ${turn}`, unit: "whole" }}
          y={{ format: formatTokens, unit: "whole" }}
        >
          <Leaders by={contextOf} format={formatTokens} />
        </Chart>
        <Chart
          title="Children in flight"
          headline={`${count(largest(inFlight.map(([, level]) => level)))} at most; the dashed line is the limit`}
          series={[{ points: inFlight, look: "main" }]}
          limit={concurrencyOverTime(run.limitSteps, end)}
          x={time}
          y={{ format: count, unit: "whole" }}
          filled
        />
        <Chart
          title="Cache hits"
          headline={`${formatShare(run.cacheShare ?? 0)} of all prompt tokens`}
          series={[{ points: cacheOverTime(rows, end), look: "main" }]}
          x={time}
          y={{ format: formatShare, most: 1 }}
          filled
        />
      </div>
    </div>
  );
}
