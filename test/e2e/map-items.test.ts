import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listItems, openRun, previewMap, resume } from "brood";
import { call } from "brood/testing";
import { stringify } from "csv-stringify/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fillItem } from "../../src/base/fill-item.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { commitAll } from "../support/repository.js";
import { collect, delegating, latch, scene, statuses, task, until } from "../support/scene.js";

function itemsIn(name: string, content: string, prompt = "do {item}") {
  return listItems({ itemsFile: join(tempFolder({ [name]: content }), name), prompt });
}

describe("records", () => {
  test("every format gives the same items, however it was saved", async () => {
    const files = {
      "a.json": '\ufeff[{"id": "007", "title": "One, two"},]',
      "wrapped.json": '{"count": 1, "errors": [], "data": [{"id": "007", "title": "One, two"}]}',
      "a.jsonl": '\r\n{"id": "007", "title": "One, two"}\r\n',
      "a.CSV": 'id,title\r\n007,"One, two"\r\n,\r\n',
      "excel.csv": "Open bugs;\n\nid;title\n007;One, two\n",
      "a.tsv": "id\ttitle\n007\tOne, two",
    };
    for (const [name, content] of Object.entries(files))
      for (const prompt of ["do {item}", "do {item.title}"])
        expect(await itemsIn(name, content, prompt), name).toEqual(['{"id":"007","title":"One, two"}']);
    expect(await itemsIn("n.json", '[{"id": 12345678901234567890, "v": 1.10, "n": 2}, "x", 3, null]')).toEqual([
      '{"id":"12345678901234567890","v":"1.10","n":2}',
      "x",
      "3",
    ]);
    expect(await itemsIn("sizes.csv", "fruit,kilos\napple,3")).toEqual(['{"fruit":"apple","kilos":"3"}']);
    expect(await itemsIn("one.csv", "File\na.ts\nb.ts")).toEqual(["a.ts", "b.ts"]);
  });

  test("what is ambiguous or broken is refused, with its line", async () => {
    await expect(itemsIn("a.csv", "src/a.ts\nsrc/b.ts")).rejects.toThrow(/a\.csv:1: is this row the header/);
    await expect(itemsIn("a.csv", "apple,red\npear,green")).rejects.toThrow(/is this row the header/);
    await expect(itemsIn("a.csv", "apple")).rejects.toThrow(/is this row the header/);
    await expect(itemsIn("a.csv", "1,apple\n2,pear")).rejects.toThrow(/is this row the header/);
    await expect(itemsIn("a.jsonl", '{"a": 1}\n{"a": }')).rejects.toThrow(/a\.jsonl:2: not valid JSON/);
    await expect(itemsIn("a.json", '{"a": [1], "b": [2]}')).rejects.toThrow(/several lists \(a, b\)/);
  });

  test("any cell comes through a table and a shell line as it was", async () => {
    const cells = fc.sample(fc.string({ unit: fc.constantFrom(..."a'\"`$ \\,;\n(){}é".split("")) }), {
      seed: 1,
      numRuns: 100,
    });
    const rows = cells.map((cell, id) => ({ id: String(id), text: `<${cell}>` }));
    const items = await itemsIn("a.csv", stringify(rows, { header: true }), "{item.text}");
    const lines = items.map((item) => fillItem(`printf '%s\\0' {item.text} "{item.Text}" '{item.text}'`, item));
    const printed = execFileSync("bash", ["-c", lines.join("\n")], { encoding: "utf8" });
    expect(printed.split("\0").slice(0, -1)).toEqual(rows.flatMap(({ text }) => [text, text, text]));
  });

  test("a child is sent only the fields that are named, after the shared brief, and is known by its id", async () => {
    const files = { "q.csv": 'id,The Question,answer\nq1,"Say ""hi""",SECRET\nq2,Why?,SECRET\n' };
    const { command, server, cwd } = await scene(() => "Fine.", { files });
    const { stdout } = await command(["map", "Answer {item.the_question}", "--items", "q.csv", "--report", "r.csv"]);
    expect(stdout).toContain("## q1 (completed)");
    expect(server.requests.map(({ prompt }) => prompt)).toEqual(Array(2).fill("Answer {item.the_question}"));
    const sent = server.requests.map(({ text }) => text).join();
    expect([sent.includes('Say "hi"'), sent.includes("SECRET")]).toEqual([true, false]);
    expect(readFileSync(join(cwd, "r.csv"), "utf8")).toMatch(/^"item.id","item.The Question","item.answer","report"/);
    expect((await command(["redo", "last", "q2"])).code).toBe(0);
    const misspelt = await command(["map", "Answer {item.anwser}", "--items", "q.csv"]);
    expect(misspelt).toMatchObject({ code: 2, stderr: expect.stringContaining("Did you mean {item.answer}?") });
    const onItems = await command(["map", "{item}", "--items", "r.csv", "--report", "r.csv"]);
    expect([onItems.code, server.requests.length]).toEqual([2, 3]);
  });

  test("a piped JSON list is its items, and a gap in a field is a warning", async () => {
    const { command, server } = await scene(() => "Fine.");
    const input = JSON.stringify([{ user: { name: "a" } }, { user: {} }], null, 2);
    const { stderr } = await command(["map", "Greet {item.user.name}", "--items", "-"], { input });
    expect([stderr, server.requests.length]).toEqual([expect.stringContaining("1 of 2 items have no value"), 2]);
  });
});

