import assert from "node:assert/strict";
import { test } from "node:test";
import { formatTodo } from "./format.mjs";
import { parseTodo } from "./parse.mjs";
import { sortTodos } from "./sort.mjs";
import { summarize } from "./summary.mjs";

const lines = ["[x] a due:2024-01-01", "[ ] b", "[ ] c due:2024-03-01", "[ ] d due:2024-02-01", "[ ] e due:soon"];
const todos = lines.map(parseTodo);

await test("reads a date only at the end", () => {
  assert.deepEqual(todos[0], { done: true, title: "a", due: "2024-01-01" });
  assert.deepEqual(parseTodo("[ ] a due:2024-01-01 b"), { done: false, title: "a due:2024-01-01 b", due: null });
});

await test("writes back what it read", () => assert.deepEqual(todos.map(formatTodo), lines));
await test("sorts by date", () =>
  assert.equal(
    sortTodos(todos)
      .map((todo) => todo.title[0])
      .join(""),
    "dcbea",
  ));

await test("counts the open todos that are overdue", () => {
  assert.equal(summarize(todos, "2024-03-01"), "4 open, 1 done, 1 overdue");
  assert.equal(summarize(todos, "2024-02-01"), "4 open, 1 done");
});
