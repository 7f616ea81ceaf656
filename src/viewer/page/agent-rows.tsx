import type { HTMLAttributes, VNode } from "preact";
import { formatDuration, formatTokens, formatUsd, plural } from "../../base/text.js";
import { agentLabel, countByStatus, moodOf } from "../../runs/names.js";
import type { Phase } from "../../runs/phases.js";
import { totalUsd } from "../../transcript/usage.js";
import type { AgentRow } from "../protocol.js";
import { agentOf, type Line } from "./arrange.js";
import { sum } from "./format.js";
import { Status, UndoneTag } from "./parts.js";
import { go, hrefOf, withAgent } from "./route.js";
import { useRun } from "./run-context.js";
import { contextOf, isSuperseded, timeOf } from "./run-model.js";
import { Bar, type Range, Span } from "./timeline.js";

const INDENT_PX = 14;
export const FIGURES = { turns: "Turns", time: "Time", tokens: "Tokens", context: "Context", cost: "Cost" };

/** The run's own reason is above the table already. */
export function reasonOf(line: Line): string | null {
  const row = agentOf(line);
  return !row || row.parent === null ? null : (row.verdict?.reason ?? row.reason);
}

export interface RowProps {
  line: Line;
  /** What places the row in the table. */
  place: HTMLAttributes<HTMLDivElement>;
  range: Range;
  isFolded: boolean;
  onFold: (isFolded: boolean) => void;
}

function Figures({ figures }: { figures: Partial<Record<keyof typeof FIGURES, string | number>> }): VNode {
  return (
    <>
      {(Object.keys(FIGURES) as (keyof typeof FIGURES)[]).map((name) => (
        <div key={name} role="gridcell" class={`figure ${name}`}>
          {figures[name]}
        </div>
      ))}
    </>
  );
}

function Twist({ line, isFolded, onFold, label }: RowProps & { label: string }): VNode {
  if (line.children === 0) return <span class="twist" />;
  return (
    <button
      type="button"
      class="twist"
      aria-label={label}
      aria-expanded={!isFolded}
      onClick={() => onFold(!isFolded)}
    />
  );
}

function costText(usd: number | null): string {
  return usd === null ? "unknown" : formatUsd(usd);
}

export function PhaseRow(props: RowProps & { phase: Phase<AgentRow> }): VNode {
  const { phase, line, place, range, isFolded, onFold } = props;
  const { title, members, team } = phase;
  const figures = {
    turns: sum(team.map(({ turns }) => turns)),
    tokens: formatTokens(sum(team.map(({ tokens }) => tokens))),
    cost: costText(totalUsd(team.map(({ costUsd }) => costUsd))),
  };
  return (
    <div
      {...place}
      role="row"
      class="row phase"
      onClick={(event) => (event.target as Element).closest("button") ?? onFold(!isFolded)}
    >
      <div role="gridcell" class="name" style={{ paddingLeft: `${line.depth * INDENT_PX}px` }}>
        <Twist {...props} label={`Agents of phase ${title}`} />
        <b class="clipped" title={title}>
          {title}
        </b>
        <span class="clipped dim" title={countByStatus(members)}>
          {countByStatus(members)}
        </span>
        {isFolded && line.failuresBelow > 0 && <span class="tag bad">{line.failuresBelow} failed</span>}
      </div>
      <div role="gridcell" class="state">
        <Status word={phase.status} />
      </div>
      <Figures figures={figures} />
      <div role="gridcell" class="timeline">
        <Span rows={team} range={range} />
      </div>
    </div>
  );
}

export function Row(props: RowProps & { row: AgentRow }): VNode {
  const { row, line, place, range, isFolded } = props;
  const { run, route, suite } = useRun();
  const { depth, children, failuresBelow, matches } = line;
  const reason = reasonOf(line);
  const target = withAgent(route, row.id);
  const hasStarted = row.model !== null && (row.status !== "queued" || row.turns > 0);
  const figures = {
    turns: row.turns,
    time: formatDuration(timeOf(row, run.elapsedMs)),
    tokens: formatTokens(row.tokens),
    context: formatTokens(contextOf(row)),
    cost: row.reusedFrom ? "reused" : costText(row.costUsd),
  };
  return (
    <div
      {...place}
      role="row"
      class={`row is-${moodOf(row.word)}${matches ? "" : " unmatched"}`}
      onClick={(event) => (event.target as Element).closest("a, button") ?? go(target)}
    >
      <div role="gridcell" class="name" style={{ paddingLeft: `${depth * INDENT_PX}px` }}>
        <Twist {...props} label={`Children of ${agentLabel(row)}`} />
        <a class="clipped" href={hrefOf(target)} title={row.description}>
          {row.number > 0 && <span class="dim">#{row.number} </span>}
          {row.number > 0 ? row.description : agentLabel(row)}
        </a>
        {row.workflow && <span class="tag">workflow</span>}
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
      <Figures figures={hasStarted ? figures : {}} />
      <div role="gridcell" class="timeline">
        <Bar row={row} range={range} />
      </div>
    </div>
  );
}
