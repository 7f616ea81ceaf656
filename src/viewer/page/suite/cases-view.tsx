import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { AttemptOutcome } from "../../protocol.js";
import { FilterBox } from "../filter-box.js";
import { count, isFailure, sum } from "../format.js";
import { useKeys } from "../hooks.js";
import { Pages, Sign } from "../parts.js";
import { go, hrefOf, type Route, withAgent } from "../route.js";
import { useRun, useSuite } from "../run-context.js";
import { agentNamed } from "../run-model.js";
import { CaseGrid } from "./case-grid.js";
import { across, agentsByPlace, along, caseLines, casesPerSheet, lineOf, outcomeOf } from "./grid-model.js";
import { Provisos } from "./provisos.js";

const OUTCOMES: AttemptOutcome[] = ["passed", "failed", "errored", "steered", "unscored", "pending"];

function Filters(): VNode {
  const { route } = useRun();
  const { variants } = useSuite();
  const totalOf = (outcome: AttemptOutcome): number => sum(variants.map((variant) => variant[outcome]));
  const outcomes = OUTCOMES.filter((outcome) => totalOf(outcome) > 0 || route.outcome === outcome);
  const narrow = (to: Route): void => go({ ...route, ...to, sheet: undefined }, "replace");
  return (
    <div class="filters">
      <FilterBox
        label="Filter cases"
        placeholder="Filter by case id"
        value={route.case}
        onChange={(text) => narrow({ case: text })}
      />
      {outcomes.map((outcome) => (
        <button
          key={outcome}
          type="button"
          class="chip"
          aria-pressed={route.outcome === outcome}
          onClick={() => narrow({ outcome: route.outcome === outcome ? undefined : outcome })}
        >
          <Sign word={outcome} />
          {count(totalOf(outcome))} {outcome}
        </button>
      ))}
    </div>
  );
}

export function CasesView(): VNode {
  const { rows, route } = useRun();
  const { places, variants } = useSuite();
  const names = variants.map(({ variant }) => variant);
  const all = useMemo(() => caseLines(places, names), [places]);
  const agents = useMemo(() => agentsByPlace(rows), [rows]);
  const matches = (place: number): boolean => !route.outcome || outcomeOf(agents[place]) === route.outcome;
  const lines = useMemo(() => {
    const text = route.case?.trim().toLowerCase() ?? "";
    return all.filter(({ id, cells }) => id.toLowerCase().includes(text) && cells.some((cell) => cell.some(matches)));
  }, [all, agents, route.case, route.outcome]);

  const selected = agentNamed(rows, route.agent)?.verdict?.place;
  const size = casesPerSheet(places.length, all.length);
  const sheetOf = (place: number | undefined): number => Math.floor(Math.max(0, lineOf(lines, place)) / size) + 1;
  const sheet = Math.max(1, Math.min(route.sheet ?? sheetOf(selected), Math.ceil(lines.length / size)));
  const routeTo = (agent: string, on: number): Route => ({
    ...withAgent(route, agent),
    sheet: on > 1 ? on : undefined,
  });

  function open(place: number | undefined): void {
    const agent = agents[place ?? -1];
    if (agent) go(routeTo(agent.id, sheetOf(place)), route.agent ? "replace" : undefined);
  }
  // With no attempt open, a key starts from the sheet in sight.
  const ahead = selected === undefined ? lines.slice((sheet - 1) * size) : lines;
  const hasFailed = (place: number): boolean => matches(place) && isFailure(outcomeOf(agents[place]));
  useKeys({
    j: () => open(across(ahead, selected, 1, matches)),
    k: () => open(across(ahead, selected, -1, matches)),
    l: () => open(along(ahead, selected, 1, matches)),
    h: () => open(along(lines, selected, -1, matches)),
    n: () => open(along(ahead, selected, 1, hasFailed) ?? along(lines, selected, 1, hasFailed)),
    p: () => open(along(lines, selected, -1, hasFailed)),
  });
  return (
    <>
      <Provisos />
      <Filters />
      <CaseGrid
        lines={lines.slice((sheet - 1) * size, sheet * size)}
        sheet={sheet}
        agents={agents}
        selected={selected}
        matches={matches}
        hrefTo={(agent) => hrefOf(routeTo(agent, sheet))}
      />
      <Pages
        what="Cases"
        page={sheet}
        size={size}
        total={lines.length}
        hrefTo={(to) => hrefOf({ ...route, sheet: to })}
      />
    </>
  );
}
