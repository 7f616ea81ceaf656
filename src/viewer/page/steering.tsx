import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { agentLabel } from "../../runs/names.js";
import type { AgentRow, Limits } from "../protocol.js";
import { useAction } from "./hooks.js";
import { Dialog, Failure } from "./parts.js";
import { useRun } from "./run-context.js";

const LIMIT_TITLES: Record<keyof Limits, string> = {
  concurrency: "Children at once",
  maxAgents: "Children in all",
  maxBudgetUsd: "Budget in dollars",
  maxBudgetTokens: "Budget in tokens",
  childBudgetUsd: "Dollars for each child",
  maxRpm: "Requests a minute",
  maxTpm: "Tokens a minute",
};

function LimitsDialog({ onClose }: { onClose: () => void }): VNode {
  const { run, control } = useRun();
  const [typed, setTyped] = useState<Record<string, string>>({});
  const { busy, error, act } = useAction();
  function apply(event: Event): void {
    event.preventDefault();
    const changes = Object.entries(typed).map(([name, value]) => [name, value === "" ? null : Number(value)]);
    act(() => control({ type: "limits", limits: Object.fromEntries(changes) }).then(onClose));
  }
  return (
    <Dialog title="Limits" onClose={onClose}>
      <form class="limits" onSubmit={apply}>
        {Object.entries(LIMIT_TITLES).map(([name, title]) => {
          const current = run.limits[name as keyof Limits];
          return (
            <label key={name}>
              {title}
              <input
                type="number"
                min="0"
                step="any"
                placeholder="none"
                defaultValue={current}
                onInput={(event) => setTyped({ ...typed, [name]: event.currentTarget.value })}
              />
            </label>
          );
        })}
        <p class="dim">
          Changes take effect at once, and no work is lost. Empty a field to lift its limit; the first three always have
          one.
        </p>
        <Failure error={error} />
        <div class="buttons">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" class="primary" disabled={busy}>
            Apply
          </button>
        </div>
      </form>
    </Dialog>
  );
}

export function LimitsButton(): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        Limits
      </button>
      {isOpen && <LimitsDialog onClose={() => setOpen(false)} />}
    </>
  );
}

/** Stops `agent`, or the whole run, after asking once more. */
export function StopButton(props: { agent?: AgentRow; title: string; consequence: string }): VNode {
  const { agent, title, consequence } = props;
  const { control } = useRun();
  const [isOpen, setOpen] = useState(false);
  const { busy, error, act } = useAction();
  const close = (): void => setOpen(false);
  const stop = (): void => act(() => control({ type: "stop", agent: agent?.id }).then(close));
  return (
    <>
      <button type="button" class="danger" onClick={() => setOpen(true)}>
        {title}
      </button>
      {isOpen && (
        <Dialog title={`Stop ${agent ? agentLabel(agent) : "the run"}?`} onClose={close}>
          <p>{consequence}</p>
          <Failure error={error} />
          <div class="buttons">
            <button type="button" onClick={close}>
              Cancel
            </button>
            <button type="button" class="danger" disabled={busy} onClick={stop}>
              Stop
            </button>
          </div>
        </Dialog>
      )}
    </>
  );
}
