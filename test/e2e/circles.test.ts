import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "brood/testing";
import { expect, test } from "vitest";
import { scene } from "../support/scene.js";

const files = { a: "one", b: "two", c: "three" };
const read = (file_path: string) => call("Read", { file_path });

test.each([
  ["one Read", () => read("a"), 5, 10],
  ["a cycle of two", (turn: number) => read("ab"[turn % 2] as string), 6, 10],
  ["a cycle of three, one of which fails", (turn: number) => read("abz"[turn % 3] as string), 9, 15],
  [
    "a command that it describes anew",
    (turn: number) => call("Bash", { command: "ls", description: `${turn}` }),
    5,
    10,
  ],
])("an agent that repeats %s is warned once, and then ended", async (_what, callAt, warnedAt, endedAt) => {
  const { map, server } = await scene(({ turn }) => ({ text: `Note ${turn}.`, calls: [callAt(turn)] }), { files });
  const child = (await map({ items: ["x"], allow: ["Bash"] }).result).agents[1];
  expect(child).toMatchObject({ status: "failed", cause: "repeated_calls", turns: endedAt });
  expect(child?.summary).toContain(`Note ${endedAt - 1}.`);
  const warned = server.requests.filter(({ lastText }) => lastText.includes("their results do not change"));
  expect(warned.map(({ turn }) => turn)).toEqual([warnedAt]);
});

test("a result that differs only by where its long output is saved is the same result", async () => {
  const { run } = await scene(() => ({ calls: [call("Bash", { command: "seq 20000" })] }));
  expect(await run({ allow: ["Bash"], maxTurns: 20 }).result).toMatchObject({ cause: "repeated_calls" });
});

test("polling whose result changes now and then goes on, and so does an agent that heeds the warning", async () => {
  const { run, cwd } = await scene(({ turn }) => {
    writeFileSync(join(cwd, "status"), `step ${Math.floor(turn / 7)}`);
    return turn < 30 ? { calls: [read("status")] } : "It has finished.";
  });
  expect(await run().result).toMatchObject({ status: "completed", num_turns: 31 });
});
