import { diffLines } from "diff";
import { h, type VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count } from "../format.js";
import { Plain } from "./fold.js";

const FOLD_LINES = 24;
const MAX_EDITS = 2000;

function linesOf(text: string): string[] {
  return text === "" ? [] : text.replace(/\n$/, "").split("\n");
}

function changedLines(before: string, after: string): VNode[] {
  const changes = diffLines(before, after, { maxEditLength: MAX_EDITS, ignoreNewlineAtEof: true }) ?? [
    { value: before, added: false, removed: true },
    { value: after, added: true, removed: false },
  ];
  return changes.flatMap(({ value, added, removed }) => {
    const tag = added ? "ins" : removed ? "del" : "span";
    return linesOf(value).map((line) => h(tag, null, line));
  });
}

function Diff({ before, after }: { before: string; after: string }): VNode {
  const lines = useMemo(() => changedLines(before, after), [before, after]);
  const [isUnfolded, setUnfolded] = useState(false);
  return (
    <>
      <pre class="diff">{isUnfolded ? lines : lines.slice(0, FOLD_LINES)}</pre>
      {lines.length > FOLD_LINES && (
        <button type="button" class="link" onClick={() => setUnfolded(!isUnfolded)}>
          {isUnfolded ? "Show less" : `Show all ${count(lines.length)} lines`}
        </button>
      )}
    </>
  );
}

function Fields({ fields }: { fields: object }): VNode {
  return (
    <dl class="fields">
      {Object.entries(fields).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <Plain text={typeof value === "string" ? value : JSON.stringify(value, null, 2)} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** A call's whole input: a change to a file as a diff, and the rest by name. */
export function CallInput({ name, input }: { name: string; input: unknown }): VNode {
  const fields: Record<string, unknown> = typeof input === "object" ? { ...input } : { input: input ?? null };
  const { old_string, new_string, content, ...others } = fields;
  const [before, after] = name === "Edit" ? [old_string, new_string] : name === "Write" ? ["", content] : [];
  if (typeof before !== "string" || typeof after !== "string") return <Fields fields={fields} />;
  return (
    <>
      <Fields fields={others} />
      <Diff before={before} after={after} />
    </>
  );
}
