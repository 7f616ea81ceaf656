import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { StatusWord } from "../protocol.js";
import { AgentTable } from "./agent-table.js";
import { arrange, groupOf, type Line, linesAbove, unfoldedPart, urgencyOf } from "./arrange.js";
import { FilterBox } from "./filter-box.js";
import { count, isFailure } from "./format.js";
import { useKeys } from "./hooks.js";
import { Sign } from "./parts.js";
import { go, withAgent } from "./route.js";
import { useRun } from "./run-context.js";
import { agentNamed } from "./run-model.js";
import { TimeShares } from "./timeline.js";

function Filters(): VNode {
  const { rows, route } = useRun();
  const counts = new Map<StatusWord | "undone", number>();
  const children = rows.slice(1);
  const groups = children.map(groupOf).sort((a, b) => urgencyOf(a) - urgencyOf(b));
  for (const group of groups) counts.set(group, (counts.get(group) ?? 0) + 1);
  counts.set("undone", children.filter(({ undone }) => undone).length);
  // The chip that is on stays, so that it can be switched off.
  if (route.show && !counts.has(route.show as StatusWord)) counts.set(route.show as StatusWord, 0);
  const chips = [...counts].filter(([name, number]) => number > 0 || name === route.show);
  return (
    <div class="filters">
      <FilterBox
        label="Filter agents"
        placeholder="Filter by name, status or reason"
        value={route.filter}
        onChange={(text) => go({ ...route, filter: text }, "replace")}
      />
      {chips.map(([name, number]) => (
        <button
          key={name}
          type="button"
          class="chip"
          aria-pressed={route.show === name}
          onClick={() => go({ ...route, show: route.show === name ? undefined : name }, "replace")}
        >
          {name !== "undone" && <Sign word={name} />}
          {count(number)} {name}
        </button>
      ))}
      <TimeShares />
    </div>
  );
}

export function AgentsView(): VNode {
  const { run, rows, route } = useRun();
  const [folded, setFolded] = useState<ReadonlySet<number>>(new Set());
  const all = useMemo(() => arrange({ run, rows }, route), [run, rows, route.sort, route.show, route.filter]);
  const lines = useMemo(() => unfoldedPart(all, ({ row }) => folded.has(row.number)), [all, folded]);
  const opened = agentNamed(rows, route.agent);
  const placeIn = (list: Line[]): number => list.findIndex(({ row }) => row === opened);
  const at = placeIn(lines);
  // A fold hides neither what a new filter finds nor the agent that was just opened.
  useLayoutEffect(() => setFolded(new Set()), [route.show, route.filter]);
  useLayoutEffect(() => {
    const above = linesAbove(all, placeIn(all)).map(({ row }) => row.number);
    setFolded((before) => new Set([...before].filter((number) => !above.includes(number))));
  }, [opened?.id]);

  function fold(number: number | undefined, isFolded: boolean): void {
    if (number === undefined) return;
    setFolded(new Set(isFolded ? [...folded, number] : [...folded].filter((each) => each !== number)));
  }
  const open = (line: Line | undefined): void =>
    line && go(withAgent(route, line.row.id), route.agent ? "replace" : undefined);
  function openFailure(step: 1 | -1): void {
    const hasFailed = ({ row }: Line): boolean => isFailure(row.word);
    // A filter that lets no failure through gives way.
    const isHidden = !all.some((line) => line.matches && hasFailed(line));
    const list = isHidden ? arrange({ run, rows }, { sort: route.sort }) : all;
    const inOrder = step > 0 ? list : list.toReversed();
    const line = inOrder.slice(placeIn(inOrder) + 1).find(hasFailed) ?? inOrder.find(hasFailed);
    const from = isHidden ? { ...route, show: undefined, filter: undefined } : route;
    if (line) go(withAgent(from, line.row.id), route.agent ? "replace" : undefined);
  }
  useKeys({
    j: () => open(lines[at + 1]),
    k: () => open(lines[at - 1]),
    n: () => openFailure(1),
    p: () => openFailure(-1),
    h: () => fold(lines[at]?.row.number, true),
    l: () => fold(lines[at]?.row.number, false),
  });
  return (
    <>
      <Filters />
      <AgentTable lines={lines} selected={at} folded={folded} onFold={fold} />
    </>
  );
}
