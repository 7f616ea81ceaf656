import { isRecord } from "../../base/records.js";
import type { Node, ParseError } from "jsonc-parser";
import { UsageError } from "../../base/errors.js";
import { MAX_NESTING, TOO_DEEP } from "../../base/nesting.js";
import { type Document, type KeyPath } from "./document.js";
import { isDamaged, lineFinder, MAX_FILE_BYTES, notUtf8, readText } from "./text-file.js";

/** Under these keys, a repeated key would silently replace a guard. */
const GUARD_KEYS = new Set<unknown>(["permissions", "deny", "ask", "hooks", "sandbox"]);

/** Undefined if there is no such file. */
export async function readJson(path: string, maxBytes?: number): Promise<Document | undefined> {
  const text = readText(path, maxBytes);
  if (text === undefined) return undefined;
  return text.length > MAX_FILE_BYTES ? parsePlainJson(path, text) : parseJson(path, text);
}

/** Reads a JSON object, which may have comments and trailing commas. An empty file has no fields. */
export async function parseJson(path: string, text: string): Promise<Document> {
  const { parseTree, printParseErrorCode } = await import("jsonc-parser");
  const hasDamage = text.includes("\uFFFD") && isDamaged(path);
  const lineAt = lineFinder(text);
  const originAt = (offset: number): string => `${path}:${lineAt(offset)}`;

  /** `topKey` is the key of the file's own object that the node is under. */
  const valueOf = (node: Node, depth: number, topKey?: unknown): unknown => {
    if (node.children && depth === MAX_NESTING) throw new UsageError(`${originAt(node.offset)}: is ${TOO_DEEP}.`);
    if (node.type === "array") return node.children?.map((child) => valueOf(child, depth + 1, topKey));
    if (node.type !== "object") {
      if (String(node.value).includes("\uFFFD") && hasDamage) throw new UsageError(notUtf8(originAt(node.offset)));
      return node.value;
    }
    const fields = new Map<string, unknown>();
    for (const property of node.children ?? []) {
      const [{ value: key }, value] = property.children as [Node, Node];
      if (fields.has(key) && GUARD_KEYS.has(topKey ?? key)) {
        throw new UsageError(`${originAt(property.offset)}: "${key}" is given twice. Merge the two.`);
      }
      fields.set(key, valueOf(value, depth + 1, topKey ?? key));
    }
    return Object.fromEntries(fields);
  };

  try {
    const errors: ParseError[] = [];
    const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors[0]) {
      const problem = printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, " $&");
      throw new UsageError(`${originAt(errors[0].offset)}: not valid JSON: ${problem.toLowerCase()}.`);
    }
    const fields = root ? valueOf(root, 0) : {};
    if (!isRecord(fields)) throw new UsageError(`${path}:1: must hold a JSON object, in braces.`);
    return { path, fields, origin: (keys) => originAt(root ? offsetOf(root, keys) : 0) };
  } catch (error) {
    throw error instanceof RangeError ? new UsageError(`${path}:1: is ${TOO_DEEP}.`) : error;
  }
}

/** For a large file that a program wrote. It knows no lines, as a tree of them takes many times the file's size. */
export function parsePlainJson(path: string, text: string): Document {
  try {
    const fields: unknown = JSON.parse(text);
    return { path, fields: isRecord(fields) ? fields : {}, origin: () => `${path}:1` };
  } catch {
    // The parser's message would quote the file, which may hold keys.
    throw new UsageError(`${path}:1: not valid JSON.`);
  }
}

const nodesByKey = new WeakMap<Node, Map<unknown, Node | undefined>>();

function nodeAt(holder: Node, key: unknown): Node | undefined {
  if (holder.type === "array") return holder.children?.[Number(key)];
  if (!nodesByKey.has(holder)) {
    nodesByKey.set(holder, new Map(holder.children?.map(({ children = [] }) => [children[0]?.value, children[1]])));
  }
  return nodesByKey.get(holder)?.get(key);
}

function offsetOf(node: Node, [key, ...rest]: KeyPath): number {
  const child = nodeAt(node, key);
  if (child) return offsetOf(child, rest);
  return node.parent?.type === "property" ? node.parent.offset : node.offset;
}
