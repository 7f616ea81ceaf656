import type { VNode } from "preact";
import { provisos } from "../../../suite/formats/figures.js";
import { sum } from "../format.js";
import { Notice } from "../parts.js";
import { useSuite } from "../run-context.js";

const MOODS = { better: "good", worse: "bad", cannot_tell: "warn" } as const;

/** What a reader must know beside the rates: whether they differ, and what the reports say of them. */
export function Provisos(): VNode {
  const { variants, comparisons, answersHidden } = useSuite();
  const texts = provisos({ no_answer: sum(variants.map(({ no_answer }) => no_answer)), answers_hidden: answersHidden });
  return (
    <>
      {comparisons.length > 0 && variants.some(({ scored }) => scored > 0) && (
        <ul class="verdicts" aria-label="Comparisons">
          {comparisons.map(({ verdict, sentence }) => (
            <li key={sentence} class={MOODS[verdict]}>
              {sentence}
            </li>
          ))}
        </ul>
      )}
      {texts.map((text) => (
        <Notice key={text} tone="warn">
          {text}
        </Notice>
      ))}
    </>
  );
}
