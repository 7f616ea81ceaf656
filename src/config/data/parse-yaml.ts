import { dirname } from "node:path";
import {
  Composer,
  type CST,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type ParsedNode,
  Parser,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import { UsageError } from "../../base/errors.js";
import { MAX_NESTING, TOO_DEEP } from "../../base/nesting.js";
import { ValueCount } from "./value-count.js";
import { addField, type Fields, type Place, Value } from "./value.js";

const MAX_MIB = 16;
/** The parser takes some hundred bytes for each word, sign and indent, before any value can be counted. */
const MAX_TOKENS = 2_000_000;
/** An alias of a long text is copied wherever it is used, so it counts as many values. */
const CHARS_A_VALUE = 100;

/** The library's own first two stages, stopped as soon as the file is past a limit. */
function* syntaxOf(path: string, text: string, lineCounter: LineCounter): Generator<CST.Token> {
  const tooLarge = (most: string): Error =>
    new UsageError(`${path}:1: is over the ${most} that YAML may take. Put the cases in a JSONL file.`);
  if (text.length > MAX_MIB * 2 ** 20) throw tooLarge(`${MAX_MIB} MiB`);
  const parser = new Parser(lineCounter.addNewLine);
  lineCounter.addNewLine(0);
  let tokens = 0;
  for (const token of new Lexer().lex(text)) {
    if (++tokens > MAX_TOKENS) throw tooLarge(`${MAX_TOKENS} tokens`);
    yield* parser.next(token);
    // The stack also holds the document and a scalar.
    if (parser.stack.length > MAX_NESTING + 2)
      throw new UsageError(`${path}:${lineCounter.lineStarts.length}: is ${TOO_DEEP}.`);
  }
  yield* parser.end();
}

/** Several documents in a file are read as a list. */
export function parseYaml(path: string, text: string): Value {
  const lineCounter = new LineCounter();
  const folder = dirname(path);
  const placeAt = (offset: number): Place => ({ origin: `${path}:${lineCounter.linePos(offset).line}`, folder });
  // The library's own search for a repeated key, or for an anchor, takes quadratic time.
  const documents = [...new Composer({ uniqueKeys: false, schema: "core" }).compose(syntaxOf(path, text, lineCounter))];
  const anchors = new Map<string, { value: Value; size: number }>();
  const count = new ValueCount(path);

  const fieldsOf = (node: YAMLMap.Parsed, depth: number): Fields => {
    const own: Fields = new Map();
    const merged: [string, Value][] = [];
    for (const pair of node.items) {
      const key = valueOf(pair.key, placeAt(pair.key.range[0]), depth);
      const value = valueOf(pair.value, key.place, depth);
      if (key.content !== "<<") addField(own, key.text("a key"), value);
      else for (const base of value.items()) merged.unshift(...base.fields("what << merges"));
    }
    return merged.length > 0 ? new Map([...merged, ...own]) : own;
  };

  const valueOf = (node: ParsedNode | null, place: Place, depth: number): Value => {
    const countBefore = count.total;
    count.add();
    let value = new Value(null, place);
    if (isAlias(node)) {
      const anchor = anchors.get(node.source) ?? value.fail(`no anchor &${node.source} comes before this alias.`);
      count.add(anchor.size);
      return anchor.value;
    }
    if (depth === MAX_NESTING && (isMap(node) || isSeq(node))) value.fail(`is ${TOO_DEEP}.`);
    if (isMap(node)) value = value.with(fieldsOf(node, depth + 1));
    else if (isSeq(node))
      value = value.with(node.items.map((item) => valueOf(item, placeAt(item.range[0]), depth + 1)));
    else if (isScalar(node)) {
      count.add(Math.floor(node.source.length / CHARS_A_VALUE));
      const isPlain = node.value === null || typeof node.value !== "object";
      value = new Value(isPlain ? (node.value as Value["content"]) : node.source, place, node.source);
    }
    if (node?.anchor) anchors.set(node.anchor, { value, size: count.total - countBefore });
    return value;
  };

  const roots = documents
    .map(({ errors: [error], contents }) => {
      if (error) throw new UsageError(`${placeAt(error.pos[0]).origin}: not valid YAML: ${causeOf(error, text)}.`);
      return valueOf(contents, placeAt(contents?.range[0] ?? 0), 0);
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
