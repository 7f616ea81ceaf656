import { fenceFor } from "../../base/code-span.js";
import { Flow, GAP } from "./flow.js";
import { absolute, attribute, childrenOf, type Element, isElement, type Node } from "./html.js";
import { labelOf, symbolText, unlabelledIconIn } from "./symbols.js";
import { type Table, tableText } from "./table.js";

/** Stands in the text where the URL's fragment points. The parser leaves no such character in a page. */
export const TARGET_MARK = "\0";
/** Of lists, quotations and tables, each of which copies all that it holds. */
const MAX_NESTING = 200;
/** The standard's own limit. */
const MAX_COLUMN_SPAN = 1000;
const MAX_BUTTON_ADDRESS = 120;

const names = (list: string): ReadonlySet<string> => new Set(list.split(" "));
const UNSHOWN = names("head title style desc metadata defs symbol datalist rp noembed noframes canvas audio video");
const PARAGRAPHS = names(
  "p section article main header footer nav aside figure address details dl form fieldset center hgroup search dialog",
);
const LINES = names("div dt dd summary figcaption legend caption tr");
/** These stand apart from their neighbours, even with no space between the tags. */
const BOXES = names("button label text td th time");
const CODE_BLOCKS = names("pre textarea xmp listing plaintext");
const TAGS_OF_ROLES = new Map(
  Object.entries({
    table: "table",
    grid: "table",
    row: "tr",
    cell: "td",
    gridcell: "td",
    columnheader: "th",
    rowheader: "th",
  }),
);
const MARKS = new Map(Object.entries({ b: "**", strong: "**", i: "_", em: "_", s: "~~", del: "~~", strike: "~~" }));

/** What the elements around a node have made of it. */
interface Scope {
  flow: Flow;
  nesting: number;
  /** The marks and the like that are open, and need not be opened again. */
  open: readonly string[];
  keepsSpace?: boolean;
  /** A `pre` in which each `code` is a listing of its own, such as one version of an example. */
  listings?: Element;
  list?: { next: number; step: number; type: string } | undefined;
  table?: Table | undefined;
}

function numberIn(element: Element, name: string): number | undefined {
  const number = Number.parseInt(attribute(element, name) ?? "", 10);
  return Number.isNaN(number) ? undefined : number;
}

function numeral(number: number, type: string): string {
  const roman = (digit: number, [one = "", five = "", ten = ""]: string): string =>
    digit === 9 ? one + ten : digit === 4 ? one + five : (digit > 4 ? five : "") + one.repeat(digit % 5);
  let text = String(number);
  if (/^a$/i.test(type) && number >= 1 && number <= 26) text = String.fromCharCode(96 + number);
  if (/^i$/i.test(type) && number >= 1 && number < 100)
    text = roman(Math.floor(number / 10), "xlc") + roman(number % 10, "ivx");
  return /[AI]/.test(type) ? text.toUpperCase() : text;
}

/** Writes a page as Markdown for a model, so with no escapes. It keeps its own stack, as a page can be very deep. */
export class MarkdownWriter {
  readonly #base: URL;
  readonly #skips: (element: Element) => boolean;
  readonly #target: Element | undefined;
  readonly #steps: ([Node, Scope] | (() => void))[] = [];
  #isAtTarget = false;

  constructor(base: URL, skips: (element: Element) => boolean, target?: Element) {
    [this.#base, this.#skips, this.#target] = [base, skips, target];
  }

  write(root: Element): string {
    const flow = new Flow();
    this.#steps.push([root, { flow, nesting: 0, open: [] }]);
    for (let step = this.#steps.pop(); step; step = this.#steps.pop()) {
      if (typeof step === "function") step();
      else if (isElement(step[0])) this.#enter(step[0], step[1]);
      else if ("value" in step[0]) this.#text(step[0].value, step[1]);
    }
    return flow.text;
  }

  #text(written: string, { flow, keepsSpace }: Scope): void {
    let text = written.replace(/[\u00ad\u200b]/g, "");
    if (this.#isAtTarget && text.trim()) {
      text = text.replace(/\S/u, `${TARGET_MARK}$&`);
      this.#isAtTarget = false;
    }
    if (keepsSpace) flow.add(text.replaceAll("\u00a0", " "));
    else flow.addWords(text);
  }

