import { type DefaultTreeAdapterTypes, defaultTreeAdapter, parse } from "parse5";

export type Element = DefaultTreeAdapterTypes.Element;
export type Node = DefaultTreeAdapterTypes.ChildNode;

/** The standard's parser takes quadratic time in the depth. Old pages reach thousands, by tags that they never close. */
const MAX_DEPTH = 12_000;
const MAX_ELEMENTS = 500_000;
/** The parser takes tens of bytes for each character of an attribute, and an embedded file has millions. */
const EMBEDDED_FILE = /(?<=[="'(]data:[\w/+.;=-]{0,80};base64,)[\w+/=]{1000,}/g;

/** Every element of the page, in a browser's tree. The first is `html`. */
export function parseHtml(html: string): [Element, ...Element[]] {
  const elements: Element[] = [];
  let depth = 0;
  parse(html.replace(EMBEDDED_FILE, "…"), {
    scriptingEnabled: false,
    treeAdapter: {
      ...defaultTreeAdapter,
      createElement(...args) {
        const element = defaultTreeAdapter.createElement(...args);
        if (elements.push(element) > MAX_ELEMENTS) throw new Error(`The page has over ${MAX_ELEMENTS} elements.`);
        return element;
      },
      onItemPush() {
        if (++depth > MAX_DEPTH) throw new Error(`The page nests its elements more than ${MAX_DEPTH} deep.`);
      },
      onItemPop() {
        depth--;
      },
    },
  });
  return elements as [Element, ...Element[]];
}

export function isElement(node: Node | DefaultTreeAdapterTypes.ParentNode | null | undefined): node is Element {
  return node !== null && node !== undefined && "tagName" in node;
}

export function attribute({ attrs }: Element, name: string): string | undefined {
  return attrs.find((each) => each.name === name)?.value;
}

/** A template counts only if it is a shadow root, which a browser shows. */
export function childrenOf(element: Element): Node[] {
  const isShadowRoot = "content" in element && attribute(element, "shadowrootmode") !== undefined;
  return (isShadowRoot ? (element as DefaultTreeAdapterTypes.Template).content : element).childNodes;
}

export function* descendants(element: Element): Generator<Node> {
  const pending = element.childNodes.toReversed();
  for (let node = pending.pop(); node; node = pending.pop()) {
    yield node;
    if (isElement(node)) for (const child of node.childNodes.toReversed()) pending.push(child);
  }
}

export function find(element: Element, test: (descendant: Element) => boolean): Element | undefined {
  for (const node of descendants(element)) if (isElement(node) && test(node)) return node;
  return undefined;
}

export function textOf(element: Element): string {
  return Array.from(descendants(element), (node) => ("value" in node ? node.value : "")).join("");
}

/** An address that an agent could follow. */
export function absolute(reference: string | undefined, base: URL): URL | undefined {
  const url = reference && URL.canParse(reference, base.href) ? new URL(reference, base) : undefined;
  return url && /^(https?|mailto):$/.test(url.protocol) ? url : undefined;
}

const HIDING_STYLE = /(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)/i;

/** Tells what a reader never gets to see. What a click or the page's own loading would reveal is not among that. */
export function hiddenAmong(elements: readonly Element[]): (element: Element) => boolean {
  const controlled = new Set(elements.flatMap((element) => attribute(element, "aria-controls")?.split(/\s+/) ?? []));
  const isRevealed = (element: Element): boolean => {
    const id = attribute(element, "id") ?? "";
    return (
      attribute(element, "hidden") === "until-found" ||
      attribute(element, "role") === "tabpanel" ||
      controlled.has(id) ||
      // React streams the parts of a page under such ids.
      id.startsWith("S:") ||
      isContent(element) ||
      find(element, isContent) !== undefined
    );
  };
  return (element) =>
    (attribute(element, "hidden") !== undefined || HIDING_STYLE.test(attribute(element, "style") ?? "")) &&
    !isRevealed(element);
}

function isContent({ tagName }: Element): boolean {
  return tagName === "body" || tagName === "main" || tagName === "article" || tagName === "h1";
}
