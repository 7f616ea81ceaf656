import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { oneLine } from "../../base/text.js";
import type { ControlRequest } from "../protocol.js";
import { AgentsView } from "./agents-view.js";
import { Charts } from "./charts/charts.js";
import { useKeys, usePolling, useTitle } from "./hooks.js";
import { Failure, Notice } from "./parts.js";
import { Questions } from "./questions.js";
import { go, hrefOf, type Route, withAgent } from "./route.js";
import { RunContext, useRun } from "./run-context.js";
import { RunHeader } from "./run-header.js";
import { agentNamed, type RunModel, updated } from "./run-model.js";
import { SearchView } from "./search-view.js";
import type { DataSource } from "./source.js";
import { CasesView } from "./suite/cases-view.js";
import { RatesView } from "./suite/rates-view.js";
import { TopBar } from "./top-bar.js";
import { AgentPanel } from "./transcript/agent-panel.js";
import { WorkflowView } from "./workflow-view.js";

const LIVE_POLL_MS = 500;
/** A run that has ended may be resumed. */
const ENDED_POLL_MS = 1500;
const VIEWS = [
  { view: "agents", title: "Agents", View: AgentsView },
  { view: "charts", title: "Charts", View: Charts },
  { view: "search", title: "Search", View: SearchView },
] as const;
const SUITE_VIEWS = [
  { view: "cases", title: "Cases", View: CasesView },
  { view: "rates", title: "Pass rates", View: RatesView },
  ...VIEWS,
] as const;
const WORKFLOW_VIEWS = [
  VIEWS[0],
  { view: "workflow", title: "Workflow", View: WorkflowView },
  ...VIEWS.slice(1),
] as const;

function Workspace(): VNode {
  const { rows, route, suite } = useRun();
  const views = suite ? SUITE_VIEWS : rows[0]?.workflow ? WORKFLOW_VIEWS : VIEWS;
  const { View } = views.find(({ view }) => view === route.view) ?? views[0];
  const agent = agentNamed(rows, route.agent);
  const routeTo = (view: string): Route => ({ ...route, view: view === views[0].view ? undefined : view });
  const show = (view: string) => (): void => go(routeTo(view));
  useKeys({
    ...Object.fromEntries(views.map(({ view }, index) => [index + 1, show(view)])),
    "/": () => (route.view === "search" ? document.getElementById("search")?.focus() : show("search")()),
    Escape: () => route.agent && go(withAgent(route, undefined)),
  });
  return (
    <main class={agent ? "workspace split" : "workspace"}>
      <section class="overview" aria-label="The run">
        <nav class="tabs" aria-label="Views">
          {views.map((each) => (
            <a key={each.title} href={hrefOf(routeTo(each.view))} aria-current={each.View === View && "page"}>
              {each.title}
            </a>
          ))}
        </nav>
        {route.agent && !agent && <Notice tone="warn">This run has no agent “{route.agent}”.</Notice>}
        <View />
      </section>
      {agent && <AgentPanel key={agent.id} row={agent} />}
    </main>
  );
}

export function RunPage({ id, source, route }: { id: string; source: DataSource; route: Route }): VNode {
  const [model, setModel] = useState<RunModel>();
  const [requestsMade, setRequestsMade] = useState(0);
  const cursor = useRef("");
  const isExport = source.exportedRun !== undefined;
  const error = usePolling(
    async (isCurrent) => {
      const update = await source.run(id, cursor.current);
      if (!isCurrent()) return undefined;
      if (update.run.live || update.cursor !== cursor.current) setModel((before) => updated(before, update));
      cursor.current = update.cursor;
      return isExport ? undefined : update.run.live ? LIVE_POLL_MS : ENDED_POLL_MS;
    },
    [requestsMade],
  );
  const waiting = model?.run.questionCount ? `(${model.run.questionCount}) ` : "";
  useTitle(model ? waiting + oneLine(model.run.prompt, 60) : id);

  async function control(request: ControlRequest): Promise<void> {
    await source.control(id, request);
    setRequestsMade((made) => made + 1);
  }

  if (!model) {
    return (
      <>
        <TopBar />
        {error ? <Failure error={error} /> : <p class="empty">Reading the run…</p>}
      </>
    );
  }
  return (
    <RunContext.Provider value={{ ...model, source, route, control, canSteer: model.run.live && !isExport }}>
      <RunHeader />
      <Failure error={error} />
      <Questions />
      <Workspace />
    </RunContext.Provider>
  );
}
