import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { agentLabel } from "../../runs/names.js";
import { type Hit, type HitPage, HITS_PER_PAGE } from "../protocol.js";
import { count } from "./format.js";
import { useKeys, usePolling } from "./hooks.js";
import { Failure, Pages, Sign } from "./parts.js";
import { go, hrefOf, withAgent } from "./route.js";
import { useRun } from "./run-context.js";

const PLACE_NAMES: Record<string, string> = { output: "saved output", small_model: "small model" };

function Hits({ hits }: { hits: Hit[] }): VNode {
  const { rows, route } = useRun();
  const agents = new Map(rows.map((row) => [row.id, row]));
  const here = hrefOf(route);
  return (
    <div class="scrolls">
      {hits.map(({ agentId, attempt, turn, record, where, part, nth, excerpt: [before, match, after] }, index) => {
        const row = agents.get(agentId);
        const href = hrefOf(withAgent(route, agentId, { attempt, record, part, match: nth }));
        const place = [
          row?.attempt !== 1 && `attempt ${attempt}`,
          turn > 0 && `turn ${turn}`,
          PLACE_NAMES[where] ?? where,
        ];
        return (
          <a key={index} class="hit" href={href} aria-current={href === here}>
            <span class="clipped">
              {row && <Sign word={row.word} />}
              <b>{row ? agentLabel(row) : agentId}</b>
              <span class="dim"> · {place.filter(Boolean).join(" · ")}</span>
            </span>
            <code>
              {before}
              <mark>{match}</mark>
              {after}
            </code>
          </a>
        );
      })}
    </div>
  );
}

function tally(total: number): string {
  return total === 0 ? "No transcript of this run holds that." : `${count(total)} ${total === 1 ? "match" : "matches"}`;
}

/** Opens the match after the open one, or before it. */
function openNextHit(step: 1 | -1): void {
  const links = [...document.querySelectorAll<HTMLElement>(".hit")];
  const next = links[links.findIndex((link) => link.ariaCurrent === "true") + step];
  next?.click();
  next?.scrollIntoView({ block: "nearest" });
}

export function SearchView(): VNode {
  const { run, source, route } = useRun();
  const { text = "", hits: page = 1 } = route;
  useKeys({ j: () => openNextHit(1), k: () => openNextHit(-1) });
  const field = useRef<HTMLInputElement>(null);
  const [found, setFound] = useState<HitPage>();
  const [searches, setSearches] = useState(0);
  useLayoutEffect(() => field.current?.focus(), []);
  useLayoutEffect(() => {
    if (field.current) field.current.value = text;
  }, [text]);
  const error = usePolling(
    async (isCurrent) => {
      setFound(undefined);
      const result = text ? await source.search(run.id, text, page) : undefined;
      if (isCurrent()) setFound(result);
      return undefined;
    },
    [text, page, searches],
  );
  function submit(event: Event): void {
    event.preventDefault();
    if (field.current?.value === text) setSearches(searches + 1);
    else go({ ...route, text: field.current?.value, hits: undefined, part: undefined, match: undefined });
  }
  return (
    <>
      <form class="filters" role="search" onSubmit={submit}>
        <input ref={field} id="search" type="search" aria-label="Search transcripts" placeholder="Text to find" />
        <button type="submit">Find</button>
        <span class="dim" role="status">
          {found ? tally(found.total) : text && !error && "Searching…"}
        </span>
      </form>
      <Failure error={error} />
      {found && <Hits hits={found.hits} />}
      <Pages
        what="Matches"
        page={page}
        size={HITS_PER_PAGE}
        total={found?.total ?? 0}
        hrefTo={(hits) => hrefOf({ ...route, hits })}
      />
      {!text && (
        <p class="empty">
          Finds text in every agent's brief, thinking, calls, results, saved outputs and report, in every attempt.
        </p>
      )}
    </>
  );
}
