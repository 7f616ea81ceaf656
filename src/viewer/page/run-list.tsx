import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatUsd } from "../../base/text.js";
import { kindOf } from "../../transcript/kinds.js";
import type { RunList as Listed, ListedRun } from "../protocol.js";
import { count, dateTime } from "./format.js";
import { useKeys, usePolling, useTitle } from "./hooks.js";
import { Failure, Status, Warnings } from "./parts.js";
import { hrefOf } from "./route.js";
import type { DataSource } from "./source.js";
import { TopBar } from "./top-bar.js";

const POLL_MS = 3000;
const RUNS_AT_ONCE = 100;

function RunLink({ run }: { run: ListedRun }): VNode {
  // A suite's count takes in its graders, so these are not its attempts.
  const [one, many] = kindOf(run).hasAttempts ? ["agent", "agents"] : ["child", "children"];
  return (
    <a class="run-link" href={hrefOf({ run: run.session_id })}>
      <Status word={run.status} />
      <span class="what">
        <span class="clipped">{run.prompt}</span>
        <span class="clipped dim">
          <code>{run.session_id}</code> · {run.kind} · {run.cwd}
        </span>
      </span>
      <span class="figure">
        {count(run.children)} {run.children === 1 ? one : many}
      </span>
      <span class="figure">{formatUsd(run.total_cost_usd)}</span>
      <span class="figure dim">{dateTime(new Date(run.started_at))}</span>
    </a>
  );
}

function moveFocus(step: number): void {
  const links = [...document.querySelectorAll<HTMLElement>(".run-link")];
  links[Math.max(0, links.indexOf(document.activeElement as HTMLElement) + step)]?.focus();
}

export function RunList({ source }: { source: DataSource }): VNode {
  const [listed, setListed] = useState<Listed>();
  const [filter, setFilter] = useState("");
  const [most, setMost] = useState(RUNS_AT_ONCE);
  const error = usePolling(async () => {
    setListed(await source.runs());
    return POLL_MS;
  }, []);
  const focusFilter = (): void => document.getElementById("filter")?.focus();
  useKeys({ f: focusFilter, "/": focusFilter, j: () => moveFocus(1), k: () => moveFocus(-1) });
  useTitle("Runs");
  const runs = listed?.runs.filter(({ session_id, kind, prompt, cwd, status }) =>
    [session_id, kind, prompt, cwd, status].join(" ").toLowerCase().includes(filter.toLowerCase()),
  );
  return (
    <>
      <TopBar />
      <Failure error={error} />
      <Warnings warnings={listed?.warnings.slice(0, 3)} />
      <main class="scrolls">
        <div class="run-list">
          <div class="heading">
            <h1>Runs</h1>
            <input
              id="filter"
              type="search"
              aria-label="Filter runs"
              placeholder="Filter runs"
              onInput={(event) => setFilter(event.currentTarget.value)}
            />
          </div>
          {runs?.slice(0, most).map((run) => (
            <RunLink key={run.session_id} run={run} />
          ))}
          {runs?.length === 0 && <p class="empty">{filter ? "No run matches." : "No runs yet. Try: brood demo"}</p>}
          {runs && runs.length > most && (
            <button type="button" class="link" onClick={() => setMost(most + RUNS_AT_ONCE)}>
              Show more of the {count(runs.length)} runs
            </button>
          )}
        </div>
      </main>
    </>
  );
}
