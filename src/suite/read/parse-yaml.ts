import { dirname } from "node:path";
import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type ParsedNode,
  parseAllDocuments,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import { UsageError } from "../../base/errors.js";
import { addField, type Fields, type Place, Value } from "./value.js";

/** Aliases of aliases can stand for billions of values. */
const MOST_VALUES = 20_000_000;

/** Several documents in a file are read as a list. */
export function parseYaml(path: string, text: string): Value {
  const lineCounter = new LineCounter();
  const folder = dirname(path);
  const placeAt = (offset: number): Place => ({ origin: `${path}:${lineCounter.linePos(offset).line}`, folder });
  // The library's own search for a repeated key, or for an anchor, takes quadratic time.
  const documents = parseAllDocuments(text, { lineCounter, uniqueKeys: false, prettyErrors: false, schema: "core" });
  const anchors = new Map<string, { value: Value; size: number }>();
  let valueCount = 0;

  const fieldsOf = (node: YAMLMap.Parsed): Fields => {
    const own: Fields = new Map();
    const merged: [string, Value][] = [];
    for (const pair of node.items) {
      const key = valueOf(pair.key, placeAt(pair.key.range[0]));
      const value = valueOf(pair.value, key.place);
      if (key.content !== "<<") addField(own, key.text("a key"), value);
      else for (const base of value.items()) merged.unshift(...base.fields("what << merges"));
    }
    return merged.length > 0 ? new Map([...merged, ...own]) : own;
  };

  const valueOf = (node: ParsedNode | null, place: Place): Value => {
    const countBefore = valueCount++;
    let value = new Value(null, place);
    if (isAlias(node)) {
      const anchor = anchors.get(node.source) ?? value.fail(`no anchor &${node.source} comes before this alias.`);
      valueCount += anchor.size;
      return valueCount > MOST_VALUES ? value.fail("its aliases stand for too many values.") : anchor.value;
    }
    if (isMap(node)) value = value.with(fieldsOf(node));
    else if (isSeq(node)) value = value.with(node.items.map((item) => valueOf(item, placeAt(item.range[0]))));
    else if (isScalar(node)) {
      const isPlain = node.value === null || typeof node.value !== "object";
      value = new Value(isPlain ? (node.value as Value["content"]) : node.source, place, node.source);
    }
    if (node?.anchor) anchors.set(node.anchor, { value, size: valueCount - countBefore });
    return value;
  };

  const roots = documents
    .map(({ errors: [error], contents }) => {
      if (error) throw new UsageError(`${placeAt(error.pos[0]).origin}: not valid YAML: ${causeOf(error, text)}.`);
      return valueOf(contents, placeAt(contents?.range[0] ?? 0));
    })
    .filter((root) => !root.isBlank);
  const all = roots.flatMap((root) => root.items());
  return roots.length === 1 ? (roots[0] as Value) : new Value(all, { origin: `${path}:1`, folder });
}

/** The parser's own words do not name the characters that cannot be seen. */
function causeOf({ message, pos: [offset] }: YAMLError, text: string): string {
  const line = text.slice(text.lastIndexOf("\n", offset - 1) + 1).split("\n", 1)[0] ?? "";
  if (/^ *\t/.test(line)) return "indent with spaces, not tabs";
  return /(^ *|[:-])\u00A0/.test(line) ? "this line has a no-break space. Type a plain one" : message;
}
