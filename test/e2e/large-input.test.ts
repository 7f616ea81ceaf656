import { expect, it } from "vitest";
import { scene } from "../support/scene.js";

const deep = "[".repeat(10_000) + "]".repeat(10_000);

it.each([
  ["Read", "nested more than 200 levels", `{"file_path":"a","more":${deep}}`],
  ["Read", "a path is over 10000 characters", JSON.stringify({ file_path: "a/".repeat(15_000) })],
  ["Glob", "over 10000 characters", JSON.stringify({ pattern: "{a,b}".repeat(5000) })],
  ["Grep", "at most 40000 characters", JSON.stringify({ pattern: "a".repeat(140_000) })],
  ["Bash", "over 128000 bytes", JSON.stringify({ command: "x ".repeat(70_000) })],
  ["Bash", "nested too deeply", JSON.stringify({ command: `${'"$(echo '.repeat(250)}a${')"'.repeat(250)}` })],
])("%s answers that its input is %s, and the run goes on", async (name, problem, rawInput) => {
  const { run } = await scene(
    ({ turn, results }) => (turn === 0 ? { calls: [{ name, input: {}, rawInput }] } : `${results[0]?.text}`),
    { deltaChars: 4096 },
  );
  expect((await run({ maxOutputTokens: 60_000 }).result).result).toContain(problem);
});
