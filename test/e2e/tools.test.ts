import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineTool } from "brood";
import { call } from "brood/testing";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { runClock } from "../support/clocks.js";
import { fullOnly } from "../support/extent.js";
import { isAlive } from "../support/processes.js";
import { delegating, latch, recordsOf, scene, statuses, until } from "../support/scene.js";

describe("one file, many children", () => {
  test("edits of different lines all land, from different threads", async () => {
    fullOnly();
    const items = Array.from({ length: 24 }, (_, index) => `<${index}>`);
    const everyone = latch();
    const { map, cwd, server } = await scene(
      async ({ item, turn }) => {
        if (turn > 0) return "edited";
        if (server.requests.length === items.length) everyone.open();
        await everyone.opened;
        return { calls: [call("Edit", { file_path: "shared.txt", old_string: item, new_string: `${item} done` })] };
      },
      { files: { "shared.txt": `${items.join("\n")}\n${"filler\n".repeat(50_000)}` } },
    );
    const result = await map({ items, concurrency: 24, threads: 3, permissionMode: "acceptEdits" }).result;
    expect(
      new Set(result.agents.slice(1).map(({ transcript_path }) => recordsOf(transcript_path)[0].thread)).size,
    ).toBe(3);
    expect(readFileSync(join(cwd, "shared.txt"), "utf8").split("\n", 24)).toEqual(items.map((item) => `${item} done`));
  });

  test("a write from an old view is refused, and goes through after another read", async () => {
    const [hasRead, hasEdited] = [latch(), latch()];
    const read = { calls: [call("Read", { file_path: "f" })] };
    const write = { calls: [call("Write", { file_path: "f", content: "A's\n" })] };
    const { map, requestsOf, cwd } = await scene(
      async ({ item, turn }) => {
        if (item === "B" && turn === 0)
          return hasRead.opened.then(() => ({
            calls: [call("Edit", { file_path: "f", old_string: "old", new_string: "B's" })],
          }));
        (item === "B" ? hasEdited : turn === 1 ? hasRead : latch()).open();
        if (item === "A" && turn === 1) await hasEdited.opened;
        return (item === "A" && [read, write, read, write][turn]) || "end";
      },
      { files: { f: "old\n" } },
    );
    await map({ items: ["A", "B"], permissionMode: "acceptEdits" }).result;
    const results = requestsOf("A").flatMap((request) => request.results);
    expect(results).toMatchObject([
      {},
      { isError: true, text: expect.stringMatching(/read it again/i) },
      { text: expect.stringContaining("B's") },
      { isError: false },
    ]);
    expect(readFileSync(join(cwd, "f"), "utf8")).toBe("A's\n");
  });
});

test("a file that is written whole keeps the byte order mark and line endings that Read does not show", async () => {
  const steps = [call("Read", { file_path: "f" }), call("Write", { file_path: "f", content: "one\ntwo\n" })];
  const { run, cwd } = await scene(delegating(...steps), { files: { f: "\uFEFFold\r\n" } });
  await run({ permissionMode: "acceptEdits" }).result;
  expect(readFileSync(join(cwd, "f"), "utf8")).toBe("\uFEFFone\r\ntwo\r\n");
});

test("read-only calls of one reply run together, and others alone and in order", async () => {
  const log: string[] = [];
  const timed = (name: string, readOnly: boolean) =>
    defineTool({
      name,
      description: name,
      readOnly,
      input: z.object({ n: z.number() }),
      async run({ n }) {
        log.push(`+${n}`);
        await (n === 1 ? until(() => log.includes("-2")) : new Promise((resolve) => setTimeout(resolve, 20)));
        log.push(`-${n}`);
        return n;
      },
    });
  const { map } = await scene(
    delegating(
      call("look", { n: 1 }),
      call("look", { n: 2 }),
      call("change", { n: 3 }),
      call("change", { n: 4 }),
      call("look", { n: 5 }),
    ),
  );
  const result = await map({ items: ["a"], tools: [timed("look", true), timed("change", false)] }).result;
  expect(log.join(" ")).toBe("+1 +2 -2 -1 +3 -3 +4 -4 +5 -5");
  expect(result.agents[1]?.summary).toBe("1\n2\n3\n4\n5");
});

test("an image reaches the model as an image, and one that the API refuses is taken back", async () => {
  const pixel = Buffer.from(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
    "base64",
  );
  const { run, server } = await scene(
    ({ turn, body }) => {
      if (turn === 0) return { calls: [call("Read", { file_path: "dot.png" })] };
      return JSON.stringify(body).includes(pixel.toString("base64"))
        ? { error: { status: 400, message: "Could not process image" } }
        : "no picture";
    },
    { files: { "dot.png": pixel } },
  );
  expect((await run().result).result).toBe("no picture");
  expect(server.requests.map(({ status }) => status)).toEqual([200, 400, 200]);
});

