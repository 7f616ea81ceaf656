import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { parts } from "../../../transcript/matches.js";
import type { OutputPage } from "../../protocol.js";
import { usePolling } from "../hooks.js";
import { Failure } from "../parts.js";
import { useRun } from "../run-context.js";
import { Marked, useLinkedMatch, useLinkTo } from "./match.js";
import { useTranscript } from "./open-transcript.js";

interface Wanted {
  page: number;
  atEnd?: boolean;
}

function Page({
  record,
  shown,
  onTurn,
}: {
  record: number;
  shown: OutputPage & Wanted;
  onTurn: (to: Wanted) => void;
}): VNode {
  const { page, pages, text, next, atEnd } = shown;
  const found = useLinkedMatch(record, parts.output(page), () => text + next, shown);
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (atEnd || !box.current?.querySelector("mark")) box.current?.scrollTo(0, atEnd ? box.current.scrollHeight : 0);
  }, [shown]);
  const turns = {
    Start: { page: 1 },
    Earlier: { page: page - 1, atEnd: true },
    Later: { page: page + 1 },
    End: { page: pages, atEnd: true },
  };
  return (
    <section class="saved-output" aria-label="Saved output">
      <nav>
        <b>Saved output</b>
        <span class="dim">{pages > 1 && `page ${page} of ${pages}`}</span>
        {Object.entries(turns).map(([title, to]) => (
          <button
            key={title}
            type="button"
            class="link"
            disabled={to.page < 1 || to.page > pages}
            onClick={() => onTurn(to)}
          >
            {title}
          </button>
        ))}
      </nav>
      <div ref={box} tabIndex={0}>
        {found ? <Marked found={found} length={text.length} /> : <pre>{text}</pre>}
      </div>
    </section>
  );
}

/** The whole of a result of which the agent saw a part, a page at a time. */
export function SavedOutput({ record }: { record: number }): VNode {
  const { source, route } = useRun();
  const { of } = useTranscript();
  const link = useLinkTo(record);
  const [wanted, setWanted] = useState<Wanted>();
  const [shown, setShown] = useState<OutputPage & Wanted>();
  useLayoutEffect(() => {
    const page = link && parts.outputPage(route.part ?? "");
    if (page) setWanted({ page });
  }, [link]);
  const error = usePolling(
    async (isCurrent) => {
      const page = wanted && (await source.output(of, record, wanted.page));
      if (page && isCurrent()) setShown({ ...wanted, ...page });
      return undefined;
    },
    [wanted],
  );
  return (
    <>
      <Failure error={error} />
      {shown && <Page record={record} shown={shown} onTurn={setWanted} />}
      {!wanted && (
        <button type="button" class="link" onClick={() => setWanted({ page: 1 })}>
          Show the saved output, which was longer
        </button>
      )}
    </>
  );
}
