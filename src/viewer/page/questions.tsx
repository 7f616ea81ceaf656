import type { VNode } from "preact";
import { plural } from "../../base/text.js";
import type { Question } from "../protocol.js";
import { useAction } from "./hooks.js";
import { Failure } from "./parts.js";
import { hrefOf, THE_END, withAgent } from "./route.js";
import { useRun } from "./run-context.js";
import { CallInput } from "./transcript/call-input.js";
import { Fold } from "./transcript/fold.js";

function Asked({ question }: { question: Question }): VNode {
  const { source, route, control } = useRun();
  const { id, agent, agentId, toolName, input, summary, reason, always } = question;
  // Nobody should approve what they have not seen.
  const saysMore = Object.values(input ?? {}).some((value) => value !== summary);
  const { busy, error, act } = useAction();
  const button = (decision: "allow" | "always" | "deny", title: string, look = ""): VNode => (
    <button
      type="button"
      class={look}
      disabled={busy}
      onClick={() => act(() => control({ type: "answer", id, decision }))}
    >
      {title}
    </button>
  );
  return (
    <li>
      <div class="asked">
        <div>
          <a href={hrefOf(withAgent(route, agentId, { record: THE_END }))}>{agent}</a> <span class="dim">{reason}</span>
        </div>
        <Fold title={toolName} about={summary} open={saysMore}>
          <CallInput name={toolName} input={input} whole />
        </Fold>
        {always.length > 0 && <div class="dim">Always would allow {always.join(", ")}</div>}
        <Failure error={error} />
      </div>
      {!source.exportedRun && (
        <div class="buttons">
          {button("allow", "Approve", "primary")}
          {always.length > 0 && button("always", "Always")}
          {button("deny", "Deny", "danger")}
        </div>
      )}
    </li>
  );
}

export function Questions(): VNode | null {
  const { questions, questionCount } = useRun().run;
  if (questionCount === 0) return null;
  return (
    <section class="questions" aria-label="Waiting for approval">
      <h2 aria-live="polite">{plural(questionCount, "call waits", "calls wait")} for approval</h2>
      <ul>
        {questions.map((question) => (
          <Asked key={question.id} question={question} />
        ))}
      </ul>
    </section>
  );
}
