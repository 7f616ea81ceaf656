import { resume } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import { collect, scene } from "../support/scene.js";

const files = Object.fromEntries(Array.from({ length: 12 }, (_, n) => [`f${n}`, `line of file ${n}\n`.repeat(400)]));
const noting = ({ turn }: ScriptedRequest) => ({
  thinking: `File ${turn} has the bug number ${turn}.`,
  calls: [call("Read", { file_path: `f${turn}` })],
});

test("notes that were written as thinking outlast the clearing of old results, and a resume", async () => {
  const { run, server, options } = await scene((request) => (request.turn < 12 ? noting(request) : "Done."), { files });
  const { of } = await collect(run({ contextWindow: 20_000 }));
  expect(new Set(of("compaction").map(({ stage }) => stage))).toEqual(new Set(["clear_results"]));
  await resume("last", { ...options, prompt: "More" }).result;
  const last = server.requests.at(-1);
  expect(last?.text).not.toContain("line of file 0");
  for (let n = 0; n < 12; n++) expect(JSON.stringify(last?.body.messages)).toContain(`the bug number ${n}.`);
});

test("they are the findings of an agent that fails, and no part of the answer of one that does not", async () => {
  const endings = { fails: { error: { status: 400 } }, completes: { thinking: "Private.", text: "Done." } };
  const { map } = await scene((request) => (request.turn < 6 ? noting(request) : endings[request.item as "fails"]), {
    files,
  });
  const [, failed, completed] = (await map({ items: Object.keys(endings) }).result).agents;
  expect(failed?.summary).toMatch(/^File 0 has.*File 5 has the bug number 5\.$/s);
  expect(completed?.summary).toBe("Done.");
});

test("open todos follow a summary, whatever that says", async () => {
  const todos = call("TodoWrite", { todos: [{ content: "Check the parser", status: "pending" }] });
  let turns = 0;
  const { run, server } = await scene(({ model }) => {
    if (model.includes("haiku")) return "A summary.";
    const calls = [turns === 0 ? todos : call("Glob", { pattern: `*${turns}` })];
    return turns++ < 10 ? { text: "A long remark. ".repeat(600), calls } : "<blocked>Enough.</blocked>";
  });
  await run({ contextWindow: 16_000 }).result;
  expect(server.requests.at(-1)?.text).toContain("Your open todos: Check the parser");
});