test("an empty list completes with nothing to do, and resumes as that", async () => {
  fullOnly();
  const { command, server, cwd } = await scene(() => "unused", {
    files: { "none.csv": "id,title\n", "none.json": "[]" },
  });
  for (const items of ["-", "none.csv", "none.json"]) {
    const ended = await command(["map", "do {item}", "--items", items, "--reduce", "sum", "--report", "r.sarif"]);
    expect(ended).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("nothing to do") });
  }
  expect(JSON.parse(readFileSync(join(cwd, "r.sarif"), "utf8")).runs[0].results).toEqual([]);
  expect([(await command(["resume"])).code, server.requests]).toEqual([0, []]);
});

describe("items_file", () => {
  test("a Task call takes its items from a file, under the rules for reading", async () => {
    const files = {
      "a.jsonl": '{"id":"x"}\n{"id":"y"}',
      "none.txt": "",
      "private.txt": "hidden",
      ".env": "KEY=hidden",
    };
    const calls = [...Object.keys(files), "missing.txt"].map((items_file) => task("do {item.id}", { items_file }));
    const { run, server } = await scene((request) => (request.item ? "Fine." : delegating(...calls)(request)), {
      files,
    });
    const result = await run({ deny: ["Read(private.txt)"] }).result;
    expect(result.agents.slice(1).map(({ item }) => item)).toEqual(['{"id":"x"}', '{"id":"y"}']);
    expect(server.requests.at(-1)?.results.map(({ text }) => text)).toEqual(
      [/2 children: 2 completed.*item="x"/s, /no items/, /denied/, /denied/, /no such file/].map((text) =>
        expect.stringMatching(text),
      ),
    );
  });

  test("a resume goes on with the children that it has, whatever has become of the file", async () => {
    const held = latch();
    const { run, cwd, options, requestsOf } = await scene(
      async (request) => {
        if (request.item === "b") await held.opened;
        return request.item ? `About ${request.item}.` : delegating(task("do {item}", { items_file: "list" }))(request);
      },
      { files: { list: "a\nb" } },
    );
    const job = run({ concurrency: 1 });
    await until(() => requestsOf("b").length > 0);
    await job.stop();
    await job.result;
    held.open();
    rmSync(join(cwd, "list"));
    expect((await resume("last", options).result).result).toMatch(/About a.*About b/s);
    expect(requestsOf("a")).toHaveLength(1);
  });
});

describe("{content}", () => {
  test("a child gets its whole file after the cached brief, and may change it in its first turn, in a copy too", async () => {
    fullOnly();
    const long = `${"x".repeat(5000)}END\n${"line\n".repeat(3000)}last`;
    const { map, server, cwd } = await scene(
      ({ turn, item }) =>
        turn === 0 ? { calls: [call("Write", { file_path: item, content: "new" })] } : "Changed it.",
      { files: { "a.txt": long, "b.txt": "short", "c.txt": "" } },
    );
    commitAll(cwd);
    const prompt = `${"Mind the rules. ".repeat(600)}Rewrite {content}`;
    await map({ prompt, glob: "*.txt", permissionMode: "acceptEdits", isolation: "worktree", concurrency: 1 }).result;
    for (const stem of "abc") expect(readFileSync(join(cwd, `${stem}.txt`), "utf8")).toBe("new");
    const [first, second] = server.requests.filter(({ turn }) => turn === 0);
    expect(first?.text).toMatch(/xEND\n2\tline.*3002\tlast\n<\/content>/s);
    expect(second?.usage?.cache_read_input_tokens).toBeGreaterThan(0.9 * (second?.inputTokens ?? 0));
  });

  test("rules, hooks and masks apply as to Read, and an item that cannot be read costs nothing until it can", async () => {
    const token = "ghp_Zq8xW3vB7nM2kL9pR4tY6uI1oA5sD0fG3hJ7";
    const files = {
      "a.txt": "plain",
      "no.txt": "hidden",
      "hook.txt": "hidden",
      ".env": `TOKEN=${token}`,
      "out.log": `got ${token}`,
    };
    const { map, server, cwd, options } = await scene(() => "Fine.", { files });
    const hook = async ({ tool_input }) =>
      tool_input.file_path.endsWith("hook.txt") ? { decision: "block", reason: "No." } : {};
    const hooks = { PreToolUse: [{ matcher: "Read", hooks: [hook] }] };
    const items = [...Object.keys(files), "gone.txt"];
    const { result, of } = await collect(map({ prompt: "Sum up {content}", items, deny: ["Read(no.txt)"], hooks }));
    expect(statuses(result)).toEqual(["completed", "failed", "failed", "failed", "completed", "failed"]);
    expect(of("warning")[0]?.message).toContain("1 of 6 items name no file");
    expect(server.requests.map(({ text }) => text).join()).not.toMatch(/hidden|ghp_/);
    expect(server.requests).toHaveLength(2);
    writeFileSync(join(cwd, "gone.txt"), "back again");
    expect(statuses(await resume("last", { ...options, hooks }).result).at(-1)).toBe("completed");
    expect(server.requests.slice(2).map(({ text }) => text)).toEqual([expect.stringContaining("1\tback again")]);
    await expect(map({ prompt: "{content}", items: ["no file"] }).result).rejects.toThrow(/name no file/);
  });

  test("a file too long for the window is cut, says so, and cannot be overwritten unread", async () => {
    const { map, server, cwd } = await scene(
      ({ turn }) => (turn === 0 ? { calls: [call("Write", { file_path: "big", content: "new" })] } : "Tried it."),
      { files: { big: "some words\n".repeat(20_000) } },
    );
    const items = [{ path: "big" }];
    await map({ prompt: "See {content}", items, contextWindow: 20_000, permissionMode: "acceptEdits" }).result;
    expect(server.requests[0]?.text).toContain("Continue with offset=");
    expect(readFileSync(join(cwd, "big"), "utf8")).not.toBe("new");
  });
});

