// Apart from the schemas, so that the viewer's page can use these without zod.
import type { Block, ToolResultBlock } from "./content.js";

export function textOf(blocks: readonly Block[]): string {
  return blocks.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n\n");
}

export function resultText({ content }: ToolResultBlock): string {
  if (typeof content === "string") return content;
  return content.map((part) => (part.type === "text" ? part.text : "[image]")).join("\n");
}

/** Thinking that a server has left in the text: from the start to its closing tag, or to the end if it was cut off. */
const THINKING = /^\s*(?:<think>[^]*?(?:<\/think>|$)|\[THINK\][^]*?(?:\[\/THINK\]|$))\s*/;
/** Some chat templates write the opening tag themselves. An answer that quotes the tags has a pair, or a code block. */
const END_OF_THINKING = /^<\/think>\n\n/m;

/** What a model says in a reply's text. */
export function withoutThinking(written: string): string {
  const opened = THINKING.exec(written);
  if (opened) return written.slice(opened[0].length);
  const end = END_OF_THINKING.exec(written);
  if (!end) return written;
  const before = written.slice(0, end.index);
  const isQuoted = before.includes("<think>") || before.split(/^```/m).length % 2 === 0;
  return isQuoted ? written : written.slice(end.index + end[0].length);
}
