import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { RunSummary } from "../protocol.js";
import { type Tone, toneOf, words } from "./format.js";

/** Shapes tell the groups apart for those who cannot by colour. */
const SIGNS: Record<Tone, string> = { bad: "✕", warn: "■", busy: "●", idle: "○", good: "✓" };

export function Sign({ tone, sign = SIGNS[tone] }: { tone: Tone; sign?: string }): VNode {
  return (
    <span class={`sign ${tone}`} aria-hidden="true">
      {sign}
    </span>
  );
}

export function Status({ status }: { status: RunSummary["status"] }): VNode {
  return (
    <span class={`status ${toneOf(status)}`}>
      <Sign tone={toneOf(status)} />
      <span class="word">{words(status)}</span>
    </span>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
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