test("a huge result is cut, and the agent can read the rest unasked", async () => {
  const flood = defineTool({
    name: "flood",
    description: "x",
    input: z.object({}),
    run: () => `${"line\n".repeat(100_000)}the last line`,
  });
  const { run, server } = await scene(({ turn, results }) => {
    const file_path = /are in (\S+)\]/.exec(results[0]?.text ?? "")?.[1];
    return (
      [{ calls: [call("flood", {})] }, { calls: [call("Read", { file_path, offset: 100_001 })] }][turn] ??
      `${results[0]?.text}`
    );
  });
  expect((await run({ tools: [flood] }).result).result).toContain("the last line");
  expect(server.requests[1]?.results[0]?.text.length).toBeLessThanOrEqual(75_000);
});

describe("a stubborn subprocess", () => {
  const stubborn = (name = "") =>
    call("Bash", {
      command: `(trap '' TERM; echo $BASHPID > ${name}.tmp; mv ${name}.tmp ${name}.pid; sleep 50; touch marker) & wait`,
    });
  const pidIn = (cwd: string, name: string) => Number(readFileSync(join(cwd, `${name}.pid`), "utf8"));

  test("is gone before a cancelled child's slot is freed, and siblings go on", async () => {
    let aliveAtNextStart: boolean | undefined;
    const { map, cwd } = await scene(({ item }) => {
      if (item === "first") return { calls: [stubborn(item)] };
      aliveAtNextStart = isAlive(pidIn(cwd, "first"));
      return "fine";
    });
    const job = map({ items: ["first", "second"], concurrency: 1, allow: ["Bash"] });
    await until(() => existsSync(join(cwd, "first.pid")));
    await job.stop("first");
    expect(statuses(await job.result)).toEqual(["cancelled", "completed"]);
    expect(aliveAtNextStart).toBe(false);
  });

  test("is gone when its child times out, and time in the queue is not charged", async () => {
    const { map, cwd } = await scene(({ item }) => (item === "first" ? { calls: [stubborn(item)] } : "fine"));
    const clock = runClock();
    const job = map({ items: ["first", "second"], concurrency: 1, childTimeout: 600, allow: ["Bash"] });
    await until(() => existsSync(join(cwd, "first.pid")));
    clock.pass(600_000);
    expect(statuses(await job.result)).toEqual(["timeout", "completed"]);
    expect(isAlive(pidIn(cwd, "first"))).toBe(false);
  });

  test.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ] as const)("is gone after %s, which leaves whole transcripts", async (signal, code) => {
    fullOnly();
    const { start, cwd } = await scene((request) => {
      if (request.item) return request.item === "c" ? { fault: "stall" } : { calls: [stubborn(request.item)] };
      return { calls: [call("Task", { description: "d", prompt: "p", items: ["a", "b", "c", "d"] })] };
    });
    const { child, done } = start(["run", "lead", "--allow", "Bash", "--concurrency", "3", "--json"]);
    await until(() => existsSync(join(cwd, "a.pid")) && existsSync(join(cwd, "b.pid")));
    child.kill(signal);
    const ended = await done;

    expect([isAlive(pidIn(cwd, "a")), isAlive(pidIn(cwd, "b"))]).toEqual([false, false]);
    expect(ended.code).toBe(code);
    const result = JSON.parse(ended.stdout);
    expect([result.status, ...statuses(result)]).toEqual(["cancelled", "paused", "paused", "paused", "queued"]);
    expect(recordsOf(result.agents[1].transcript_path).map(({ type }) => type)).toEqual([
      "agent",
      "user",
      "reply",
      "tool_start",
      "tool_result",
    ]);
    expect(recordsOf(join(result.agents[0].transcript_path, "../../run.jsonl")).at(-1).type).toBe("run_end");
  });

  test("is gone soon after brood itself is killed", async () => {
    const { start, cwd } = await scene(() => ({ calls: [stubborn("a")] }));
    const { child } = start(["map", "p", "--items", "-", "--allow", "Bash"], { input: "a" });
    await until(() => existsSync(join(cwd, "a.pid")));
    child.kill("SIGKILL");
    await until(() => !isAlive(pidIn(cwd, "a")));
    expect(existsSync(join(cwd, "marker"))).toBe(false);
  });
});
