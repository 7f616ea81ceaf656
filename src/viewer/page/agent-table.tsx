import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Phase } from "../../runs/phases.js";
import { FIGURES, PhaseRow, reasonOf, Row, type RowProps } from "./agent-rows.js";
import { agentOf, type Line } from "./arrange.js";
import { useKeys, useSize } from "./hooks.js";
import { go } from "./route.js";
import { useRun } from "./run-context.js";
import { type Range, Scale } from "./timeline.js";

const ROW_PX = 28;
const REASON_PX = 18;
const OVERSCAN_PX = 300;

interface TableProps {
  lines: Line[];
  /** A position in `lines`, or -1. */
  selected: number;
  isFolded: (line: Line) => boolean;
  onFold: (line: Line, isFolded: boolean) => void;
}

function SortHeader({ name, title, look }: { name: string; title: string; look: string }): VNode {
  const { route } = useRun();
  const { sort = "status" } = route;
  const isDescending = sort.startsWith("-") !== name in FIGURES;
  const isSorted = sort.replace("-", "") === name;
  return (
    <div role="columnheader" class={look} aria-sort={isSorted ? (isDescending ? "descending" : "ascending") : "none"}>
      <button type="button" onClick={() => go({ ...route, sort: sort === name ? `-${name}` : name }, "replace")}>
        {title}
        {isSorted && <span aria-hidden="true">{isDescending ? " ↓" : " ↑"}</span>}
      </button>
    </div>
  );
}

/** The tree beside its timeline. Only the rows in sight are in the document. */
export function AgentTable({ lines, selected, isFolded, onFold }: TableProps): VNode {
  const { run, route } = useRun();
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  const [scrolled, setScrolled] = useState(0);
  const [zoom, setZoom] = useState<Range>();
  const range = zoom ?? [0, Math.max(1, run.elapsedMs)];
  const tops = useMemo(() => {
    let top = 0;
    return [0, ...lines.map((line) => (top += ROW_PX + (reasonOf(line) ? REASON_PX : 0)))];
  }, [lines]);
  const topOf = (at: number): number => tops[at] ?? 0;

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || selected < 0) return;
    const least = topOf(selected + 1) + ROW_PX - element.clientHeight;
    element.scrollTop = Math.min(Math.max(element.scrollTop, least), topOf(selected));
  }, [route.agent, selected < 0]);
  useKeys({
    z() {
      const marks = agentOf(lines[selected])?.marks.filter(([, activity]) => activity !== "queued") ?? [];
      const [end = 0, isOpen] = marks.at(-1) ?? [];
      setZoom(zoom || !marks[0] ? undefined : [marks[0][0], (isOpen ? run.elapsedMs : end) + 1]);
    },
  });

  const inSight = [...lines.keys()].filter(
    (at) => topOf(at + 1) > scrolled - OVERSCAN_PX && topOf(at) < scrolled + height + OVERSCAN_PX,
  );
  function rowAt(at: number): VNode {
    const line = lines[at] as Line;
    const { key, node } = line;
    const place = {
      style: { top: `${topOf(at)}px`, height: `${topOf(at + 1) - topOf(at)}px` },
      "aria-rowindex": at + 2,
      "aria-level": line.depth + 1,
      "aria-selected": at === selected,
    };
    const props: RowProps = { line, place, range, isFolded: isFolded(line), onFold: (to) => onFold(line, to) };
    return node instanceof Phase ? (
      <PhaseRow key={key} {...props} phase={node} />
    ) : (
      <Row key={key} {...props} row={node} />
    );
  }
  return (
    <div
      ref={scroller}
      class="agent-table scrolls"
      role="treegrid"
      aria-label="Agents"
      aria-rowcount={lines.length + 1}
      onScroll={(event) => setScrolled(event.currentTarget.scrollTop)}
    >
      <div role="row" class="row head" aria-rowindex={1}>
        <SortHeader name="number" title="Agent" look="name" />
        <SortHeader name="status" title="Status" look="state" />
        {Object.entries(FIGURES).map(([name, title]) => (
          <SortHeader key={name} name={name} title={title} look={`figure ${name}`} />
        ))}
        <div role="columnheader" class="timeline" aria-label="Timeline">
          <Scale range={range} isZoomed={zoom !== undefined} onZoom={setZoom} />
        </div>
      </div>
      <div role="rowgroup" class="rows" style={{ height: `${topOf(lines.length)}px` }}>
        {inSight.map(rowAt)}
      </div>
      {lines.length === 0 && <p class="empty">No agent matches.</p>}
    </div>
  );
}
