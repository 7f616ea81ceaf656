import gfm from "@joplin/turndown-plugin-gfm";
import TurndownService from "turndown";
import { oneLine } from "../../base/text.js";
import { callWithin, TimeLimitError } from "../../base/time-limit.js";
import type { Page } from "./page.js";
import { simplifyHtml } from "./simplify-html.js";

const CONVERSION_MS = 3000;

/** As much of a DOM element as the rules use. */
interface Element {
  nodeName: string;
  textContent: string;
  rows?: ArrayLike<Element>;
  getAttribute(name: string): string | null;
  querySelector(selectors: string): Element | null | undefined;
}

function absolute(reference: string | null | undefined, base: URL): URL | undefined {
  const url = reference && URL.canParse(reference, base.href) ? new URL(reference, base) : undefined;
  return url && /^(https?|mailto):$/.test(url.protocol) ? url : undefined;
}

/** The plugin reads `rows` once for each row, and this DOM searches the whole table each time. */
function fixRows(node: Element): boolean {
  if (node.nodeName === "TABLE") Object.defineProperty(node, "rows", { value: Array.from(node.rows ?? []) });
  return false;
}

function converterFor(base: URL): TurndownService {
  const service = new TurndownService({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" });
  // A model reads the result, and backslashes would only spoil what it quotes.
  service.escape = (text) => text;
  return service
    .use(gfm.tables)
    .addRule("tableWithBlocks", {
      // The plugin would keep such a table as HTML.
      filter: (node: Element) =>
        node.nodeName === "TABLE" && Boolean(node.querySelector("ul,ol,h1,h2,h3,h4,h5,h6,hr,blockquote")),
      replacement: (content) => `\n\n${content}\n\n`,
    })
    .addRule("fixRows", { filter: fixRows })
    .addRule("barePre", {
      filter: (node: Element) => node.nodeName === "PRE" && !node.querySelector("code"),
      replacement: (_content, node: Element) => `\n\n\`\`\`\n${node.textContent.trimEnd()}\n\`\`\`\n\n`,
    })
    .addRule("link", {
      filter: "a",
      replacement: (content, node: Element) => {
        const href = node.getAttribute("href");
        const url = href?.startsWith("#") ? undefined : absolute(href, base);
        return url && content.trim() ? `[${content.trim().replace(/\n+/g, " ")}](${url.href})` : content;
      },
    })
    .addRule("image", {
      filter: "img",
      replacement: (_content, node: Element) => {
        const alt = oneLine(node.getAttribute("alt") ?? "", 300);
        const url = absolute(node.getAttribute("src"), base);
        return url && alt ? `![${alt}](${url.href})` : alt;
      },
    });
}

export function markdownOf(html: string, url: URL): Page {
  const convert = (): Page => {
    const { body, title, base } = simplifyHtml(html);
    const converter = converterFor(absolute(base, url) ?? url);
    return { text: converter.turndown(body), title: oneLine(converter.turndown(title), 200) };
  };
  try {
    // Other agents wait while this runs.
    return callWithin(CONVERSION_MS, convert);
  } catch (error) {
    const timedOut = error instanceof TimeLimitError;
    throw timedOut ? new Error(`The page could not be converted to text within ${CONVERSION_MS / 1000} s.`) : error;
  }
}
