import { appendFileSync } from "node:fs";
import { expect, test } from "vitest";
import { type SearchOptions, search } from "../../src/runs/search.js";
import { CONTROLS, jsonLines } from "../cli/reading.js";
import { delegating, scene, task } from "../support/scene.js";

const AWKWARD = 'She said "C:\\new\\Été"\r\nthen ΟΔΟΣ (a+b)* cafe\u0301 \x1b[2J';
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const read = (file_path: string) => ({ name: "Read", input: { file_path } });

async function storedRun() {
  const stage = await scene(
    (request) => {
      if (request.prompt === "lead") return request.turn === 0 ? delegating(task("find the zebra"))(request) : "over";
      if (request.turn > 0) return `A zebra. ${AWKWARD}`;
      return { thinking: "Zebras hide.", calls: [read("zebra.txt"), read("dot.png")] };
    },
    { files: { "zebra.txt": "ZEBRA crossing", "dot.png": Buffer.from(PNG, "base64") } },
  );
  const result = await stage.run().result;
  async function find(text: string, options: SearchOptions = {}) {
    const hits = [];
    for await (const hit of search(text, { home: stage.home, ...options })) hits.push(hit);
    return hits;
  }
  return { ...stage, result, find };
}

test("each match is named once, with its agent and turn", async () => {
  const { find } = await storedRun();
  const hits = await find("zEbRa");
  expect(hits.map(({ agent_number, turn, where }) => `${agent_number} ${turn} ${where}`)).toEqual([
    "0 1 call",
    "0 1 call",
    "0 1 result",
    "1 0 brief",
    "1 1 thinking",
    "1 1 call",
    "1 1 result",
    "1 2 reply",
  ]);
  for (const { excerpt, match } of hits) expect(excerpt.slice(...match)).toMatch(/^zebra$/i);
});

test("text is found whatever JSON makes of it, and bookkeeping is not", async () => {
  const { find } = await storedRun();
  for (const text of ['"c:\\new\\éTÉ"', '"\nthen', "οδος", "(a+b)*", "café", "\x1b[2j"])
    expect(await find(text), text).toContainEqual(expect.objectContaining({ agent_number: 1, where: "reply" }));
  for (const text of ["file_path", "signature", "tool_use_id", "iVBORw0K", "numbered lines", "\\r", "z.bra"])
    expect(await find(text), text).toEqual([]);
  expect(await find("z.bra cross", { regex: true })).toMatchObject([{ where: "result" }]);
});

test("the command searches all runs or one, prints safely, and says when it cut or found nothing", async () => {
  const { command, result, run } = await storedRun();
  await run({ prompt: "another" }).result;
  const id = result.session_id;
  const [all, one, cut, whole, none, bad] = await Promise.all([
    command(["search", "(a+b)"]),
    command(["search", "crossing", id.slice(0, 6)]),
    command(["search", "zebra", id, "--limit", "6", "--output-format", "stream-json"]),
    command(["search", "zebra", id, "--limit", "8", "--json"]),
    command(["search", "another", id, "--json"]),
    command(["search", "--regex", "("]),
  ]);
  expect(new Set(all.stdout.match(/^\w+/gm)).size).toBe(2);
  expect(all.stdout).not.toMatch(CONTROLS);
  expect(one.stdout).toMatch(/^#1 find the zebra, turn 1, record \d+, result: 1 ZEBRA crossing\n$/);
  expect([jsonLines(cut.stdout).length, cut.stderr]).toEqual([6, expect.stringContaining("Cut after 6 of 8")]);
  expect([JSON.parse(whole.stdout).length, whole.stderr]).toEqual([8, ""]);
  expect(none).toMatchObject({ code: 1, stdout: "[]\n" });
  expect(bad).toMatchObject({ code: 2, stderr: expect.stringContaining("Invalid regular expression") });
});

test("a damaged line that has the text is named, and the rest is searched", async () => {
  const { command, result } = await storedRun();
  appendFileSync(result.agents[0]?.transcript_path ?? "", '{"crossing\n');
  const { code, stderr } = await command(["search", "crossing"]);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/root\.jsonl: line \d+ is damaged/)]);
});
