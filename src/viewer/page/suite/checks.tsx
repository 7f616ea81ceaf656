import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { tellsOfFailure } from "../../../checks/failing-lines.js";
import { moodOf } from "../../../runs/names.js";
import type { AgentDetail, AttemptOutcome } from "../../protocol.js";
import { Notice, Sign } from "../parts.js";
import { Fold } from "../transcript/fold.js";

const LINES_ABOVE_PX = 40;

/** All of it, scrolled to the first line that tells of a failure, or else to its end. */
function Output({ text, hasPassed }: { text: string; hasPassed: boolean }): VNode {
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    const element = box.current as HTMLPreElement;
    element.scrollTop = (element.querySelector("b")?.offsetTop ?? element.scrollHeight) - LINES_ABOVE_PX;
  }, [text]);
  const lines = text.trimEnd().split(/(?<=\n)/);
  return (
    <pre ref={box} class="check-output" tabIndex={0}>
      {lines.map((line, at) =>
        !hasPassed && tellsOfFailure(line.trimEnd()) ? (
          <b key={at} class="bad">
            {line}
          </b>
        ) : (
          line
        ),
      )}
    </pre>
  );
}

/** Why an attempt has its outcome. The checks that did not pass are open. */
export function Checks(props: { outcome: AttemptOutcome; score: NonNullable<AgentDetail["score"]> }): VNode {
  const { reason, checks, final_answer } = props.score;
  return (
    <>
      {reason && <Notice tone={moodOf(props.outcome)}>{reason}</Notice>}
      {final_answer !== null && (
        <p>
          <span class="dim">Taken as its answer:</span> <code>{final_answer}</code>
        </p>
      )}
      {checks.length > 0 && (
        <div class="checks">
          {checks.map(({ check, outcome, output }, index) => (
            <Fold
              key={index}
              title={
                <>
                  <Sign word={outcome} />
                  Check {outcome}
                </>
              }
              about={check}
              tone={moodOf(outcome)}
              open={outcome !== "passed"}
            >
              {output.trim() ? (
                <Output text={output} hasPassed={outcome === "passed"} />
              ) : (
                <span class="dim">It gave no output.</span>
              )}
            </Fold>
          ))}
        </div>
      )}
    </>
  );
}
