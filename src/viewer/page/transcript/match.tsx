import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { literalPattern, nthMatch, passagesOf } from "../../../transcript/matches.js";
import type { Entry } from "../../protocol.js";
import { useRun } from "../run-context.js";

/** A value that is new with each link to the record, so that a fold opens again for each. Undefined if none leads there. */
export function useLinkTo(record: number | undefined): string | undefined {
  const { route } = useRun();
  return record !== undefined && route.record === record ? `${record} ${route.part} ${route.match}` : undefined;
}

/** The match that the address names, if it is in this part of this record. */
export function useLinkedMatch(
  record: number,
  part: string,
  textOf: () => string,
  source: unknown,
): RegExpExecArray | undefined {
  const { route } = useRun();
  const { text: query, match } = route;
  const isHere = route.record === record && route.part === part;
  return useMemo(
    () => (isHere && query && match ? nthMatch(textOf(), literalPattern(query), match) : undefined),
    [isHere, query, match, source],
  );
}

/** Text as it was written, scrolled to a match in it. `length` is how much of the text to show, if the match allows. */
export function Marked({ found, length }: { found: RegExpExecArray; length?: number }): VNode {
  const { input, index, 0: text } = found;
  const mark = useRef<HTMLElement>(null);
  useLayoutEffect(() => mark.current?.scrollIntoView({ block: "center" }), [index, input.length]);
  return (
    <pre>
      {input.slice(0, index)}
      <mark ref={mark}>{text}</mark>
      {input.slice(index + text.length, length)}
    </pre>
  );
}

/** Shows `children`, unless a search has led to this part of the record. Markdown or a fold could hide the match. */
export function Passage({ entry, part, children }: { entry: Entry; part: string; children: ComponentChildren }): VNode {
  const textOf = (): string => passagesOf(entry.record).find((passage) => passage.part === part)?.text ?? "";
  const found = useLinkedMatch(entry.n, part, textOf, entry);
  return found ? <Marked found={found} /> : <>{children}</>;
}
