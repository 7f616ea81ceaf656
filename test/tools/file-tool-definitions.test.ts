import { expect, test } from "vitest";
import * as z from "zod";
import { editTool } from "../../src/tools/edit.js";
import { globTool } from "../../src/tools/glob.js";
import { grepTool } from "../../src/tools/grep.js";
import { readTool } from "../../src/tools/read.js";
import { todoWriteTool } from "../../src/tools/todo-write.js";
import { writeTool } from "../../src/tools/write.js";

test("the definitions, which every request pays for, stay small", () => {
  const definitions = [readTool, writeTool, editTool, globTool, grepTool, todoWriteTool].map((tool) => ({
    name: tool.name,
    description: tool.description,
    input_schema: { ...z.toJSONSchema(tool.input, { io: "input" }), $schema: undefined },
  }));
  expect(Buffer.byteLength(JSON.stringify(definitions))).toBeLessThan(3700);
});

test("inputs that we do not honour are ignored", () => {
  expect(readTool.input.parse({ file_path: "f", pages: "1" })).toEqual({ file_path: "f" });
});
