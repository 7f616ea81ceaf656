import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Phase } from "../../runs/phases.js";
import type { StatusWord } from "../protocol.js";
import { AgentTable } from "./agent-table.js";
import { agentOf, arrange, groupOf, type Line, linesAbove, unfoldedPart, urgencyOf } from "./arrange.js";
import { FilterBox } from "./filter-box.js";
import { count, isFailure } from "./format.js";
import { useKeys } from "./hooks.js";
import { Sign } from "./parts.js";
import { go, withAgent } from "./route.js";
import { useRun } from "./run-context.js";
import { agentNamed } from "./run-model.js";
import { TimeShares } from "./timeline.js";

const LONG_PHASE = 12;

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
        placeholder="Name, status or reason"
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

/** A long phase in which all went well starts folded, so that the phases after it are in sight. */
function startsFolded({ node, children }: Line): boolean {
  return node instanceof Phase && children > LONG_PHASE && node.team.every(({ status }) => status === "completed");
}

export function AgentsView(): VNode {
  const { run, rows, route } = useRun();
  /** By the line's key. */
  const [folds, setFolds] = useState<Record<string, boolean>>({});
  const isFolded = (line: Line): boolean => folds[line.key] ?? (!route.show && !route.filter && startsFolded(line));
  const all = useMemo(() => arrange({ run, rows }, route), [run, rows, route.sort, route.show, route.filter]);
  const lines = useMemo(() => unfoldedPart(all, isFolded), [all, folds]);
  const opened = agentNamed(rows, route.agent);
  const placeIn = (list: Line[]): number => list.findIndex(({ node }) => node === opened);
  const at = placeIn(lines);
  const fold = (changed: (Line | undefined)[], to: boolean): void =>
    setFolds((before) => ({
      ...before,
      ...Object.fromEntries(changed.flatMap((line) => (line ? [[line.key, to]] : []))),
    }));
  // A fold hides neither what a new filter finds nor the agent that was just opened.
  useLayoutEffect(() => setFolds({}), [route.show, route.filter]);
  useLayoutEffect(() => fold(linesAbove(all, placeIn(all)), false), [opened?.id]);

  function open(line: Line | undefined, from = route): void {
    const agent = agentOf(line);
    if (agent) go(withAgent(from, agent.id), route.agent ? "replace" : undefined);
  }
  function openFailure(step: 1 | -1): void {
    const hasFailed = (line: Line): boolean => isFailure(agentOf(line)?.word ?? "completed");
    // A filter that lets no failure through gives way.
    const isHidden = !all.some((line) => line.matches && hasFailed(line));
    const list = isHidden ? arrange({ run, rows }, { sort: route.sort }) : all;
    const inOrder = step > 0 ? list : list.toReversed();
    // The root, whose reason is above the table, comes last.
    const next = inOrder.slice(Math.max(placeIn(inOrder), step > 0 ? 0 : -1) + 1).find(hasFailed);
    open(next ?? inOrder.find(hasFailed), isHidden ? { ...route, show: undefined, filter: undefined } : route);
  }
  useKeys({
    j: () => open(lines.slice(at + 1).find(agentOf)),
    k: () => open(lines.slice(0, Math.max(0, at)).findLast(agentOf)),
    n: () => openFailure(1),
    p: () => openFailure(-1),
    h: () => fold([lines[at]], true),
    l: () => fold([lines[at]], false),
  });
  return (
    <>
      <Filters />
      <AgentTable lines={lines} selected={at} isFolded={isFolded} onFold={(line, to) => fold([line], to)} />
    </>
  );
}
