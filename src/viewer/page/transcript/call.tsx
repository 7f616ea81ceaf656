import type { VNode } from "preact";
import { formatDuration, oneLine } from "../../../base/text.js";
import { problemOf } from "../../../runs/headings.js";
import type { AgentRecordOf } from "../../../transcript/agent-records.js";
import { parts } from "../../../transcript/matches.js";
import type { Entry } from "../../protocol.js";
import { useRun } from "../run-context.js";
import { CallInput, type MadeCall } from "./call-input.js";
import { Fold, More, Plain } from "./fold.js";
import { Passage, useLinkTo } from "./match.js";
import { useTranscript } from "./open-transcript.js";
import { SavedOutput } from "./saved-output.js";

/** Not SVG, which is a document. */
const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

export type ResultEntry = Entry & { record: AgentRecordOf<"tool_result"> };

export interface Call {
  name: string;
  /** Absent when the reply that made the call was on a damaged line. */
  made?: MadeCall;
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
  const { route } = useRun();
  const { unclip } = useTranscript();
  const [{ content }] = entry.record.content;
  const pieces = typeof content === "string" ? [{ type: "text", text: content } as const] : content;
  const loadRest = entry.clipped ? (): Promise<void> => unclip(entry) : undefined;
  const isLinked = route.record === entry.n && !route.part;
  return (
    <>
      <Passage entry={entry} part={parts.text}>
        {pieces.map((part, index) => {
          if (part.type === "text") return <Plain key={index} text={part.text} whole={isLinked} loadRest={loadRest} />;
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
      </Passage>
      {entry.hasOutput && <SavedOutput record={entry.n} />}
    </>
  );
}

export function CallView({ call: { name, made, summary, result } }: { call: Call }): VNode {
  const record = result?.record;
  const problem = record && problemOf(record);
  const [toResult, toReply] = [useLinkTo(result?.n), useLinkTo(made?.reply.n)];
  const facts = (
    <>
      {result && <Compacted n={result.n} />}
      {problem && <span class="tag bad">{problem}</span>}
      {record ? formatDuration(record.durationMs) : "no result"}
    </>
  );
  return (
    <div data-record={result?.n} class={toResult ? "target" : undefined}>
      <Fold
        title={name}
        about={summary ?? oneLine(JSON.stringify(made?.input) ?? "", 200)}
        facts={facts}
        tone={problem ? "bad" : undefined}
        open={toResult ?? toReply ?? Boolean(problem ?? made?.reply.diffs?.[made.index])}
      >
        {made && <CallInput made={made} hasFailed={problem !== undefined} />}
        {result && (
          <div class="result">
            <Result entry={result} />
          </div>
        )}
      </Fold>
    </div>
  );
}