  #enter(element: Element, outer: Scope): void {
    if (element === this.#target) this.#isAtTarget = true;
    if (UNSHOWN.has(element.tagName) || this.#skips(element)) return;
    const isInCode = outer.open.includes("pre");
    const isAmongListings = element.parentNode === outer.listings;
    // These copy a listing, or switch between its versions.
    if ((isInCode || isAmongListings) && (element.tagName === "button" || element.tagName === "input")) return;
    const symbol = symbolText(element, this.#base);
    if (symbol !== undefined) return this.#symbol(symbol, element, outer);

    const role = attribute(element, "role") ?? "";
    const tag = isAmongListings && element.tagName === "code" ? "pre" : (TAGS_OF_ROLES.get(role) ?? element.tagName);
    const style = attribute(element, "style") ?? "";
    let scope = /white-space\s*:\s*(pre|break)/i.test(style) ? { ...outer, keepsSpace: true } : outer;
    if (tag === "br") return scope.keepsSpace ? scope.flow.add("\n") : scope.flow.breakLine();
    if (PARAGRAPHS.has(tag)) this.#apart(scope, isInCode ? GAP.line : GAP.paragraph);
    else if (LINES.has(tag) || (isInCode && tag === "li")) this.#apart(scope, GAP.line);
    else if (BOXES.has(tag) && !isInCode) this.#apart(scope, GAP.space);
    // An empty `i` is an icon, and stresses nothing.
    const isIcon = tag === "i" && (element.childNodes.length === 0 || isGlyph(element));
    if (!isInCode && !isIcon) scope = this.#inline(tag, element, this.#block(tag, element, scope));
    if (tag === "sup" || tag === "sub")
      // A footnote's mark is plain as it is.
      scope = this.#gather(scope, (text) => (text.startsWith("[") ? text : `<${tag}>${text}</${tag}>`));
    if (/line-through/i.test(style) || (isInCode && MARKS.get(tag) === "~~")) scope = this.#mark(scope, "~~");

    const label = isInCode ? "" : labelOf(element);
    if (label && (role === "img" || tag === "svg" || isGlyph(element))) return this.#symbol(label, element, scope);
    // An element that shows nothing else is an icon.
    if (label) this.#ifEmpty(scope, () => this.#symbol(label, element, scope));
    for (const child of childrenOf(element).toReversed()) this.#steps.push([child, scope]);
  }

  #symbol(text: string, { tagName }: Element, { flow }: Scope): void {
    const gap = text === "" || /^(math|script|img)$/.test(tagName) ? GAP.none : GAP.space;
    flow.part(gap);
    flow.add(text);
    flow.part(gap);
  }

  #block(tag: string, element: Element, scope: Scope): Scope {
    const { flow, list, table } = scope;
    const block = (dress: (text: string) => string, changes?: Partial<Scope>): Scope => {
      this.#apart(scope, GAP.paragraph);
      return this.#gather(scope, dress, changes);
    };
    if (table && (CODE_BLOCKS.has(tag) || /^h[1-6]$/.test(tag))) table.hasBlocks = true;
    if (tag === "pre" && holdsListings(element)) return { ...scope, listings: element };
    if (CODE_BLOCKS.has(tag))
      return block((code) => codeBlock(code, element), { keepsSpace: true, open: [...scope.open, "pre"] });
    if (/^h[1-6]$/.test(tag)) return block((text) => `${"#".repeat(Number(tag[1]))} ${text.replace(/\n+/g, " ")}`);
    switch (tag) {
      case "blockquote":
        return block((text) => text.replace(/^/gm, "> "));
      case "hr":
        this.#apart(scope, GAP.paragraph);
        flow.add("---");
        return scope;
      case "ul":
      case "menu":
      case "ol":
        this.#apart(scope, scope.open.includes("li") ? GAP.line : GAP.paragraph);
        return { ...scope, list: tag === "ol" ? countOf(element) : undefined };
      case "li": {
        const number = numberIn(element, "value") ?? list?.next ?? 0;
        if (list) list.next = number + list.step;
        const marker = list ? `${numeral(number, list.type)}. ` : "- ";
        this.#apart(scope, GAP.line);
        const indented = (text: string): string => marker + text.replace(/\n(?=.)/g, `\n${" ".repeat(marker.length)}`);
        return this.#gather(scope, indented, { open: [...scope.open, "li"] });
      }
      default:
        return this.#tablePart(tag, element, scope);
    }
  }

