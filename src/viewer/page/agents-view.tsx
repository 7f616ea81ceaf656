import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { AgentTable } from "./agent-table.js";
import { FilterBox } from "./filter-box.js";
import { count, type Tone, toneOfRow } from "./format.js";
import { useKeys } from "./hooks.js";
import { Sign } from "./parts.js";
import { go, withAgent } from "./route.js";
import { useRun } from "./run-context.js";
import { arrange, GROUPS, type Line } from "./run-model.js";
import { TimeShares } from "./timeline.js";

function Filters(): VNode {
  const { rows, route, suite } = useRun();
  const counts = new Map<Tone, number>();
  for (const tone of rows.slice(1).map(toneOfRow)) counts.set(tone, (counts.get(tone) ?? 0) + 1);
  const groups = (Object.entries(GROUPS) as [Tone, string][]).filter(
    ([tone, name]) => counts.has(tone) || route.show === name,
  );
  return (
    <div class="filters">
      <FilterBox
        label="Filter agents"
        placeholder="Filter by name or reason"
        value={route.filter}
        onChange={(text) => go({ ...route, filter: text }, "replace")}
      />
      {groups.map(([tone, name]) => (
        <button
          key={name}
          type="button"
          class="chip"
          aria-pressed={route.show === name}
          onClick={() => go({ ...route, show: route.show === name ? undefined : name }, "replace")}
        >
          <Sign tone={tone} />
          {count(counts.get(tone) ?? 0)} {suite && tone === "bad" ? "failed or errored" : name}
        </button>
      ))}
      <TimeShares />
    </div>
  );
}

export function AgentsView(): VNode {
  const { run, rows, route } = useRun();
  const [folded, setFolded] = useState<ReadonlySet<number>>(new Set());
  const lines = useMemo(
    () => arrange({ run, rows }, route, folded),
    [run, rows, route.sort, route.show, route.filter, folded],
  );
  const at = lines.findIndex(({ row }) => row.id === route.agent || String(row.number) === route.agent);

  function fold(number: number | undefined, isFolded: boolean): void {
    if (number === undefined) return;
    setFolded(new Set(isFolded ? [...folded, number] : [...folded].filter((each) => each !== number)));
  }
  const open = (line: Line | undefined): void =>
    line && go(withAgent(route, line.row.id), route.agent ? "replace" : undefined);
  const hasFailed = ({ row }: Line): boolean => toneOfRow(row) === "bad";
  useKeys({
    j: () => open(lines[at + 1]),
    k: () => open(lines[at - 1]),
    n: () => open(lines.slice(at + 1).find(hasFailed) ?? lines.find(hasFailed)),
    p: () => open(lines.slice(0, Math.max(0, at)).findLast(hasFailed) ?? lines.findLast(hasFailed)),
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
