import fc from "fast-check";
import { expect, test } from "vitest";
import { BUILTIN_TOOLS } from "../../src/tools/builtin.js";
import { definitionOf } from "../../src/tools/schema.js";
import { plainCall } from "../../src/transcript/plain-call.js";

const lookUp = {
  name: "mcp__db__lookUp",
  description: "",
  input_schema: {
    type: "object",
    properties: {
      id: { type: "integer" },
      note: { anyOf: [{ type: "string" }, { type: "null" }] },
      ids: { anyOf: [{ type: "array", items: { type: "number" } }, { type: "null" }] },
      either: { type: ["string", "number"] },
      anything: {},
      labels: { type: "object", properties: { max_age: { type: "number" } }, additionalProperties: { type: "string" } },
    },
  },
};
const TOOLS = [...[...BUILTIN_TOOLS.values()].map(definitionOf), lookUp];
const read = (name: string, input: unknown) => plainCall({ type: "tool_use", id: "1", name, input }, TOOLS);
const todo = { content: "a", status: "in_progress" };

test.for([
  ["Task", { items: '["a", "b"]' }, { items: ["a", "b"] }],
  ["Task", { items: "src/a.ts" }, { items: ["src/a.ts"] }],
  ["Task", { items: [1, 2] }, { items: ["1", "2"] }],
  ["Task", { output_schema: '{"type": "object"}' }, { output_schema: { type: "object" } }],
  ["Task", { run_in_background: "False", model: null }, { run_in_background: false }],
  ["Task", { prompt: "Do it", verify: "", output_schema: {} }, { prompt: "Do it", description: "Do it" }],
  ["Read", { filePath: "a", offset: "10", limit: "" }, { file_path: "a", offset: 10 }],
  ["Read", { arguments: '{"path": "a"}' }, { file_path: "a" }],
  ["Edit", { path: "a", old_str: "x", newText: "" }, { file_path: "a", old_string: "x", new_string: "" }],
  ["Bash", { cmd: "ls" }, { command: "ls" }],
  ["TodoWrite", { todos: { content: "a", status: "In Progress" } }, { todos: [todo] }],
  ["TodoWrite", { todos: JSON.stringify([JSON.stringify(todo)]) }, { todos: [todo] }],
  [lookUp.name, { id: "7", ids: '["1", 2]' }, { id: 7, ids: [1, 2] }],
] as const)("%s takes %j", ([name, given, meant]) => {
  expect(read(name, given).input).toEqual(meant);
});

test.for([
  ["Task", { items: "a.ts, b.ts" }],
  ["Task", { items: "my file.ts" }],
  ["Task", { items: '["a", "b"' }],
  ["Write", { file_path: "a.json", content: '{"a": 1}' }],
  ["Task", { items: [1.1] }],
  ["Read", { file_path: 7 }],
  ["Write", { file_path: "a", content: null }],
  ["Write", { file_path: "a", mode: "append" }],
  ["Read", { path: "a", file: "b" }],
  ["Read", { file_path: "a", path: "b" }],
  ["Grep", { pattern: "a", "-c": 1 }],
  [lookUp.name, { id: "1.5", note: null, either: "1", anything: "[]", labels: { maxAge: "1" } }],
  [lookUp.name, { id: "12345678901234567890", note: "" }],
] as const)("%s keeps %j, which fits or is not plain", ([name, given]) => {
  expect(read(name, given).input).toEqual(given);
});

test("a tool is known in another case, and an unknown one stays unknown", () => {
  const names = ["read", "functions.Read", "todo_write", "ReadFile"].map((name) => read(name, {}).name);
  expect(names).toEqual(["Read", "Read", "TodoWrite", "ReadFile"]);
});

test("any input is left unharmed, and the values of one that is valid stay as they are", () => {
  const key = fc.constantFrom("file_path", "path", "content", "items", "todos", "limit", "input", "__proto__");
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.json({ maxDepth: 2 }), fc.string());
  const property = fc.property(fc.constantFrom(...BUILTIN_TOOLS.values()), fc.dictionary(key, value), (tool, input) => {
    const before = JSON.stringify(input);
    const meant = read(tool.name, input).input;
    expect(JSON.stringify(input)).toBe(before);
    const { data } = tool.input.safeParse(input);
    if (data) expect(tool.input.parse(meant)).toEqual(data);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
