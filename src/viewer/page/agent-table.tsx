import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { formatDuration, formatTokens, formatUsd, plural } from "../../base/text.js";
import { agentLabel, moodOf } from "../../runs/names.js";
import type { Line } from "./arrange.js";
import { useKeys, useSize } from "./hooks.js";
import { Status, UndoneTag } from "./parts.js";
import { go, hrefOf, withAgent } from "./route.js";
import { useRun } from "./run-context.js";
import { contextOf, isSuperseded, timeOf } from "./run-model.js";
import { Bar, type Range, Scale } from "./timeline.js";

const ROW_PX = 28;
const REASON_PX = 18;
const INDENT_PX = 14;
const OVERSCAN_PX = 300;
const FIGURES = { turns: "Turns", time: "Time", tokens: "Tokens", context: "Context", cost: "Cost" };

interface TableProps {
  lines: Line[];
  /** A position in `lines`, or -1. */
  selected: number;
  folded: ReadonlySet<number>;
  onFold: (number: number, isFolded: boolean) => void;
}

/** The run's own reason is above the table already. */
function reasonOf({ row }: Line): string | null {
  return row.parent === null ? null : (row.verdict?.reason ?? row.reason);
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

function Row(props: TableProps & { at: number; top: number; height: number; range: Range }): VNode {
  const { lines, at, selected, folded, onFold, top, height, range } = props;
  const { run, route, suite } = useRun();
  const line = lines[at] as Line;
  const { row, depth, children, failuresBelow, matches } = line;
  const isFolded = folded.has(row.number);
  const reason = reasonOf(line);
  const target = withAgent(route, row.id);
  const hasStarted = row.model !== null && (row.status !== "queued" || row.turns > 0);
  const figures = {
    turns: row.turns,
    time: formatDuration(timeOf(row, run.elapsedMs)),
    tokens: formatTokens(row.tokens),
    context: formatTokens(contextOf(row)),
    cost: row.reusedFrom ? "reused" : row.costUsd === null ? "unknown" : formatUsd(row.costUsd),
  };
  return (
    <div
      role="row"
      class={`row is-${moodOf(row.word)}${matches ? "" : " unmatched"}`}
      style={{ top: `${top}px`, height: `${height}px` }}
      aria-rowindex={at + 2}
      aria-level={depth + 1}
      aria-selected={at === selected}
      onClick={(event) => (event.target as Element).closest("a, button") ?? go(target)}
    >
      <div role="gridcell" class="name" style={{ paddingLeft: `${depth * INDENT_PX}px` }}>
        {children > 0 ? (
          <button
            type="button"
            class="twist"
            aria-label={`Children of ${agentLabel(row)}`}
            aria-expanded={!isFolded}
            onClick={() => onFold(row.number, !isFolded)}
          />
        ) : (
          <span class="twist" />
        )}
        <a class="clipped" href={hrefOf(target)} title={row.description}>
          {row.number > 0 && <span class="dim">#{row.number} </span>}
          {row.number > 0 ? row.description : agentLabel(row)}
        </a>
        {isFolded && children > 0 && <span class="tag">{children}</span>}
        {isFolded && failuresBelow > 0 && <span class="tag bad">{failuresBelow} failed</span>}
        {row.undone && <UndoneTag />}
        {run.questions.some(({ agentId }) => agentId === row.id) && <span class="tag warn">needs approval</span>}
        {row.attempt > 1 && <span class="tag">attempt {row.attempt}</span>}
        {isSuperseded(suite, row) && <span class="tag">superseded</span>}
        {row.denials > 0 && <span class="tag warn">{plural(row.denials, "denial")}</span>}
        {reason && (
          <span class={`reason clipped ${moodOf(row.word)}`} title={reason}>
            {reason}
          </span>
        )}
      </div>
      <div role="gridcell" class="state">
        <Status word={row.word} />
      </div>
      {Object.entries(figures).map(([name, figure]) => (
        <div key={name} role="gridcell" class={`figure ${name}`}>
          {hasStarted && figure}
        </div>
      ))}
      <div role="gridcell" class="timeline">
        <Bar row={row} range={range} />
      </div>
    </div>
  );
}

/** The tree beside its timeline. Only the rows in sight are in the document. */
export function AgentTable(props: TableProps): VNode {
  const { lines, selected } = props;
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
      const marks = lines[selected]?.row.marks.filter(([, activity]) => activity !== "queued") ?? [];
      const [end = 0, isOpen] = marks.at(-1) ?? [];
      setZoom(zoom || !marks[0] ? undefined : [marks[0][0], (isOpen ? run.elapsedMs : end) + 1]);
    },
  });

  const inSight = [...lines.keys()].filter(
    (at) => topOf(at + 1) > scrolled - OVERSCAN_PX && topOf(at) < scrolled + height + OVERSCAN_PX,
  );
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
        {inSight.map((at) => (
          <Row
            {...props}
            key={lines[at]?.row.id}
            at={at}
            top={topOf(at)}
            height={topOf(at + 1) - topOf(at)}
            range={range}
          />
        ))}
      </div>
      {lines.length === 0 && <p class="empty">No agent matches.</p>}
    </div>
  );
}
