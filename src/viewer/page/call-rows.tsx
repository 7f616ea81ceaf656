import { h, type VNode } from "preact";
import type { CallRow } from "../protocol.js";

const TAGS: Partial<Record<CallRow["kind"], string>> = { added: "ins", removed: "del" };

export function CallRows({ rows }: { rows: CallRow[] }): VNode {
  return <>{rows.map(({ text, kind }) => h(TAGS[kind] ?? "span", { class: `is-${kind}` }, text))}</>;
}
