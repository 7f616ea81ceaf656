import { expect, test } from "vitest";
import { todoWriteTool } from "../../src/tools/todo-write.js";
import { tempFolder } from "../support/folders.js";
import { agentIn } from "./agent.js";

const done = { content: "Read", status: "completed" } as const;
const active = { content: "Test", activeForm: "Testing", status: "in_progress" } as const;

test("acknowledges a valid list briefly, and rejects an unknown status", async () => {
  const { text } = await agentIn(tempFolder())(todoWriteTool, { todos: [done, active] });
  expect(text).toBe("List updated: 1 of 2 done.");
  expect(todoWriteTool.input.safeParse({ todos: [{ ...done, status: "maybe" }] }).success).toBe(false);
});

test("is summarised by the item in progress, or else the count", () => {
  expect(todoWriteTool.summarize({ todos: [done, active] })).toBe("Testing");
  expect(todoWriteTool.summarize({ todos: [done] })).toBe("1 of 1 done");
});
