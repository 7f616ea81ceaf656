import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { AgentRow, Limits } from "../protocol.js";
import { isAtWork, nameOf } from "./format.js";
import { useAction, useKeys } from "./hooks.js";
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
    const changes = Object.entries(typed).flatMap(([name, value]) => (value === "" ? [] : [[name, Number(value)]]));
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
                placeholder={String(current ?? "no limit")}
                defaultValue={current}
                onInput={(event) => setTyped({ ...typed, [name]: event.currentTarget.value })}
              />
            </label>
          );
        })}
        <p class="dim">Changes take effect at once, and no work is lost.</p>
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
        <Dialog title={`Stop ${agent ? nameOf(agent) : "the run"}?`} onClose={close}>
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

export function MessageBox({ agent }: { agent: AgentRow }): VNode {
  const { control } = useRun();
  const [text, setText] = useState("");
  const [wasSent, setSent] = useState(false);
  const { busy, error, act } = useAction();
  useKeys({ m: () => document.getElementById("message")?.focus() });
  const canSend = !busy && text.trim() !== "";
  function send(event: Event): void {
    event.preventDefault();
    if (!canSend) return;
    act(async () => {
      await control({ type: "send", agent: agent.id, text });
      setText("");
      setSent(true);
    });
  }
  return (
    <form class="message-box" onSubmit={send}>
      <Failure error={error} />
      <textarea
        id="message"
        rows={1}
        aria-label="Message"
        placeholder={isAtWork(agent) ? "Send it a message" : "Correct it, and it works on with its context"}
        value={text}
        onInput={(event) => {
          setText(event.currentTarget.value);
          setSent(false);
        }}
        onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
      />
      <button type="submit" class="primary" disabled={!canSend}>
        Send
      </button>
      <span class="dim" role="status">
        {wasSent && isAtWork(agent) && "Sent. It reads messages between turns."}
      </span>
    </form>
  );
}
