import { type AnyNode, parse, type Program } from "acorn";
import type * as z from "zod";
import { UsageError } from "../base/errors.js";
import { fitsBytes } from "../base/text.js";
import { MAX_FILE_BYTES } from "../config/files/text-file.js";
import { type WorkflowMeta, type WorkflowSource, workflowMetaSchema } from "../transcript/workflow-records.js";

const EXAMPLE = 'export const meta = { name: "audit", description: "Finds bugs" }';
/** The sandbox defines it, and learns from it at which line a script waits. */
export const AT_LINE = "__broodAtLine";

export interface Script extends WorkflowSource {
  meta: WorkflowMeta;
  /** The source as the body of an async function, line for line. */
  body: string;
}

function refusal(file: string, node: AnyNode | undefined, message: string): UsageError {
  return new UsageError(`${file}:${node?.loc?.start.line ?? 1}: ${message}`);
}

function syntaxOf({ source, file }: WorkflowSource): Program {
  try {
    return parse(source, {
      ecmaVersion: 2025,
      sourceType: "module",
      allowReturnOutsideFunction: true,
      locations: true,
    });
  } catch (error) {
    const { message, loc } = error as SyntaxError & { loc?: { line: number } };
    throw new UsageError(
      `${file}:${loc?.line ?? 1}: ${message.replace(/ \(\d+:\d+\)$/, "")}. A workflow is plain JavaScript.`,
    );
  }
}

/** The value of a literal, which is read without running anything. */
function literalOf(node: AnyNode | null, file: string): unknown {
  if (node?.type === "Literal") return node.value;
  if (node?.type === "TemplateLiteral" && node.expressions.length === 0) return node.quasis[0]?.value.cooked;
  if (node?.type === "ArrayExpression") return node.elements.map((element) => literalOf(element, file));
  if (node?.type === "UnaryExpression" && node.operator === "-") return -Number(literalOf(node.argument, file));
  if (node?.type === "BinaryExpression" && node.operator === "+")
    return [node.left, node.right].map((side) => literalOf(side, file)).join("");
  if (
    node?.type === "ObjectExpression" &&
    node.properties.every((each) => each.type === "Property" && !each.computed)
  ) {
    const fields = node.properties.flatMap((each) => (each.type === "Property" ? [each] : []));
    return Object.fromEntries(
      fields.map(({ key, value }) => [
        key.type === "Identifier" ? key.name : literalOf(key, file),
        literalOf(value, file),
      ]),
    );
  }
  throw refusal(file, node ?? undefined, "meta must be a plain literal, with no variables, calls or spreads.");
}

function metaOf(first: AnyNode | undefined, file: string): WorkflowMeta {
  const declaration = first?.type === "ExportNamedDeclaration" ? first.declaration : undefined;
  const declared = declaration?.type === "VariableDeclaration" ? declaration.declarations[0] : undefined;
  if (declared?.id.type !== "Identifier" || declared.id.name !== "meta" || !declared.init)
    throw refusal(file, first, `a workflow must begin with its meta, as in: ${EXAMPLE}`);
  const meta = workflowMetaSchema.safeParse(literalOf(declared.init, file));
  if (meta.success) return meta.data;
  const { path, message } = meta.error.issues[0] as z.core.$ZodIssue;
  throw refusal(file, first, `${["meta", ...path].join(".")} is not valid (${message}). For example: ${EXAMPLE}`);
}

function visit(value: unknown, isTop: boolean, onNode: (node: AnyNode, isTop: boolean) => void): void {
  if (typeof value !== "object" || value === null) return;
  const node = "type" in value ? (value as AnyNode) : undefined;
  if (node) onNode(node, isTop);
  for (const part of Object.values(value)) visit(part, isTop && !node?.type.includes("Function"), onNode);
}

/** Throws a `UsageError` with file and line for whatever can be seen to be wrong without running it. */
export function parseScript({ source, file }: WorkflowSource): Script {
  if (!fitsBytes(source, MAX_FILE_BYTES)) throw refusal(file, undefined, "a workflow may hold at most 1 MiB.");
  const program = syntaxOf({ source, file });
  const [first] = program.body;
  const meta = metaOf(first, file);
  const insertions: [at: number, text: string][] = [];
  visit(program.body.slice(1), true, (node, isTop) => {
    if (/^(Import|Export)/.test(node.type) || (node.type === "MetaProperty" && node.meta.name === "import"))
      throw refusal(file, node, "a workflow can import nothing, and exports only its meta. It ends with return.");
    if (node.type === "AwaitExpression" && isTop)
      insertions.push([node.start + "await".length, ` ${AT_LINE}(${node.loc?.start.line},`], [node.end, ")"]);
  });
  const start = first?.start ?? 0;
  let body = source.slice(0, start).replace(/^#!/, "//");
  let at = start + "export".length;
  for (const [position, text] of insertions.sort(([a], [b]) => a - b)) {
    body += source.slice(at, position) + text;
    at = position;
  }
  return { source, file, meta, body: body + source.slice(at) };
}
