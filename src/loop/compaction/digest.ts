import { headBytes, oneLine } from "../../base/text.js";
import type { AgentState } from "../../transcript/agent-state.js";
import { resultText } from "../../transcript/block-text.js";
import { type Block } from "../../transcript/content.js";
import { blocksOf, type Entry } from "../../transcript/entry.js";

const MAX_PASSAGE_LENGTH = 32_000;
const SHORTEST_PASSAGE = 250;

function passageOf(block: Block, fromAgent: boolean): string {
  switch (block.type) {
    case "text":
      return `${fromAgent ? "[agent]" : "[message]"} ${block.text}`;
    case "thinking":
      return block.thinking && `[agent, thinking] ${block.thinking}`;
    case "redacted_thinking":
      return "";
    case "tool_use":
      return `[call] ${block.name} ${JSON.stringify(block.input)}`;
    case "tool_result":
      return `[${block.is_error ? "error" : "result"}] ${resultText(block)}`;
  }
}

function clip(passage: string, maxBytes: number): string {
  const head = headBytes(passage, maxBytes);
  return head.length < passage.length ? `${head} […]` : passage;
}

/** The newest of `lines` that fit in `maxBytes`, after a word on those that do not. */
function newest(lines: readonly string[], maxBytes: number): string[] {
  let size = 0;
  const dropped = lines.findLastIndex((line) => (size += Buffer.byteLength(line) + 1) > maxBytes) + 1;
  return dropped === 0 ? [...lines] : [`[${dropped} earlier steps are left out]`, ...lines.slice(dropped)];
}

/** History as plain text of about `maxBytes`. The longest passages are clipped first; an earlier summary is kept. */
export function flatten(entries: readonly Entry[], maxBytes: number): string {
  const passagesOf = (chosen: readonly Entry[]): string[] =>
    chosen.flatMap((entry) => blocksOf(entry).map((block) => passageOf(block, entry.kind === "reply"))).filter(Boolean);
  const earlier = clip(passagesOf(entries.filter(({ kind }) => kind === "summary")).join("\n"), maxBytes / 2);
  const passages = passagesOf(entries.filter(({ kind }) => kind !== "summary"));
  const room = maxBytes - Buffer.byteLength(earlier);
  const sizes = passages.map((passage) => Buffer.byteLength(passage));
  let longest = MAX_PASSAGE_LENGTH;
  while (longest > SHORTEST_PASSAGE && sizes.reduce((sum, size) => sum + Math.min(size, longest) + 8, 0) > room)
    longest /= 2;
  const clipped = passages.map((passage) => clip(passage, longest));
  return [earlier, ...newest(clipped, room)].join("\n").trim();
}

export function taskOf(entries: readonly Entry[], maxBytes: number): string {
  return flatten(
    entries.filter(({ kind }) => kind === "prompt"),
    maxBytes,
  );
}

/** What the runtime knows for certain, which follows every summary whatever that says. */
export function factsOf({ filesChanged, openTodos }: AgentState["activity"], roster: string, maxBytes: number): string {
  const files = oneLine([...filesChanged].join(", "), Math.floor(maxBytes / 3));
  const todos = oneLine(openTodos.join("; "), Math.floor(maxBytes / 4));
  const children = clip(roster, maxBytes - Buffer.byteLength(files + todos));
  return [
    files && `Files that you have changed: ${files}`,
    todos && `Your open todos: ${todos}`,
    children && `Your children (TaskList gives them all):\n${children}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
