import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { formatDuration } from "../../base/text.js";
import { type AgentRow, ACTIVITIES, type Activity } from "../protocol.js";
import { axisTime, sum, ticks } from "./format.js";
import { useSize } from "./hooks.js";
import { Sign } from "./parts.js";
import { useRun } from "./run-context.js";
import { eachSpan, presentActivity, timeByActivity } from "./run-model.js";

export type Range = [from: number, to: number];

const UNITS = 1000;
const TICK_PX = 56;
const LABEL_PX = 40;
const MIN_DRAG = 0.01;
const MEANINGS: Record<Activity, string> = {
  queued: "Waiting for a free slot",
  model: "A request to the model is in flight",
  tool: "Running tools, or starting up",
  waiting: "Waiting for children, approval, a retry, a rate limit or the budget",
};

/** What a live agent is doing, and for how long it has been. */
export function PresentActivity({ row }: { row: AgentRow }): VNode | null {
  const { live, elapsedMs } = useRun().run;
  const [since, activity] = presentActivity(row);
  if (!live || !activity) return null;
  return (
    <p class="activity dim">
      <Sign word="running" />
      {MEANINGS[activity]} · {formatDuration(elapsedMs - since)}
    </p>
  );
}

function scaleOf([start, end]: Range): (time: number) => number {
  return (time) => Math.min(UNITS, Math.max(0, ((time - start) / (end - start)) * UNITS));
}

export function Bar({ row, range }: { row: AgentRow; range: Range }): VNode {
  const { elapsedMs } = useRun().run;
  const [start, end] = range;
  const x = scaleOf(range);
  const paths = { queued: "", model: "", tool: "", waiting: "" };
  eachSpan(row.marks, elapsedMs, (activity, from, to) => {
    if (to < start || from > end) return;
    // However short a piece of work was, it shows.
    const width = Math.max(x(to) - x(from), 1).toFixed(1);
    const [top, height] = activity === "queued" ? [4, 2] : activity === "waiting" ? [2, 6] : [0, 10];
    paths[activity] += `M${x(from).toFixed(1)} ${top}h${width}v${height}h-${width}z`;
  });
  const times = timeByActivity([row], elapsedMs);
  const spent = ACTIVITIES.filter((activity) => times[activity] > 0).map(
    (activity) => `${activity} ${formatDuration(times[activity])}`,
  );
  return (
    <svg class="bar" viewBox={`0 0 ${UNITS} 10`} preserveAspectRatio="none" role="img">
      <title>{spent.join(", ") || "No time yet"}</title>
      {ACTIVITIES.map((activity) => (
        <path key={activity} class={activity} d={paths[activity]} />
      ))}
    </svg>
  );
}

/** From when the first of these agents began to work until the last had ended. */
export function Span({ rows, range }: { rows: readonly AgentRow[]; range: Range }): VNode {
  const { elapsedMs } = useRun().run;
  let [first, last] = [Number.POSITIVE_INFINITY, 0];
  for (const { marks } of rows) {
    eachSpan(marks, elapsedMs, (activity, from, to) => {
      if (activity !== "queued") [first, last] = [Math.min(first, from), Math.max(last, to)];
    });
  }
  const x = scaleOf(range);
  return (
    <svg class="bar" viewBox={`0 0 ${UNITS} 10`} preserveAspectRatio="none" role="img">
      <title>
        {last >= first ? `${formatDuration(last - first)} from its first start to its last end` : "No time yet"}
      </title>
      {last >= first && <rect x={x(first)} width={x(last) - x(first)} y="3" height="4" />}
    </svg>
  );
}

/** The timeline's scale. Dragging along it zooms. */
export function Scale(props: { range: Range; isZoomed: boolean; onZoom: (range: Range | undefined) => void }): VNode {
  const { range, isZoomed, onZoom } = props;
  const [start, end] = range;
  const { resumes, limitSteps } = useRun().run;
  const scale = useRef<HTMLDivElement>(null);
  const { width } = useSize(scale);
  const [drag, setDrag] = useState<Range>();
  const left = (time: number): { left: string } => ({ left: `${((time - start) / (end - start)) * 100}%` });
  const shareAt = ({ clientX }: PointerEvent): number =>
    Math.min(1, Math.max(0, (clientX - (scale.current?.getBoundingClientRect().left ?? 0)) / width));
  const [from = 0, to = 0] = drag?.toSorted((a, b) => a - b) ?? [];
  const fits = (time: number): boolean => time >= start && ((end - time) / (end - start)) * width > LABEL_PX;
  const times = ticks(start, end, width / TICK_PX, "time").filter(fits);
  return (
    <>
      <div
        ref={scale}
        class="scale"
        title="Drag to zoom"
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          setDrag([shareAt(event), shareAt(event)]);
        }}
        onPointerMove={(event) => drag && setDrag([drag[0], shareAt(event)])}
        onPointerUp={() => {
          if (to - from > MIN_DRAG) onZoom([start + from * (end - start), start + to * (end - start)]);
          setDrag(undefined);
        }}
      >
        {times.length < 2 && <span class="tick last">{axisTime(end)}</span>}
        {times.map((time) => (
          <span key={time} class="tick" style={left(time)}>
            {time === 0 ? "0" : axisTime(time)}
          </span>
        ))}
        {resumes
          .filter((time) => time >= start && time <= end)
          .map((time) => (
            <span key={time} class="resumed" style={left(time)} title="The run was resumed here" />
          ))}
        {limitSteps
          .filter(({ time, change }) => change && time >= start && time <= end)
          .map(({ time, change }, index) => (
            <span key={index} class="limits-changed" style={left(time)} title={`Limits changed: ${change}`} />
          ))}
        {drag && <span class="dragged" style={{ left: `${from * 100}%`, width: `${(to - from) * 100}%` }} />}
      </div>
      {isZoomed && (
        <button type="button" class="zoom-out" onClick={() => onZoom(undefined)}>
          Zoom out
        </button>
      )}
    </>
  );
}

/** The timeline's legend, with where the children's time went: the largest share is the bottleneck. */
export function TimeShares(): VNode {
  const { run, rows } = useRun();
  const times = timeByActivity(rows.length > 1 ? rows.slice(1) : rows, run.elapsedMs);
  const total = sum(Object.values(times)) || 1;
  return (
    <ul class="legend" aria-label="Where the time went">
      {ACTIVITIES.map((activity) => (
        <li key={activity} title={`${MEANINGS[activity]}: ${formatDuration(times[activity])} in all`}>
          <i class={activity} />
          {activity} <b>{Math.round((times[activity] / total) * 100)}%</b>
        </li>
      ))}
    </ul>
  );
}
