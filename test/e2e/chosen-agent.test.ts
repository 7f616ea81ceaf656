import { resume, runSuite } from "brood";
import { call } from "brood/testing";
import { expect, test } from "vitest";
import * as z from "zod";
import { fullOnly } from "../support/extent.js";
import { delegating, scene, task } from "../support/scene.js";

const REVIEWER = "---\nname: reviewer\ndescription: Reviews\ntools: Read, Grep\nmodel: haiku\n---\nYou review.";

test("--agent gives a map's children or the parent its prompt, tools and model, and --model outranks that", async () => {
  fullOnly();
  const { command, server } = await scene(() => "Fine.", { files: { ".claude/agents/reviewer.md": REVIEWER } });
  await command(["map", "do {item}", "--items", "-", "--agent", "Reviewer"], { input: "a" });
  await command(["run", "lead", "--agent", "reviewer"]);
  await command(["resume", "last", "more"]);
  await command(["run", "lead", "--agent", "reviewer", "--model", "sonnet"]);
  const seen = server.requests.map(({ model, system, toolNames }) => [
    /haiku|sonnet|opus/.exec(model)?.[0],
    system.includes("You review."),
    toolNames.toSorted().join(),
  ]);
  expect(seen).toEqual(["haiku", "haiku", "haiku", "sonnet"].map((model) => [model, true, "Grep,Read"]));
  expect(await command(["run", "lead", "--agent", "revewer"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("explore, reviewer"),
  });
  expect(await command(["resume", "--agent", "explore"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("cannot change"),
  });
});

test("the setting names only a parent's type, and one that does not exist is a warning", async () => {
  fullOnly();
  const files = { ".claude/agents/reviewer.md": REVIEWER, ".claude/settings.json": '{ "agent": "reviewer" }' };
  const { command, server } = await scene(() => "Fine.", { files });
  await command(["run", "lead", "--trust"]);
  await command(["map", "do {item}", "--items", "-", "--trust"], { input: "a" });
  expect(server.requests.map(({ system }) => system.includes("You review."))).toEqual([true, false]);
  const other = await scene(() => "Fine.", { files: { ".claude/settings.json": '{ "agent": "gone" }' } });
  expect(await other.command(["run", "lead", "--trust"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('"gone" is not'),
  });
});

test("the rules in the parent's type bind its children, and the appended prompt reaches them, after a resume too", async () => {
  const { run, server, options, requestsOf } = await scene(
    (request) => {
      if (request.prompt === "lead") return request.turn % 2 ? "Fine." : { calls: [task("read")] };
      return delegating(call("Read", { file_path: "private.txt" }))(request);
    },
    { files: { "private.txt": "hidden" } },
  );
  const agents = { careful: { description: "Careful", prompt: "Take care.", disallowedTools: ["Read(private.txt)"] } };
  await run({ agents, agent: "careful", appendSystemPrompt: "Answer in French." }).result;
  await resume("last", { ...options, prompt: "again" }).result;
  expect(requestsOf("read").flatMap(({ results }) => results.map(({ isError }) => isError))).toEqual([true, true]);
  expect(server.requests.every(({ system }) => system.endsWith("\n\nAnswer in French."))).toBe(true);
});

test("jsonSchema takes a zod schema, which is saved for a resume, in a suite too", async () => {
  const { map, run, options, server } = await scene(({ turn }) => (turn === 0 ? '{"n":"x"}' : '{"n":1}'));
  const jsonSchema = z.object({ n: z.number().describe("How many") });
  await map({ items: ["a", "b"], limit: 1, jsonSchema }).result;
  const { agents } = await resume("last", options).result;
  expect(agents.slice(1).map(({ structured_output }) => structured_output)).toEqual([{ n: 1 }, { n: 1 }]);
  const suite = { name: "s", cases: [{ id: "q", prompt: "q", checks: [{ contains: "1" }] }] };
  await runSuite({ ...options, suite, model: "haiku", jsonSchema, appendSystemPrompt: "Be brief." }).result;
  expect(server.requests.at(-1)).toMatchObject({ system: "Be brief.", text: expect.stringContaining("How many") });
  await expect(run({ jsonSchema: z.date() }).result).rejects.toThrow(/jsonSchema cannot be written as JSON Schema/);
});
