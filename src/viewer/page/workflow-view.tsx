import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { formatClock, formatValue, oneLine, plural } from "../../base/text.js";
import { countByStatus } from "../../runs/names.js";
import { groupByPhase } from "../../runs/phases.js";
import type { AgentRow, OpenedWorkflow } from "../protocol.js";
import { count, shortPath } from "./format.js";
import { usePolling } from "./hooks.js";
import { Failure, Sign } from "./parts.js";
import { hrefOf } from "./route.js";
import { useRun } from "./run-context.js";
import { Fold, Plain } from "./transcript/fold.js";
import { useAgentDetail, WorkflowValue } from "./transcript/outcome.js";

const LAST_LOG_LINES = 200;
const PHASES_SHOWN = 50;

/** Asks only for the lines that the log has gained. */
function useWorkflow({ id, workflow: version }: AgentRow): { workflow?: OpenedWorkflow; error?: string } {
  const { run, source } = useRun();
  const held = useRef<OpenedWorkflow>(undefined);
  const [workflow, setWorkflow] = useState<OpenedWorkflow>();
  const error = usePolling(
    async (isCurrent) => {
      const before = held.current?.pass === version?.pass ? (held.current?.log ?? []) : [];
      const found = await source.workflow(run.id, id, before.length);
      // A pass that has begun since changes the row too, and is asked for then.
      if (isCurrent() && found.pass === version?.pass)
        setWorkflow((held.current = { ...found, log: before.concat(found.log) }));
      return undefined;
    },
    [version?.pass, version?.lines],
  );
  return { workflow, error };
}

/** Those that the script announces, in its order, and then any other that has agents. */
function PhaseList({ row, announced }: { row: AgentRow; announced: OpenedWorkflow["phases"] }): VNode | null {
  const { rows, route } = useRun();
  const begun = groupByPhase(rows, ({ parent }) => rows[parent ?? -1]).all.filter(({ workflow }) => workflow === row);
  const titles = [...new Set([...announced, ...begun].map(({ title }) => title))];
  if (titles.length === 0) return null;
  return (
    <ol class="phase-list" aria-label="Phases">
      {titles.slice(0, PHASES_SHOWN).map((title) => {
        const phase = begun.find((each) => each.title === title);
        return (
          <li key={title}>
            <Sign word={phase?.status ?? "queued"} />
            <a href={phase && hrefOf({ ...route, view: undefined, show: undefined, filter: title })}>{title}</a>
            <span>{phase ? countByStatus(phase.members) : "no agents"}</span>
            <span class="clipped dim">{announced.find((each) => each.title === title)?.detail}</span>
          </li>
        );
      })}
      {titles.length > PHASES_SHOWN && <li class="dim">and {count(titles.length - PHASES_SHOWN)} more</li>}
    </ol>
  );
}

function Log({ log }: Pick<OpenedWorkflow, "log">): VNode {
  const [most, setMost] = useState(LAST_LOG_LINES);
  const first = Math.max(0, log.length - most);
  return (
    <>
      {first > 0 && (
        <button type="button" class="link" onClick={() => setMost(most * 5)}>
          Show earlier lines, of which there are {count(first)}
        </button>
      )}
      <ol class="log">
        {log.slice(first).map(({ at, kind, text }, index) => (
          <li key={first + index} class={`is-${kind}`}>
            <time class="dim">{formatClock(at)}</time>
            <pre>{kind === "phase" ? `Phase: ${text}` : text}</pre>
          </li>
        ))}
      </ol>
    </>
  );
}

/** With line numbers, which its errors name. The line that `error` names is marked. */
function Script({ script, error }: { script: NonNullable<OpenedWorkflow["script"]>; error: string | null }): VNode {
  const blamed = Number.parseInt(error?.split(`${script.file}:`)[1] ?? "", 10);
  return (
    <pre class="script">
      {script.source
        .trimEnd()
        .split("\n")
        .map((line, index) => (
          <span key={index} class={index + 1 === blamed ? "blamed" : undefined}>
            {`${line}\n`}
          </span>
        ))}
    </pre>
  );
}

/** A workflow's phases, log, arguments and script. */
export function Workflow({ row }: { row: AgentRow }): VNode {
  const { cwd } = useRun().run;
  const { workflow, error } = useWorkflow(row);
  if (!workflow) return <Failure error={error} />;
  const { name, description, phases, script, args, log, pass } = workflow;
  return (
    <section class="outcome" aria-label="Workflow">
      <Failure error={error} />
      <p>
        <b>{name}:</b> {description} {pass > 1 && <span class="tag">pass {pass}</span>}
      </p>
      <PhaseList row={row} announced={phases} />
      {log.length > 0 && (
        <Fold title="Log" facts={plural(log.length, "line")} open>
          <Log log={log} />
        </Fold>
      )}
      {args !== undefined && (
        <Fold title="Args" about={oneLine(formatValue(args), 200)}>
          <Plain text={formatValue(args)} />
        </Fold>
      )}
      <Fold
        title="Script"
        about={script ? shortPath(script.file, cwd) : "a function given in code"}
        open={script !== null}
      >
        {script ? <Script script={script} error={row.reason} /> : <span class="dim">A function is not stored.</span>}
      </Fold>
    </section>
  );
}

/** The view of a run that is a workflow. */
export function WorkflowView(): VNode {
  const root = useRun().rows[0] as AgentRow;
  const { detail, error } = useAgentDetail(root);
  return (
    <div class="scrolls">
      <Failure error={error} />
      <section class="outcome" aria-label="Value">
        {detail?.outcome?.status === root.status && <WorkflowValue outcome={detail.outcome} />}
      </section>
      {root.workflow && <Workflow row={root} />}
    </div>
  );
}