test("a dry run gives a floor with no key, and after a few items an estimate", async () => {
  fullOnly();
  const files = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`${index}.txt`, "word ".repeat(2000)]));
  const { command, options, server } = await scene(() => "Fine. ".repeat(50), { files });
  const args = ["map", "Sum up {content}", "--glob", "*.txt"];
  const dry = await command([...args, "--dry-run", "--max-budget-usd", "0.01"], {
    env: { ANTHROPIC_API_KEY: undefined },
  });
  expect([dry.stderr, server.requests]).toEqual([
    expect.stringMatching(/Floor: \$0\.\d+.*--limit 3.*over the cap/s),
    [],
  ]);
  await command([...args, "--limit", "5"]);
  const job = { ...options, prompt: "Sum up {content}", glob: "*.txt" };
  const { floorUsd, estimate } = await previewMap(job);
  expect((await previewMap({ ...job, prompt: "Sum up the {item}" })).readingUsd).toBeCloseTo(floorUsd ?? 0, 3);
  expect((await previewMap({ ...job, model: "haiku" })).estimate).toBeNull();
  await command(["resume"]);
  const paid = (await openRun("last", options)).result.total_cost_usd ?? 0;
  expect(floorUsd).toBeLessThan(paid);
  expect(floorUsd).toBeGreaterThan(paid / 3);
  expect(Math.abs((estimate?.usd ?? 0) / paid - 1)).toBeLessThan(0.15);
});

test("a suite's dry run does the same", async () => {
  fullOnly();
  const rows = Array.from({ length: 12 }, (_, index) => `${"word ".repeat(4000)}${index},42`);
  const { command } = await scene(() => "42", { files: { "cases.csv": ["prompt,target", ...rows].join("\n") } });
  const args = ["suite", "run", "cases.csv", "--model", "sonnet"];
  await command([...args, "--limit", "3"]);
  const { stderr } = await command([...args, "--dry-run"], { env: { ANTHROPIC_API_KEY: undefined } });
  const [floor = 0, estimate = 0] = Array.from(stderr.matchAll(/\$([\d.]+\d)/g), ([, usd]) => Number(usd));
  const paid = JSON.parse((await command([...args, "--json"])).stdout).total_cost_usd;
  expect([floor > paid / 2, floor <= estimate, stderr]).toEqual([true, true, expect.stringContaining("3 attempts")]);
  expect(estimate).toBeCloseTo(paid, 2);
});

describe("no item vanishes", () => {
  test("a glob takes links to files and names with line breaks, and names the linked folders that it leaves", async () => {
    const odd = ["\nlead.js", "in\nside/b.js", "two\nlines.js"];
    const cwd = tempFolder({ ...Object.fromEntries(odd.map((name) => [name, ""])), "a.js": "", ".gitignore": "no.js" });
    const many = Object.fromEntries(Array.from({ length: 5100 }, (_, index) => [`${index}.js`, ""]));
    symlinkSync(tempFolder(many), join(cwd, "big [1]"));
    symlinkSync(".", join(cwd, "loop"));
    for (const name of ["link.js", "no.js"]) symlinkSync("a.js", join(cwd, name));
    const warnings: string[] = [];
    const items = await listItems({ glob: "**/*.js", cwd }, (message) => void warnings.push(message));
    expect(items).toEqual([...odd, "a.js", "link.js"].sort());
    expect(warnings).toEqual([expect.stringContaining("links to folders are left out: big [1].")]);
  });

  test("{content} of a binary file fails its item before any request", async () => {
    const { map, server } = await scene(() => "Fine.", { files: { "a.bin": "\0\u0001", "b.txt": "text" } });
    const { agents } = await map({ prompt: "Review {content}", items: ["a.bin", "b.txt"] }).result;
    expect(agents.slice(1)).toMatchObject([
      { status: "failed", cause: "blocked", cost_usd: 0, error: expect.stringContaining("a.bin is a binary file") },
      { status: "completed" },
    ]);
    expect(server.requests).toHaveLength(1);
  });
});
