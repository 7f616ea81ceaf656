import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { largest, ticks } from "../format.js";
import { useSize } from "../hooks.js";
import type { Point } from "./series.js";

const HEIGHT = 200;
const MARGIN = { left: 58, right: 20, top: 10, bottom: 22 };
const TICK_PX = 90;
const Y_TICKS = 4;

export interface Series {
  points: Point[];
  look: string;
  name?: string;
  href?: string;
}

export interface Axis {
  format: (value: number) => string;
  /** The default is the largest value. */
  most?: number;
  unit?: "time" | "whole";
  /** Places that get a numbered line. */
  marks?: number[];
}

interface ChartProps {
  title: string;
  headline: string;
  series: Series[];
  x: Axis;
  y: Axis;
  filled?: boolean;
  limit?: Point[];
  children?: ComponentChildren;
}

function ticksOf({ unit }: Axis, most: number, room: number): number[] {
  const all = ticks(0, most, room, unit === "time" ? unit : undefined);
  return unit === "whole" ? all.filter(Number.isInteger) : all;
}

export function Chart({ title, headline, series, x, y, filled, limit = [], children }: ChartProps): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  const [near, setNear] = useState<{ point: Point; of: Series }>();
  const mostOf = (axis: 0 | 1): number => largest(series.map(({ points }) => largest(points.map((at) => at[axis]))));
  const mostX = x.most ?? (mostOf(0) || 1);
  const mostY = y.most ?? (Math.max(mostOf(1), ...limit.map(([, value]) => value)) * 1.08 || 1);
  const right = Math.max(MARGIN.left + 1, width - MARGIN.right);
  const bottom = HEIGHT - MARGIN.bottom;
  const toX = (value: number): number => MARGIN.left + (value / mostX) * (right - MARGIN.left);
  const toY = (value: number): number => bottom - (value / mostY) * (bottom - MARGIN.top);
  // The closing `h0` makes a dot of a line with one point.
  const pathOf = (points: Point[]): string =>
    points.length > 0 ? `M${points.map(([a, b]) => `${toX(a).toFixed(1)} ${toY(b).toFixed(1)}`).join("L")}h0` : "";
  // Thousands of lines are drawn as one path for each look.
  const looks = [...new Set(series.map(({ look }) => look))];
  const area = filled ? (series[0]?.points ?? []) : [];

  function findNearest({ offsetX, offsetY }: PointerEvent): void {
    let best: typeof near;
    let least = Number.POSITIVE_INFINITY;
    for (const of of series) {
      for (const point of of.points) {
        const distance = Math.hypot(toX(point[0]) - offsetX, series.length > 1 ? toY(point[1]) - offsetY : 0);
        if (distance <= least) [best, least] = [{ point, of }, distance];
      }
    }
    setNear(best);
  }

  const reading = near && [near.of.name, x.format(near.point[0]), y.format(near.point[1])].filter(Boolean).join(" · ");
  return (
    <figure class="chart">
      <figcaption>
        <h2>{title}</h2>
        <span class="clipped dim">{reading ?? headline}</span>
      </figcaption>
      <div ref={frame}>
        <svg
          height={HEIGHT}
          role="img"
          aria-label={`${title}: ${headline}`}
          class={near?.of.href ? "clickable" : undefined}
          onPointerMove={findNearest}
          onPointerLeave={() => setNear(undefined)}
          onClick={() => near?.of.href && location.assign(near.of.href)}
        >
          {ticksOf(y, mostY, Y_TICKS + 1).map((value) => (
            <g key={value}>
              <path class="grid" d={`M${MARGIN.left} ${Math.round(toY(value)) + 0.5}H${right}`} />
              <text x={MARGIN.left - 8} y={toY(value) + 4} text-anchor="end">
                {y.format(value)}
              </text>
            </g>
          ))}
          {ticksOf(x, mostX, width / TICK_PX).map((value) => (
            <text key={value} x={toX(value)} y={HEIGHT - 4} text-anchor="middle">
              {value > 0 && x.format(value)}
            </text>
          ))}
          {area[0] && <path class="area" d={`${pathOf(area)}V${bottom}H${toX(area[0][0])}z`} />}
          {looks.map((look) => {
            const lines = series.filter((each) => each.look === look).map(({ points }) => points);
            return (
              <g key={look}>
                <path class={`line ${look}`} d={lines.map(pathOf).join("")} />
                {!filled && <path class={`line ends ${look}`} d={lines.map((all) => pathOf(all.slice(-1))).join("")} />}
              </g>
            );
          })}
          <path class="line limit" d={pathOf(limit)} />
          {x.marks?.map((value, index) => (
            <g key={index} class="change">
              <path d={`M${toX(value)} ${MARGIN.top}V${bottom}`} />
              <text x={toX(value) + 4} y={MARGIN.top + 8}>
                {index + 1}
              </text>
            </g>
          ))}
          {near && series.length > 1 && <path class="line near" d={pathOf(near.of.points)} />}
          {near && <circle r="3.5" cx={toX(near.point[0])} cy={toY(near.point[1])} />}
        </svg>
      </div>
      {children}
    </figure>
  );
}
