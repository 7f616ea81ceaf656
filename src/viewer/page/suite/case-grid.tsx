import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { moodOf } from "../../../runs/names.js";
import type { VariantSummary } from "../../protocol.js";
import { count } from "../format.js";
import { signOf } from "../parts.js";
import { useRun, useSuite } from "../run-context.js";
import { rateWords } from "./figures.js";
import { type Agents, type CaseLine, outcomeOf } from "./grid-model.js";

const REPEATS_SHOWN = 100;

interface Marking {
  agents: Agents;
  selected: number | undefined;
  matches: (place: number) => boolean;
  hrefTo: (agent: string) => string;
}

function VariantHead({ variant }: { variant: VariantSummary }): VNode {
  const { rate, passed, interval, possible } = rateWords(variant);
  return (
    <th scope="col">
      <b class="clipped" title={variant.variant}>
        {variant.variant}
      </b>
      {variant.scored === 0 ? (
        <span class="dim">nothing scored</span>
      ) : (
        <>
          <span>
            <b class="rate">{rate}</b> <span class="dim">{passed}</span>
          </span>
          <span class="interval dim">
            <abbr title="95% interval">95% CI</abbr> <span>{interval}</span>
          </span>
          {possible && <span class="dim">Still possible: {possible}</span>}
        </>
      )}
    </th>
  );
}

function Mark({ place, agents, selected, matches, hrefTo }: Marking & { place: number }): VNode {
  const { id, variant, repeat } = useSuite().places[place] ?? {};
  const agent = agents[place];
  const outcome = outcomeOf(agent);
  const isAtWork = outcome === "pending" && agent && moodOf(agent.status) === "busy";
  const word = isAtWork ? "running" : outcome;
  const name = `${id}, ${variant}, repeat ${repeat}: ${word}`;
  return (
    <a
      class={`mark ${moodOf(word)}${matches(place) ? "" : " unmatched"}`}
      href={agent && hrefTo(agent.id)}
      aria-label={name}
      aria-current={place === selected}
      title={[name, agent?.verdict?.reason].filter(Boolean).join("\n")}
    >
      {signOf(word)}
    </a>
  );
}

function Cell({ places, ...marking }: Marking & { places: number[] }): VNode {
  const { agents, selected, matches } = marking;
  const [isWhole, setWhole] = useState(false);
  const isCut = !isWhole && places.length > REPEATS_SHOWN;
  const shown = isCut ? places.filter(matches).filter((place, at) => at < REPEATS_SHOWN || place === selected) : places;
  const reason = places.map((place) => matches(place) && agents[place]?.verdict?.reason).find(Boolean);
  return (
    <td>
      <div class="marks">
        {shown.map((place) => (
          <Mark key={place} place={place} {...marking} />
        ))}
        {isCut && (
          <button type="button" class="link" onClick={() => setWhole(true)}>
            Show all {count(places.length)}
          </button>
        )}
        {reason && (
          <span class="why clipped dim" title={reason}>
            {reason}
          </span>
        )}
      </div>
    </td>
  );
}

/** One sheet of cases, by variants. */
export function CaseGrid({ lines, sheet, ...marking }: Marking & { lines: CaseLine[]; sheet: number }): VNode {
  const { variants, places } = useSuite();
  const { route } = useRun();
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => scroller.current?.scrollTo({ top: 0 }), [sheet, route.case, route.outcome]);
  useLayoutEffect(() => {
    const mark = scroller.current?.querySelector<HTMLElement>('[aria-current="true"]');
    mark?.scrollIntoView({ block: "nearest", inline: "nearest" });
    // Tab and Enter then go on from the open attempt, however it was reached.
    if (!document.activeElement?.matches("input, textarea")) mark?.focus({ preventScroll: true });
  }, [marking.selected]);
  return (
    <div ref={scroller} class="case-grid scrolls">
      <table aria-label="Cases by variants" style={{ "--variants": variants.length }}>
        <thead>
          <tr>
            <th scope="col" class="dim">
              {/* On a narrow screen, nothing else tells that there are more to the side. */}
              {variants.length > 2 && <span>{variants.length} variants →</span>}
              Case
            </th>
            {variants.map((variant) => (
              <VariantHead key={variant.variant} variant={variant} />
            ))}
          </tr>
        </thead>
        <tbody>
          {lines.map(({ id, cells }) => (
            <tr key={id}>
              <th scope="row" title={id}>
                {id}
              </th>
              {cells.map((cell, column) => (
                <Cell key={column} places={cell} {...marking} />
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {lines.length === 0 && <p class="empty">{places.length > 0 ? "No case matches." : "It lists no cases yet."}</p>}
    </div>
  );
}
