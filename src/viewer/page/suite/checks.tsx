import type { VNode } from "preact";
import { moodOf } from "../../../runs/names.js";
import type { AgentDetail, AttemptOutcome } from "../../protocol.js";
import { Notice, Sign } from "../parts.js";
import { Fold, Plain } from "../transcript/fold.js";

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
              {output.trim() ? <Plain text={output} whole /> : <span class="dim">It gave no output.</span>}
            </Fold>
          ))}
        </div>
      )}
    </>
  );
}
