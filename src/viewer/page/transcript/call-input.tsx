import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatValue } from "../../../base/text.js";
import { fieldsOf, parts } from "../../../transcript/matches.js";
import type { Entry, FileDiff } from "../../protocol.js";
import { CallRows } from "../call-rows.js";
import { count } from "../format.js";
import { useRun } from "../run-context.js";
import { Plain } from "./fold.js";
import { Passage } from "./match.js";

const FOLD_LINES = 60;

/** A call, and where it is: in which reply, and at which place in that reply's content. */
export interface MadeCall {
  reply: Entry;
  index: number;
  input: unknown;
}

function Diff({ diff: { path, note, rows }, wasApplied }: { diff: FileDiff; wasApplied: boolean }): VNode {
  const [isUnfolded, setUnfolded] = useState(false);
  return (
    <>
      <p class="diff-title">
        <code>{path}</code> <span class="dim">{note && `(${note})`}</span>
        {!wasApplied && <span class="tag bad">not applied</span>}
      </p>
      <pre class="diff">
        <CallRows rows={isUnfolded ? rows : rows.slice(0, FOLD_LINES)} />
      </pre>
      {rows.length > FOLD_LINES && (
        <button type="button" class="link" onClick={() => setUnfolded(!isUnfolded)}>
          {isUnfolded ? "Show less" : `Show all ${count(rows.length)} lines`}
        </button>
      )}
    </>
  );
}

function Fields({ reply, index, input }: MadeCall): VNode {
  return (
    <dl class="fields">
      {Object.entries(fieldsOf(input)).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <Passage entry={reply} part={parts.field(index, name)}>
              <Plain text={formatValue(value)} />
            </Passage>
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** A call's whole input, by name. A change to a file is the diff that `brood show` prints, with the input a click away. */
export function CallInput({ made, hasFailed }: { made: MadeCall; hasFailed: boolean }): VNode {
  const { route } = useRun();
  const [isRaw, setRaw] = useState(false);
  const { reply, index } = made;
  const diff = reply.diffs?.[index];
  const hasMatch = route.record === reply.n && route.part?.startsWith(parts.field(index, ""));
  const showsFields = !diff || isRaw || hasMatch;
  return (
    <>
      <Passage entry={reply} part={parts.block(index)}>
        {null}
      </Passage>
      {diff && <Diff diff={diff} wasApplied={!hasFailed} />}
      {showsFields ? (
        <Fields {...made} />
      ) : (
        <button type="button" class="link" onClick={() => setRaw(true)}>
          Show the input as it was written
        </button>
      )}
    </>
  );
}
