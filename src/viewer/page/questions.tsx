import { type RefObject, type VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { plural } from "../../base/text.js";
import { kindOf } from "../../transcript/kinds.js";
import type { ShownQuestion } from "../protocol.js";
import { CallRows } from "./call-rows.js";
import { count } from "./format.js";
import { useAction } from "./hooks.js";
import { Failure } from "./parts.js";
import { hrefOf, THE_END, withAgent } from "./route.js";
import { useRun } from "./run-context.js";

/** Longer than a double click, and shorter than it takes to read a call. */
const SETTLE_MS = 800;
const FOLD_LINES = 200;
const ANSWERED = { allow: "Approved", always: "Always allowed", deny: "Denied" } as const;

type Decision = keyof typeof ANSWERED;

/** Whether an element has been where it is for long enough that a click on it was meant for it. */
function useIsSettled(element: RefObject<HTMLElement | null>, lastAnswer: unknown): boolean {
  const [isSettled, setSettled] = useState(false);
  const last = useRef<{ top?: number; answer?: unknown; timer?: ReturnType<typeof setTimeout> }>({});
  useLayoutEffect(() => {
    const top = element.current?.offsetTop;
    if (top === last.current.top && lastAnswer === last.current.answer) return;
    clearTimeout(last.current.timer);
    last.current = { top, answer: lastAnswer, timer: setTimeout(() => setSettled(true), SETTLE_MS) };
    setSettled(false);
  });
  return isSettled;
}

/** `onRead` is called once the end of the rows that matter has been in view. */
function Call({ call: { rows, diff }, onRead }: { call: ShownQuestion["call"]; onRead: () => void }): VNode {
  const [isUnfolded, setUnfolded] = useState(false);
  const end = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && onRead());
    observer.observe(end.current as HTMLDivElement);
    return () => observer.disconnect();
  }, []);
  return (
    <div class="call" tabIndex={0}>
      <pre>
        <CallRows rows={rows} />
      </pre>
      <div ref={end} />
      {diff.length > 0 && (
        <pre class="diff">
          <CallRows rows={isUnfolded ? diff : diff.slice(0, FOLD_LINES)} />
        </pre>
      )}
      {!isUnfolded && diff.length > FOLD_LINES && (
        <button type="button" class="link" onClick={() => setUnfolded(true)}>
          Show all {count(diff.length)} lines
        </button>
      )}
    </div>
  );
}

interface AskedProps {
  question: ShownQuestion;
  lastAnswer: unknown;
  onAnswer(this: void, decision: Decision): void;
}

function Asked({ question, lastAnswer, onAnswer }: AskedProps): VNode {
  const { source, route, control } = useRun();
  const { id, agent, agentId, toolName, call, reason, always } = question;
  const { busy, error, act } = useAction();
  const item = useRef<HTMLLIElement>(null);
  const isSettled = useIsSettled(item, lastAnswer);
  const [isRead, setRead] = useState(false);
  const [isAnswered, setAnswered] = useState(false);
  async function answer(decision: Decision): Promise<void> {
    await control({ type: "answer", id, decision });
    setAnswered(true);
    onAnswer(decision);
  }
  const button = (decision: Decision, title: string, look = ""): VNode => (
    <button
      type="button"
      class={look}
      disabled={busy || isAnswered || !isSettled || (!isRead && decision !== "deny")}
      // The system may count a slower pair of clicks as one gesture.
      onClick={({ detail }) => detail <= 1 && act(() => answer(decision))}
    >
      {title}
    </button>
  );
  return (
    <li ref={item}>
      <div class="asking">
        <div>
          <a href={hrefOf(withAgent(route, agentId, { record: THE_END }))}>{agent}</a> asks to use <b>{toolName}</b>
          {isSettled && !isRead && <span class="warn"> Scroll to its end to approve.</span>}
        </div>
        {!source.exportedRun && (
          <div class="buttons">
            {button("allow", "Approve", "primary")}
            {always.length > 0 && button("always", "Always")}
            {button("deny", "Deny", "danger")}
          </div>
        )}
      </div>
      <Failure error={error} />
      <Call call={call} onRead={() => setRead(true)} />
      <div class="dim">
        {reason}
        {always.length > 0 && ` Always would allow ${always.join(", ")}`}
      </div>
    </li>
  );
}

export function Questions(): VNode | null {
  const { run, source } = useRun();
  const { questions, questionCount } = run;
  const [last, setLast] = useState<{ question: ShownQuestion; decision: Decision }>();
  if (questionCount === 0 && !last) return null;
  return (
    <section class="questions" aria-label="Waiting for approval">
      <header>
        <h2 aria-live="polite">
          {questionCount === 0 ? "No call waits" : plural(questionCount, "call waits", "calls wait")} for approval
        </h2>
        <span role="status" class="clipped">
          {last &&
            `${ANSWERED[last.decision]}: ${last.question.toolName} ${last.question.summary} (${last.question.agent})`}
        </span>
      </header>
      {questionCount > 0 && !run.live && !source.exportedRun && run.status !== "completed" && (
        <p class="dim">
          The run is not at work. It gets your answers when you resume it:{" "}
          <code class="command">{`brood ${kindOf(run).resume} ${run.id}`}</code>
        </p>
      )}
      <ul>
        {questions.map((question) => (
          <Asked
            key={question.id}
            question={question}
            lastAnswer={last}
            onAnswer={(decision) => setLast({ question, decision })}
          />
        ))}
      </ul>
    </section>
  );
}
