import MarkdownIt, { type Token } from "markdown-it";
import { type ComponentChildren, h, type VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { protect, restore } from "./markdown-source.js";

/** The parser drops what is nested more deeply. */
const MAX_NESTING = 40;
const WEB_ADDRESS = /^https?:\/\//i;

// A reference would vanish from the text, and an underlined heading would take a line of signs with it.
const parser = MarkdownIt({ html: false, breaks: true, maxNesting: MAX_NESTING }).disable(["reference", "lheading"]);
// What is refused here stays the text that was written.
parser.validateLink = (url): boolean => WEB_ADDRESS.test(url);
parser.normalizeLink = parser.normalizeLinkText = (url): string => url;

function leaf(token: Token, lines: readonly string[]): ComponentChildren {
  const text = restore(token.content);
  switch (token.type) {
    case "inline":
      return nodesOf(token.children ?? [], lines);
    case "code_inline":
      return <code>{text}</code>;
    case "fence":
    case "code_block":
      return (
        <pre>
          {token.info.trim() && <small class="dim">{restore(token.info)}</small>}
          {text.trimEnd()}
        </pre>
      );
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return text;
  }
}

/** Its address is shown too, so that a reader sees where it leads. */
function link(token: Token, children: ComponentChildren[]): VNode {
  const href = restore(String(token.attrGet("href")));
  const about = [href, restore(String(token.attrGet("title") ?? ""))].filter(Boolean).join(" ");
  if (!href) return <>[{children}]()</>;
  return (
    <>
      <a href={href} target="_blank" rel="noreferrer noopener">
        {children}
      </a>
      {token.markup !== "autolink" && <span class="dim"> ({about})</span>}
    </>
  );
}

/** The parser drops the cells of a row that has more than the head. */
function losesCells([head = "", , ...rows]: string[]): boolean {
  const cellsIn = (row: string): number => row.replace(/^[\s>]*\|?|\|\s*$/g, "").split("|").length;
  const columns = cellsIn(head.replace(/^[\s>]*(?:(?:[-+*]|\d+[.)])[\s>]+)+(?=\|)/, ""));
  return rows.some((row) => cellsIn(row) > columns);
}

function branch(token: Token, children: ComponentChildren[], lines: readonly string[]): ComponentChildren {
  if (token.hidden) return <div class="tight">{children}</div>;
  switch (token.tag) {
    case "a":
      return link(token, children);
    case "li":
      // As it was written: the number may be a year, and a plus or a minus may be that of a diff.
      return (
        <li>
          <span class="marker">{token.markup === "*" ? "•" : token.info + token.markup}</span>
          <div>{children}</div>
        </li>
      );
    case "th":
    case "td":
      // The page's policy allows no inline style.
      return h(token.tag, { "data-align": /right|center/.exec(String(token.attrGet("style")))?.[0] }, children);
    case "table": {
      const source = lines.slice(...(token.map ?? [0, 0]));
      return losesCells(source) ? <pre>{restore(source.join("\n"))}</pre> : <table>{children}</table>;
    }
    default:
      return h(/^h\d$/.test(token.tag) ? "h4" : token.tag, null, children);
  }
}

function nodesOf(tokens: readonly Token[], lines: readonly string[]): ComponentChildren[] {
  const outer: [Token, ComponentChildren[]][] = [];
  let siblings: ComponentChildren[] = [];
  for (const token of tokens) {
    const closed = token.nesting === -1 && outer.pop();
    if (closed) {
      closed[1].push(branch(closed[0], siblings, lines));
      siblings = closed[1];
    } else if (token.nesting === 1) {
      outer.push([token, siblings]);
      siblings = [];
    } else siblings.push(leaf(token, lines));
  }
  return siblings;
}

/** Elements are made from the parser's tokens, so no string ever becomes HTML. */
function formatted(text: string): ComponentChildren {
  const source = protect(text);
  const tokens = parser.parse(source, {});
  return tokens.some(({ level }) => level >= MAX_NESTING - 1) ? <pre>{text}</pre> : nodesOf(tokens, source.split("\n"));
}

/** Loses nothing of `text` but Markdown's own marks, and those are a click away. */
export function Markdown({ text }: { text: string }): VNode {
  const [isRaw, setRaw] = useState(false);
  const nodes = useMemo(() => formatted(text), [text]);
  return (
    <div class="prose">
      <button
        type="button"
        class="link"
        aria-pressed={isRaw}
        title="The text as it was written"
        onClick={() => setRaw(!isRaw)}
      >
        Raw
      </button>
      {isRaw ? <pre class="raw">{text}</pre> : <div class="markdown">{nodes}</div>}
    </div>
  );
}
