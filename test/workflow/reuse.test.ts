import { readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { previewReuse } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import { scriptOf, workflowScene } from "./scene.js";

/** An agent searches for its prompt, and reports the files. */
function searching({ prompt, turn, results }: ScriptedRequest) {
  return turn === 0 ? { calls: [call("Grep", { pattern: prompt })] } : `In ${results[0].text}`;
}
const files = { "a.txt": "red\n", "b.txt": "blue\n" };
const SEARCHES = 'return parallel(["red", "blue"].map((word) => () => agent(word, { effort: "low" })))';

test("a new run of a workflow reuses the agents that would read the same", async () => {
  const { flow, cwd, options, newPrompts } = await workflowScene(searching, { files });
  const first = await flow(SEARCHES).result;
  writeFileSync(join(cwd, "c.txt"), "blue\n");
  newPrompts();
  const { children } = await previewReuse({ ...options, reuse: "last" });
  expect(children.map(({ why }) => why)).toEqual([null, "Grep blue gives another result"]);
  const second = await flow(SEARCHES, { reuse: "last" }).result;
  expect(second.structured_output).toEqual(["In a.txt", "In b.txt\nc.txt"]);
  expect([newPrompts(), second.agents[1].reused_from]).toEqual([["blue", "blue"], first.session_id]);
});

test("a new pass keeps an agent whose folder was changed, if its search finds the same", async () => {
  const { flow, again, newPrompts } = await workflowScene(searching, { files });
  const first = await flow(SEARCHES, { allow: ["Bash"] }).result;
  newPrompts();
  const second = await again(first.session_id, { script: scriptOf(`await sh("echo blue > c.txt"); ${SEARCHES}`) });
  expect(second.structured_output).toEqual(["In a.txt", "In b.txt\nc.txt"]);
  expect(newPrompts()).toEqual(["blue", "blue"]);
  expect(readdirSync(dirname(first.agents[1].transcript_path as string))).toHaveLength(3);
});
