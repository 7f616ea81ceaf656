import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { AgentRow } from "../../protocol.js";
import { compact, count, duration, largest, nameOf, percent, toneOfRow, usd } from "../format.js";
import { Sign } from "../parts.js";
import { hrefOf, withAgent } from "../route.js";
import { useRun } from "../run-context.js";
import { cacheShare, contextOf } from "../run-model.js";
import { type Axis, Chart, type Series } from "./chart.js";
import { cacheOverTime, contextByTurn, costOverTime, inFlightOverTime } from "./series.js";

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
            <Sign tone={toneOfRow(row)} />
            <a class="clipped" href={hrefOf(withAgent(route, row.id))}>
              {nameOf(row)}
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
  const time: Axis = { format: duration, most: end, unit: "time" };
  const inFlight = inFlightOverTime(rows, end);
  const contexts = useMemo(() => {
    const lines = rows.map(
      (row): Series => ({
        points: contextByTurn(row),
        look: row.id === route.agent ? "main" : toneOfRow(row) === "bad" ? "failed" : "faint",
        name: nameOf(row),
        href: hrefOf(withAgent(route, row.id)),
      }),
    );
    return lines.sort((a, b) => LOOKS.indexOf(a.look) - LOOKS.indexOf(b.look));
  }, [rows, route]);
  return (
    <div class="scrolls">
      <div class="charts">
        <Chart
          title="Cost"
          headline={run.costUsd === null ? "without the models that have no price" : `${usd(run.costUsd)} in all`}
          series={[{ points: costOverTime(rows, end), look: "main" }]}
          x={time}
          y={{ format: usd }}
          filled
        >
          <Leaders by={({ costUsd }) => costUsd ?? 0} format={usd} />
        </Chart>
        <Chart
          title="Context size"
          headline="tokens, a line for each agent, failures in red"
          series={contexts}
          x={{ format: (turn) => `turn ${turn}`, unit: "whole" }}
          y={{ format: compact, unit: "whole" }}
        >
          <Leaders by={contextOf} format={compact} />
        </Chart>
        <Chart
          title="Children in flight"
          headline={`${count(largest(inFlight.map(([, level]) => level)))} at most, and the limit is ${run.limits.concurrency ?? "unknown"}`}
          series={[{ points: inFlight, look: "main" }]}
          x={time}
          y={{ format: count, unit: "whole" }}
          filled
        />
        <Chart
          title="Cache hits"
          headline={`${percent(cacheShare(rows))} of all prompt tokens`}
          series={[{ points: cacheOverTime(rows, end), look: "main" }]}
          x={time}
          y={{ format: percent, most: 1 }}
          filled
        />
      </div>
    </div>
  );
}
