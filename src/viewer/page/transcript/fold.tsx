import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Mood } from "../../../runs/names.js";
import { count } from "../format.js";
import { useAction } from "../hooks.js";
import { Failure } from "../parts.js";

const FOLD_LINES = 10;
const FOLD_CHARS = 1500;

interface FoldProps {
  title: ComponentChildren;
  about?: string;
  facts?: ComponentChildren;
  tone?: Mood;
  /** It opens whenever this takes a new value that is not false, and the user may close it again. */
  open?: boolean | string;
  children: ComponentChildren;
}

/** What is inside is rendered only once it is open. */
export function Fold({ title, about, facts, tone, open = false, children }: FoldProps): VNode {
  const [isOpen, setOpen] = useState(Boolean(open));
  useLayoutEffect(() => (open ? setOpen(true) : undefined), [open]);
  return (
    <details class={`fold is-${tone ?? "plain"}`} open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <b class={tone}>{title}</b>
        <code class="clipped">{about}</code>
        <span class="aside dim">{facts}</span>
      </summary>
      {isOpen && <div class="inside">{children}</div>}
    </details>
  );
}

/** A button that loads more. */
export function More({ load, children }: { load: () => Promise<unknown>; children: ComponentChildren }): VNode {
  const { busy, error, act } = useAction();
  return (
    <>
      <button type="button" class="link" disabled={busy} onClick={() => act(load)}>
        {children}
      </button>
      <Failure error={error} />
    </>
  );
}

/** Text as it is, folded when long. `loadRest` is given when `text` is only the start. */
export function Plain(props: { text: string; whole?: boolean; loadRest?: () => Promise<unknown> }): VNode {
  const { whole, loadRest } = props;
  const text = props.text.trimEnd();
  const [isUnfolded, setUnfolded] = useState(false);
  const lines = text.split("\n");
  const head = lines.slice(0, FOLD_LINES).join("\n").slice(0, FOLD_CHARS);
  const isLong = !whole && (lines.length > FOLD_LINES + 2 || text.length > FOLD_CHARS);
  async function toggle(): Promise<void> {
    await loadRest?.();
    setUnfolded(!isUnfolded);
  }
  const more = loadRest || lines.length <= FOLD_LINES ? "Show all" : `Show all ${count(lines.length)} lines`;
  return (
    <>
      <pre>{isLong && !isUnfolded ? `${head}…` : text}</pre>
      {(isLong || loadRest) && <More load={toggle}>{isUnfolded ? "Show less" : more}</More>}
    </>
  );
}
