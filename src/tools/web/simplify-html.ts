const MOST_DEPTH = 150;
const MOST_ELEMENTS = 40_000;
const MOST_CHARS = 3_000_000;
/** The converter takes quadratic time over such a run. */
const LONG_BLANK = /(?:\s|&nbsp;|<br>){200,}/g;

const names = (list: string): ReadonlySet<string> => new Set(list.split(" "));
/** Left out with all that they hold. */
const SKIPPED = names("script style noscript template svg iframe textarea select title");
const EMPTY = names("br hr img");
/** Elements that shape Markdown. Any other is left out, but for what it holds. */
const KEPT = names(
  "a b strong i em code pre blockquote h1 h2 h3 h4 h5 h6 p ul ol li dl dt dd table thead tbody tfoot tr th td " +
    "div section article main header footer nav aside figure figcaption address details summary caption",
);
/** Elements whose end tags are commonly left out, by the start tags that imply them. */
const IMPLIED_ENDS = new Map(
  Object.entries({
    a: names("a"),
    p: names("p"),
    li: names("li p"),
    dt: names("dt dd p"),
    dd: names("dt dd p"),
    td: names("td th p"),
    th: names("td th p"),
    tr: names("tr td th p"),
  }),
);
const KEPT_ATTRIBUTES = new Map(Object.entries({ a: ["href"], img: ["src", "alt"], code: ["class"], ol: ["start"] }));

interface Tag {
  name: string;
  closes: boolean;
  attributes: string;
  start: number;
  end: number;
}

/** Where a match of `pattern`, a global one, first ends from `from` on, or else the end of the text. */
function endOf(pattern: RegExp, html: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.test(html) ? pattern.lastIndex : html.length;
}

/** The next tag. A comment or declaration is one without a name. */
function nextTag(html: string, from: number): Tag | undefined {
  const opening = /<(?:(\/?)([a-z][^\s/>]*)|!--|[!?])/gi;
  opening.lastIndex = from;
  const match = opening.exec(html);
  if (!match) return undefined;
  const inside = opening.lastIndex;
  let end = match[0] === "<!--" ? endOf(/-->/g, html, inside - 2) : inside;
  while (match[0] !== "<!--" && end < html.length) {
    end = endOf(/>|=\s*["']/g, html, end);
    const last = html[end - 1];
    if (last !== '"' && last !== "'") break;
    end = html.indexOf(last, end) + 1 || html.length;
  }
  const name = match[2]?.toLowerCase() ?? "";
  return { name, closes: match[1] === "/", attributes: html.slice(inside, end - 1), start: match.index, end };
}

function attributeOf({ attributes }: Tag, name: string): string | undefined {
  const match = new RegExp(`(?:^|[\\s"'])${name}\\s*=\\s*(?:"([^"]*)"|'([^']*)'|([^\\s"']+))`, "i").exec(attributes);
  const value = match?.[1] ?? match?.[2] ?? match?.[3];
  return value?.startsWith("data:") ? undefined : value;
}

function startTag(tag: Tag): string {
  const attributes = (KEPT_ATTRIBUTES.get(tag.name) ?? []).map((name) => {
    const value = attributeOf(tag, name);
    return value === undefined ? "" : ` ${name}="${value.replaceAll('"', "&quot;")}"`;
  });
  const span = /^t[dh]$/.test(tag.name) ? Number(attributeOf(tag, "colspan")) : 1;
  return `<${tag.name}${attributes.join("")}${span > 1 ? ` colspan="${Math.min(span, 20)}"` : ""}>`;
}

/**
 * Cuts a page down to the markup that Markdown can show, in one pass. The converter takes time and memory far out of
 * proportion on a page that is deep or huge, so such a page is refused here.
 */
export function simplifyHtml(html: string): { body: string; title: string; base: string | undefined } {
  const open: string[] = [];
  let [body, title, at, elements] = ["", "", 0, 0];
  let base: string | undefined;
  const closeDownTo = (depth: number): void => {
    while (open.length > depth) body += `</${open.pop()}>`;
  };
  for (;;) {
    const tag = nextTag(html, at);
    // A stray bracket must not join what follows a dropped tag to make a new one.
    body += html.slice(at, Math.min(tag?.start ?? html.length, at + MOST_CHARS + 1)).replaceAll("<", "&lt;");
    if (open.length > MOST_DEPTH) throw new Error(`The page nests its elements more than ${MOST_DEPTH} deep.`);
    if (elements > MOST_ELEMENTS || body.length > MOST_CHARS)
      throw new Error("The page is too large to convert to text.");
    if (!tag) return { body: body.replace(LONG_BLANK, "\n"), title, base };
    const { name } = tag;
    at = tag.end;

    if (tag.closes) {
      if (KEPT.has(name) && open.includes(name)) closeDownTo(open.lastIndexOf(name));
    } else if (SKIPPED.has(name) && !(name === "svg" && tag.attributes.endsWith("/"))) {
      at = endOf(new RegExp(`</${name}\\s*>`, "gi"), html, at);
      if (name === "title") title ||= html.slice(tag.end, Math.min(at, tag.end + 1000)).split("<")[0] ?? "";
    } else if (name === "base") base ??= attributeOf(tag, "href");
    else if (KEPT.has(name) || EMPTY.has(name)) {
      closeDownTo(open.findLastIndex((outer) => !IMPLIED_ENDS.get(name)?.has(outer)) + 1);
      body += startTag(tag);
      elements++;
      if (KEPT.has(name)) open.push(name);
    }
  }
}