  #tablePart(tag: string, element: Element, scope: Scope): Scope {
    const { flow, table } = scope;
    if (tag === "table") {
      this.#apart(scope, GAP.paragraph);
      if (/^(presentation|none)$/.test(attribute(element, "role") ?? "")) return { ...scope, table: undefined };
      const inner: Table = { groups: [[]] };
      this.#steps.push(() => {
        flow.part(GAP.paragraph);
        const text = tableText(inner);
        if (table && text.includes("| --- |")) table.hasTable = true;
        flow.add(text);
      });
      return { ...scope, table: inner };
    }
    if (/^t(head|body|foot)$/.test(tag)) table?.groups.push([]);
    if (tag === "tr") table?.groups.at(-1)?.push([]);
    const row = table?.groups.at(-1)?.at(-1);
    if (!row || (tag !== "td" && tag !== "th")) return scope;
    const rows = numberIn(element, "rowspan") ?? 1;
    const cell = {
      text: "",
      isHeading: tag === "th" || isInHead(element),
      columns: Math.min(Math.max(1, numberIn(element, "colspan") ?? 1), MAX_COLUMN_SPAN),
      rows: rows === 0 ? Infinity : Math.max(1, rows),
    };
    row.push(cell);
    const inner = deeper(scope);
    this.#steps.push(() => (cell.text = inner.flow.text || unlabelledIconIn(element)));
    return inner;
  }

  #inline(tag: string, element: Element, scope: Scope): Scope {
    const mark = MARKS.get(tag);
    if (mark) return scope.open.includes("code") && mark !== "~~" ? scope : this.#mark(scope, mark);
    if (tag === "q") return this.#gather(scope, (text) => `“${text}”`);
    if (tag === "rt") return this.#gather(scope, (text) => `(${text})`);
    if (scope.open.includes(tag)) return scope;
    const open = { open: [...scope.open, tag] };
    if (tag === "code") return this.#gather(scope, codeSpan, open);
    const href = tag === "a" ? attribute(element, "href") : undefined;
    const url = href?.startsWith("#") ? undefined : absolute(href, this.#base);
    if (!url) return scope;
    // Such a button opens an example in a playground, and its address is the example again.
    if (url.href.length > MAX_BUTTON_ADDRESS && element.childNodes.length === 0) return scope;
    // A link around a whole card must not flatten its table or its code.
    const link = (text: string): string =>
      /^(\||```)/m.test(text) ? `${text}\n\n<${url.href}>` : `[${text.replace(/\n+/g, " ")}](${url.href})`;
    return this.#gather(scope, link, open);
  }

  #mark(scope: Scope, mark: string): Scope {
    if (scope.open.includes(mark)) return scope;
    // Emphasis over several blocks is a tag that was left open. What is struck out is so however long it is.
    const dress = (text: string): string => (mark !== "~~" && text.includes("\n") ? text : mark + text + mark);
    return this.#gather(scope, dress, { open: [...scope.open, mark] });
  }

  #apart({ flow }: Scope, gap: Flow["after"]): void {
    flow.part(gap);
    this.#steps.push(() => flow.part(gap));
  }

  #ifEmpty({ flow }: Scope, act: () => void): void {
    const { length } = flow.text;
    this.#steps.push(() => flow.text.length === length && act());
  }

  /** The scope for an element's children, whose text is dressed once it is whole. */
  #gather(scope: Scope, dress: (text: string) => string, changes?: Partial<Scope>): Scope {
    const inner = { ...deeper(scope), ...changes };
    const { flow } = inner;
    this.#steps.push(() => scope.flow.addInPlaceOf(flow, flow.text.trim() === "" ? flow.text : dress(flow.text)));
    return inner;
  }
}

function deeper(scope: Scope): Scope {
  if (scope.nesting === MAX_NESTING) throw new Error(`The page nests lists or tables more than ${MAX_NESTING} deep.`);
  return { ...scope, flow: new Flow(), nesting: scope.nesting + 1 };
}

function isInHead({ parentNode: row }: Element): boolean {
  return isElement(row) && row.parentNode?.nodeName === "thead";
}

function holdsListings({ childNodes }: Element): boolean {
  const hasWords = childNodes.some((node) => "value" in node && node.value.trim() !== "");
  return !hasWords && childNodes.filter(({ nodeName }) => nodeName === "code").length > 1;
}

/** An icon font's letters mean nothing in any other. */
function isGlyph({ childNodes: [only, second] }: Element): boolean {
  return only !== undefined && !second && "value" in only && /^\s*\p{Co}\s*$/u.test(only.value);
}

function countOf(list: Element): NonNullable<Scope["list"]> {
  const isReversed = attribute(list, "reversed") !== undefined;
  const first = isReversed ? list.childNodes.filter(({ nodeName }) => nodeName === "li").length : 1;
  return { next: numberIn(list, "start") ?? first, step: isReversed ? -1 : 1, type: attribute(list, "type") ?? "1" };
}

function codeSpan(code: string): string {
  const fence = fenceFor(code, 1);
  return fence.length > 1 ? `${fence} ${code} ${fence}` : fence + code + fence;
}

function codeBlock(code: string, pre: Element): string {
  const classes = [pre, ...pre.childNodes.filter(isElement).slice(0, 3)].map((each) => attribute(each, "class"));
  const language = /\blanguage-([\w+#-]+)/.exec(classes.join(" "))?.[1] ?? "";
  const fence = fenceFor(code, 3);
  return `${fence}${language}\n${code.replace(/^\n+/, "").trimEnd()}\n${fence}`;
}
