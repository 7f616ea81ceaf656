import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { AgentRow, ShownMessage } from "../../protocol.js";
import { isAtWork } from "../format.js";
import { useAction, useKeys } from "../hooks.js";
import { Failure } from "../parts.js";
import { useRun } from "../run-context.js";
import { forget, recall, remember } from "../stored.js";

const LOOKS = { waiting: "busy", read: "good", "never read": "bad" } as const;

/** Its id lasts as long as its text, so that the run knows a message which is sent a second time. */
interface Draft {
  id: string;
  text: string;
}

function useDraft(key: string): [Draft, (text: string) => void] {
  const [draft, setDraft] = useState(() => JSON.parse(recall(key) ?? '{"id":"","text":""}') as Draft);
  function write(text: string): void {
    const next = { id: crypto.getRandomValues(new Uint32Array(3)).join("_"), text };
    if (text === "") forget(key);
    else remember(key, JSON.stringify(next));
    setDraft(next);
  }
  return [draft, write];
}

/** The messages that are not in the transcript, as they have not been read, and the latest in any case. */
export function Messages({ messages }: { messages: ShownMessage[] }): VNode | null {
  const { canSteer } = useRun();
  const shown = messages.filter((message) => message.state !== "read" || (canSteer && message === messages.at(-1)));
  if (shown.length === 0) return null;
  return (
    <ul class="messages" aria-label="Sent to it" aria-live="polite">
      {shown.map(({ key, text, state }) => (
        <li key={key}>
          <span class={`tag ${LOOKS[state]}`}>{state}</span>
          <pre>{text}</pre>
        </li>
      ))}
    </ul>
  );
}

export function MessageBox(props: { agent: AgentRow; messages: ShownMessage[]; onSent: () => void }): VNode {
  const { agent, messages, onSent } = props;
  const { run, control } = useRun();
  const [{ id, text }, write] = useDraft(`draft-${run.id}-${agent.id}`);
  const { busy, error, act } = useAction();
  // The run may have taken a message although its reply was lost.
  const hasArrived = text !== "" && messages.some(({ key }) => key.endsWith(id));
  useLayoutEffect(() => (hasArrived ? write("") : undefined), [hasArrived]);
  useKeys({ m: () => document.getElementById("message")?.focus() });
  const canSend = !busy && text.trim() !== "";
  function send(event: Event): void {
    event.preventDefault();
    if (!canSend) return;
    act(async () => {
      await control({ type: "send", agent: agent.id, text, id });
      write("");
      onSent();
    });
  }
  return (
    <form class="message-box" onSubmit={send}>
      <Failure error={text ? error : undefined} />
      <textarea
        id="message"
        rows={1}
        aria-label="Message"
        placeholder={
          isAtWork(agent)
            ? "Send it a message, to read before its next turn"
            : "Correct it, and it works on with its context"
        }
        value={text}
        readOnly={busy}
        onInput={(event) => write(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
      />
      <button type="submit" class="primary" disabled={!canSend}>
        Send
      </button>
    </form>
  );
}
