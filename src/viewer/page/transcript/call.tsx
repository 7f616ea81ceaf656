import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { oneLine } from "../../../base/text.js";
import type { AgentRecordOf } from "../../../transcript/agent-records.js";
import type { Entry } from "../../protocol.js";
import { duration } from "../format.js";
import { useRun } from "../run-context.js";
import { CallInput } from "./call-input.js";
import { Fold, More, Plain } from "./fold.js";
import { useTranscript } from "./open-transcript.js";

/** Not SVG, which is a document. */
const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

export type ResultEntry = Entry & { record: AgentRecordOf<"tool_result"> };

export interface Call {
  name: string;
  /** Absent when the reply that made the call was on a damaged line. */
  input?: unknown;
  summary?: string;
  result?: ResultEntry;
}

/** Says so if the agent no longer sees this record. */
export function Compacted({ n }: { n: number }): VNode | null {
  const { takenBy } = useTranscript();
  const by = takenBy.get(n);
  if (!by) return null;
  return (
    <span class="tag warn" title={`Compaction took this out of the agent's context after turn ${by.turn}`}>
      {by.removed.includes(n) ? "removed" : "cleared"} by compaction
    </span>
  );
}

function Result({ entry }: { entry: ResultEntry }): VNode {
  const { source, route } = useRun();
  const { of, unclip } = useTranscript();
  const [output, setOutput] = useState<string>();
  const [{ content }] = entry.record.content;
  const parts = typeof content === "string" ? [{ type: "text", text: content } as const] : content;
  const loadRest = entry.clipped ? (): Promise<void> => unclip(entry) : undefined;
  if (output !== undefined) return <Plain text={output} whole />;
  return (
    <>
      {parts.map((part, index) => {
        if (part.type === "text")
          return <Plain key={index} text={part.text} whole={route.record === entry.n} loadRest={loadRest} />;
        const { media_type: type, data } = part.source;
        if (!PICTURE.test(type)) return <Plain key={index} text={`[${type}]`} />;
        if (!loadRest)
          return <img key={index} alt="The image that the agent saw" src={`data:${type};base64,${data}`} />;
        return (
          <More key={index} load={loadRest}>
            Show the image
          </More>
        );
      })}
      {entry.hasOutput && (
        <More load={() => source.output(of, entry.n).then(setOutput)}>Show the saved output, which was longer</More>
      )}
    </>
  );
}

export function CallView({ call, isLinked }: { call: Call; isLinked?: boolean }): VNode {
  const { route } = useRun();
  const { name, input, summary, result } = call;
  const record = result?.record;
  const problem = record?.denied ? "denied" : record?.content[0].is_error && "error";
  const isTarget = result !== undefined && route.record === result.n;
  const facts = (
    <>
      {result && <Compacted n={result.n} />}
      {problem && <span class="tag bad">{problem}</span>}
      {record ? duration(record.durationMs) : "no result"}
    </>
  );
  return (
    <div data-record={result?.n} class={isTarget ? "target" : undefined}>
      <Fold
        title={name}
        about={summary ?? oneLine(JSON.stringify(input) ?? "", 200)}
        facts={facts}
        tone={problem ? "bad" : undefined}
        open={Boolean(problem) || isTarget || isLinked || name === "Edit" || name === "Write"}
      >
        {input !== undefined && <CallInput name={name} input={input} />}
        {result && (
          <div class="result">
            <Result entry={result} />
          </div>
        )}
      </Fold>
    </div>
  );
}
