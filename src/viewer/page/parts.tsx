import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Mood, moodOf, type StatusWord } from "../../runs/names.js";
import { count } from "./format.js";

/** Shapes tell the states apart for those who cannot by colour. */
const SIGNS: Record<Mood, string> = { bad: "✕", warn: "■", busy: "●", idle: "○", good: "✓" };
const OWN_SIGNS: Partial<Record<StatusWord, string>> = { errored: "!", steered: "↪", unscored: "–" };

export function signOf(word: StatusWord): string {
  return OWN_SIGNS[word] ?? SIGNS[moodOf(word)];
}

export function Sign({ word }: { word: StatusWord }): VNode {
  return (
    <span class={`sign ${moodOf(word)}`} aria-hidden="true">
      {signOf(word)}
    </span>
  );
}

export function Status({ word }: { word: StatusWord }): VNode {
  return (
    <span class={`status ${moodOf(word)}`}>
      <Sign word={word} />
      <span class="word">{word}</span>
    </span>
  );
}

export function UndoneTag(): VNode {
  return (
    <span class="tag warn" title="Its changes to files were taken back">
      undone
    </span>
  );
}

export function Notice({ tone, children }: { tone: Mood; children: ComponentChildren }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

export function Failure({ error }: { error: string | undefined }): VNode | null {
  return error ? <Notice tone="bad">{error}</Notice> : null;
}

export function Warnings({ warnings = [] }: { warnings: string[] | undefined }): VNode {
  return (
    <>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
    </>
  );
}

/** Facts that are absent are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  const given = Object.entries(facts).filter(([, value]) => value);
  return (
    <dl class="facts">
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Dialog(props: { title: string; onClose: () => void; children: ComponentChildren }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={props.title} onClose={props.onClose}>
      <h2>{props.title}</h2>
      {props.children}
    </dialog>
  );
}

/** Links to the other pages of a long list. */
export function Pages(props: {
  what: string;
  page: number;
  size: number;
  total: number;
  hrefTo: (page: number) => string;
}): VNode | null {
  const { what, page, size, total, hrefTo } = props;
  const last = Math.ceil(total / size);
  if (last < 2) return null;
  const targets = { First: 1, Previous: page - 1, Next: page + 1, Last: last };
  return (
    <nav class="sheets" aria-label={`Pages of ${what.toLowerCase()}`}>
      <span class="dim">
        {what} {count((page - 1) * size + 1)}–{count(Math.min(total, page * size))} of {count(total)}
      </span>
      {Object.entries(targets).map(([title, to]) => (
        <a key={title} href={to >= 1 && to <= last && to !== page ? hrefTo(to) : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}
