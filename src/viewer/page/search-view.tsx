import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { plural } from "../../base/text.js";
import { type Hit, MAX_HITS } from "../protocol.js";
import { nameOf, toneOfRow, words } from "./format.js";
import { usePolling } from "./hooks.js";
import { Failure, Sign } from "./parts.js";
import { go, hrefOf, withAgent } from "./route.js";
import { useRun } from "./run-context.js";

function Hits({ hits }: { hits: Hit[] }): VNode {
  const { rows, route } = useRun();
  const agents = new Map(rows.map((row) => [row.id, row]));
  return (
    <div class="scrolls">
      {hits.map(({ agentId, turn, record, where, excerpt: [before, match, after] }, index) => {
        const row = agents.get(agentId);
        const isOpen = route.agent === agentId && route.record === record;
        return (
          <a key={index} class="hit" href={hrefOf(withAgent(route, agentId, { record }))} aria-current={isOpen}>
            <span class="clipped">
              {row && <Sign tone={toneOfRow(row)} />}
              <b>{row ? nameOf(row) : agentId}</b>
              <span class="dim">
                {turn > 0 && ` · turn ${turn}`} · {words(where)}
              </span>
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

function tally(hits: Hit[]): string {
  if (hits.length === 0) return "No transcript of this run holds that.";
  const agents = plural(new Set(hits.map(({ agentId }) => agentId)).size, "agent");
  return `${hits.length >= MAX_HITS ? "The first " : ""}${plural(hits.length, "match", "matches")} in ${agents}`;
}

export function SearchView(): VNode {
  const { run, source, route } = useRun();
  const { text = "" } = route;
  const field = useRef<HTMLInputElement>(null);
  const [hits, setHits] = useState<Hit[]>();
  const [searches, setSearches] = useState(0);
  useLayoutEffect(() => field.current?.focus(), []);
  useLayoutEffect(() => {
    if (field.current) field.current.value = text;
  }, [text]);
  const error = usePolling(
    async (isCurrent) => {
      setHits(undefined);
      const found = text ? await source.search(run.id, text) : undefined;
      if (isCurrent()) setHits(found);
      return undefined;
    },
    [text, searches],
  );
  function submit(event: Event): void {
    event.preventDefault();
    if (field.current?.value === text) setSearches(searches + 1);
    else go({ ...route, text: field.current?.value });
  }
  return (
    <>
      <form class="filters" role="search" onSubmit={submit}>
        <input ref={field} id="search" type="search" aria-label="Search transcripts" placeholder="Text to find" />
        <button type="submit">Find</button>
        <span class="dim" role="status">
          {hits ? tally(hits) : text && !error && "Searching…"}
        </span>
      </form>
      <Failure error={error} />
      {hits && <Hits hits={hits} />}
      {!text && <p class="empty">Finds text in every agent's brief, thinking, calls, results and report.</p>}
    </>
  );
}
