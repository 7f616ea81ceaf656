import { oneLine } from "../../base/text.js";
import { callWithin, TimeLimitError } from "../../base/time-limit.js";
import { absolute, attribute, type Element, hiddenAmong, parseHtml, textOf } from "./html.js";
import { MarkdownWriter, TARGET_MARK } from "./markdown-writer.js";
import type { Page } from "./page-text.js";

const CONVERSION_MS = 20_000;
/** Up to here, the text of a page that only leads elsewhere says no more than that. */
const STUB_LENGTH = 400;
const REFRESH = /^\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))/is;

/** Where a `meta` element sends the reader, if to another page. */
function refreshOf(elements: Element[], base: URL, url: URL): { to: URL; isFallback: boolean } | undefined {
  const meta = elements.find(
    (each) => each.tagName === "meta" && /^refresh$/i.test(attribute(each, "http-equiv") ?? ""),
  );
  const [, ...written] = REFRESH.exec((meta && attribute(meta, "content")) ?? "") ?? [];
  const to = absolute(written.join("").trim(), base);
  if (!to || to.href.split("#")[0] === url.href) return undefined;
  return { to, isFallback: meta?.parentNode?.nodeName === "noscript" };
}

/** KaTeX draws each formula a second time, in pieces that mean nothing without its style sheet. */
function isDrawing(element: Element): boolean {
  return element.tagName === "span" && attribute(element, "class") === "katex-html";
}

function convert(html: string, url: URL, fragment: string): Page {
  const elements = parseHtml(html);
  const [root] = elements;
  const baseHref = elements.flatMap((each) => (each.tagName === "base" && attribute(each, "href")) || [])[0];
  const base = absolute(baseHref, url) ?? url;
  const isHidden = hiddenAmong(elements);
  const skips = (element: Element): boolean => isHidden(element) || isDrawing(element);
  const isTarget = (each: Element): boolean =>
    attribute(each, "id") === fragment || (each.tagName === "a" && attribute(each, "name") === fragment);
  const marked = new MarkdownWriter(base, skips, fragment ? elements.find(isTarget) : undefined).write(root);
  const text = marked.replaceAll(TARGET_MARK, "");
  const start = marked.lastIndexOf("\n", marked.indexOf(TARGET_MARK)) + 1;
  const heading = elements.find((each) => each.tagName === "title" && each.namespaceURI === root.namespaceURI);
  const title = heading && oneLine(textOf(heading), 200);

  const refresh = refreshOf(elements, base, url);
  const onward = refresh && `[The page sends its reader on to ${refresh.to.href}. Fetch that to read on.]`;
  const wordsOf = (markdown: string): string => markdown.replace(/\]\(\S*\)/g, "]");
  if (wordsOf(text.slice(0, STUB_LENGTH * 10)).length > STUB_LENGTH)
    return { text: onward && !refresh.isFallback ? `${text}\n\n${onward}` : text, title, start };

  // What is left without frames, and without the notice that scripts are needed.
  const isFallback = (each: Element): boolean => skips(each) || /^(noscript|i?frame)$/.test(each.tagName);
  const own = new MarkdownWriter(base, isFallback).write(root);
  const isEmpty = /^[\s#*_-]*(loading[\s.…*_]*)?$/i.test(own);
  const hasFrames = text.includes("[Frame: ");
  const note =
    onward && (isEmpty || !refresh.isFallback)
      ? onward
      : isEmpty &&
        `[The page has no text of its own. ${hasFrames ? "Fetch its frames." : "It may need a browser to run its scripts."}]`;
  return note ? { text: `${text}\n\n${note}`.trimStart(), isUnread: true } : { text, title };
}

/** `fragment` names the element at which a reader would start. */
export function markdownOf(html: string, url: URL, fragment: string): Page {
  try {
    // Other agents wait while this runs.
    return callWithin(CONVERSION_MS, () => convert(html, url, fragment));
  } catch (error) {
    const timedOut = error instanceof TimeLimitError;
    throw timedOut ? new Error(`The page could not be converted to text within ${CONVERSION_MS / 1000} s.`) : error;
  }
}
