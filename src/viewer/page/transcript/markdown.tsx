import MarkdownIt, { type Token } from "markdown-it";
import { type ComponentChildren, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";

const parser = MarkdownIt({ html: false, breaks: true });
const WEB_ADDRESS = /^https?:\/\//i;
// What is refused here stays the text that was written.
parser.validateLink = (url): boolean => WEB_ADDRESS.test(url);

function leaf(token: Token): ComponentChildren {
  switch (token.type) {
    case "inline":
      return nodesOf(token.children ?? []);
    case "code_inline":
      return <code>{token.content}</code>;
    case "fence":
    case "code_block":
      return <pre>{token.content.trimEnd()}</pre>;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    case "image":
      return `![${token.content}](${token.attrGet("src")})`;
    default:
      return token.content;
  }
}

function branch(token: Token, children: ComponentChildren[]): ComponentChildren {
  if (token.hidden) return children;
  if (token.tag === "ol") return <ol start={Number(token.attrGet("start") ?? 1)}>{children}</ol>;
  if (token.tag !== "a") return h(/^h\d$/.test(token.tag) ? "h4" : token.tag, null, children);
  const href = String(token.attrGet("href"));
  return WEB_ADDRESS.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noreferrer noopener">
      {children}
    </a>
  ) : (
    children
  );
}

function nodesOf(tokens: readonly Token[]): ComponentChildren[] {
  const outer: [Token, ComponentChildren[]][] = [];
  let siblings: ComponentChildren[] = [];
  for (const token of tokens) {
    const closed = token.nesting === -1 && outer.pop();
    if (closed) {
      closed[1].push(branch(closed[0], siblings));
      siblings = closed[1];
    } else if (token.nesting === 1) {
      outer.push([token, siblings]);
      siblings = [];
    } else siblings.push(leaf(token));
  }
  return siblings;
}

/** Elements are made from the parser's tokens, so no string ever becomes HTML. */
export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => <div class="markdown">{nodesOf(parser.parse(text, {}))}</div>, [text]);
}
