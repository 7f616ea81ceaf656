import type { VNode } from "preact";
import type { AgentDetail, AttemptOutcome } from "../../protocol.js";
import { Notice } from "../parts.js";
import { Fold, Plain } from "../transcript/fold.js";
import { OUTCOMES, OutcomeSign } from "./outcomes.js";

/** Why an attempt has its outcome. The checks that did not pass are open. */
export function Checks(props: { outcome: AttemptOutcome; score: NonNullable<AgentDetail["score"]> }): VNode {
  const { reason, checks, final_answer } = props.score;
  return (
    <>
      {reason && <Notice tone={OUTCOMES[props.outcome].tone}>{reason}</Notice>}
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
                  <OutcomeSign outcome={outcome} />
                  Check {outcome}
                </>
              }
              about={check}
              tone={OUTCOMES[outcome].tone}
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
