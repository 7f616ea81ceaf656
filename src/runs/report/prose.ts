import MarkdownIt from "markdown-it";
import { fenceFor } from "../../base/code-span.js";

const CODE_OR_EMBED =
  /^ *(`{3,}|~{3,})[^]*?^ *\1|(?<!`)(`{1,3})[^`\n][^\n]{0,1000}?\2|\\[^]|(<(?!https?:)(?=[a-z/!?])|!(?=\[))/gim;
const END = "The end";
const parser = new MarkdownIt({ html: true });

export function fenced(text: string, language = "text"): string {
  const fence = fenceFor(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** Whether it embeds nothing, and leaves nothing open that would swallow what follows. */
function isContained(markdown: string): boolean {
  const tokens = parser.parse(`${markdown}\n\n${END}`, {});
  const all = tokens.flatMap((token) => [token, ...(token.children ?? [])]);
  return tokens.at(-2)?.content === END && !all.some(({ type }) => type === "image" || type.startsWith("html"));
}

/** A model's Markdown, with its HTML and images as plain text: a page would run the one and fetch the other. */
export function prose(text: string): string {
  const clean = text.trim().replace(/(?![\t\n\r])\p{Cc}/gu, "\ufffd");
  if (!/[<`~]|!\[/.test(clean)) return clean;
  const escaped = clean.replace(CODE_OR_EMBED, (whole, _fence, _span, embed?: string) =>
    embed ? `\\${embed}` : whole,
  );
  return isContained(escaped) ? escaped : fenced(clean);
}
