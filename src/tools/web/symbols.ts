import { oneLine } from "../../base/text.js";
import { absolute, attribute, type Element, find, isElement, type Node, textOf } from "./html.js";

const MAX_LABEL_LENGTH = 1000;
const MAX_FORMULA_DEPTH = 50;

/** What the page says that an icon means. */
export function labelOf(element: Element): string {
  const title = element.tagName === "svg" && element.childNodes.filter(isElement).find(isTitle);
  const label = attribute(element, "aria-label") || attribute(element, "title") || (title ? textOf(title) : "");
  return oneLine(label, MAX_LABEL_LENGTH);
}

function isTitle({ tagName }: Element): boolean {
  return tagName === "title";
}

/** For a cell with no words: the name by which a style sheet or a file draws its tick or cross. */
export function unlabelledIconIn(cell: Element): string {
  const nameOf = (element: Element): string => {
    const drawing = element.tagName === "svg" && find(element, ({ tagName }) => tagName === "use");
    const source = drawing ? attribute(drawing, "href") : element.tagName === "img" && attribute(element, "src");
    const classes = attribute(element, "class") ?? "";
    if (source && !source.startsWith("data:")) return source.split("?")[0]?.split(/[/#]/).at(-1) ?? "";
    return /^(i|svg)$/.test(element.tagName) || /icon|check|tick|cross/i.test(classes) ? classes : "";
  };
  const icon = find(cell, (element) => !/^$|spacer|blank|pixel|clear|^(s|1x1)\.gif/i.test(nameOf(element)));
  return icon ? `[icon: ${oneLine(nameOf(icon), 60)}]` : "";
}

function formula(node: Node, depth: number): string {
  if (!isElement(node)) return "value" in node ? node.value.trim() : "";
  if (depth > MAX_FORMULA_DEPTH) return textOf(node);
  const parts = node.childNodes.map((child) => formula(child, depth + 1)).filter(Boolean);
  const [first = "", second = "", third = ""] = parts;
  const forms: Record<string, string> = {
    msup: `${first}^{${second}}`,
    mover: `${first}^{${second}}`,
    msub: `${first}_{${second}}`,
    munder: `${first}_{${second}}`,
    msubsup: `${first}_{${second}}^{${third}}`,
    munderover: `${first}_{${second}}^{${third}}`,
    mfrac: attribute(node, "linethickness") === "0" ? `{${first} \\atop ${second}}` : `\\frac{${first}}{${second}}`,
    mroot: `\\sqrt[${second}]{${first}}`,
    semantics: first,
  };
  if (Object.hasOwn(forms, node.tagName)) return forms[node.tagName] ?? "";
  if (node.tagName === "msqrt") return `\\sqrt{${parts.join("")}}`;
  return parts.join(node.tagName === "mtr" ? " & " : node.tagName === "mtable" ? " \\\\ " : "");
}

function texOf(math: Element): string {
  const source = find(math, (element) => attribute(element, "encoding") === "application/x-tex");
  return attribute(math, "alttext") || (source ? textOf(source) : formula(math, 0));
}

function controlText(input: Element): string {
  const type = attribute(input, "type")?.toLowerCase();
  if (type === "checkbox" || type === "radio") return attribute(input, "checked") === undefined ? "[ ]" : "[x]";
  return type === "hidden" || type === "password" ? "" : (attribute(input, "value") ?? attribute(input, "alt") ?? "");
}

/** The text for an element that is not read through its children. Undefined for any other. */
export function symbolText(element: Element, base: URL): string | undefined {
  switch (element.tagName) {
    case "img": {
      const alt = oneLine(attribute(element, "alt") ?? "", MAX_LABEL_LENGTH) || labelOf(element);
      const url = absolute(attribute(element, "src"), base);
      return url && alt ? `![${alt}](${url.href})` : alt;
    }
    case "frame":
    case "iframe": {
      const url = absolute(attribute(element, "src"), base);
      const isBeacon = /^[01](px)?$/.test(attribute(element, "height") ?? "");
      return url && !isBeacon
        ? `[Frame: ${labelOf(element) || attribute(element, "name") || "unnamed"}](${url.href})`
        : "";
    }
    case "math":
      return `$${texOf(element).trim()}$`;
    case "script":
      return attribute(element, "type")?.startsWith("math/tex") ? `$${textOf(element).trim()}$` : "";
    case "input":
      return controlText(element);
    case "select": {
      const isOption = ({ tagName }: Element): boolean => tagName === "option";
      const chosen = find(element, (option) => isOption(option) && attribute(option, "selected") !== undefined);
      const option = chosen ?? find(element, isOption);
      return option ? `[${oneLine(textOf(option), MAX_LABEL_LENGTH)}]` : "";
    }
    case "progress":
    case "meter":
      return attribute(element, "value")?.concat(` of ${attribute(element, "max") ?? 1}`);
    default:
      return undefined;
  }
}
