import type { VNode } from "preact";
import { provisos } from "../../../suite/formats/figures.js";
import { sum } from "../format.js";
import { Notice } from "../parts.js";
import { useSuite } from "../run-context.js";

/** What the reports say beside their rates. */
export function Provisos(): VNode {
  const { variants, answersHidden } = useSuite();
  const texts = provisos({ no_answer: sum(variants.map(({ no_answer }) => no_answer)), answers_hidden: answersHidden });
  return (
    <>
      {texts.map((text) => (
        <Notice key={text} tone="warn">
          {text}
        </Notice>
      ))}
    </>
  );
}
