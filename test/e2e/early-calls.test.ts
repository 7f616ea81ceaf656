import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { defineTool, type RunResult } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { collect, delegating, latch, recordsOf, scene, task, until } from "../support/scene.js";

const ENDING = "event: message_delta";

async function listen(listener: (...exchange: Parameters<RequestListener>) => Promise<void>) {
  const server = createServer((...exchange) => void listener(...exchange));
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Stands before the scripted server. The end of the first reply that holds `marker` waits for `ending`, which may change or drop it. */
function holding(url: string, marker: string, ending: (events: string) => Promise<string | undefined>) {
  let held = false;
  return listen(async (request, response) => {
    const { method, headers } = request;
    const body = method === "POST" ? await buffer(request) : undefined;
    const answer = await fetch(url + request.url, { method, headers: headers as Record<string, string>, body });
    const events = await answer.text();
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "" });
    if (held || !events.includes(marker)) return void response.end(events);
    held = true;
    response.write(events.slice(0, events.indexOf(ENDING)));
    const rest = await ending(events.slice(events.indexOf(ENDING)));
    if (rest === undefined) response.destroy();
    else response.end(rest);
  });
}

/** A read-only tool that tells when it runs. As the last call of a reply, it shows that those before it were looked at. */
function probe() {
  const { open, opened } = latch();
  const runs: unknown[] = [];
  const run = (input: unknown) => {
    runs.push(input);
    open();
    return "probed";
  };
  const tool = defineTool({ name: "probe", description: "x", readOnly: true, input: z.looseObject({}), run });
  return { tools: [tool], ran: opened, runs, call: call("probe", {}) };
}

const outputsOf = (home: string) =>
  readdirSync(home, { recursive: true, encoding: "utf8" }).filter((path) => /outputs\/.*\.txt$/.test(path));
/** Read-only, and no other process has it in its arguments. */
const SLEEP = `sleep 600.${process.pid}`;
const isRunning = (word: string) => spawnSync("ps", ["-eo", "args"], { encoding: "utf8" }).stdout.includes(word);

/** What is left of a transcript's calls without times, and without the ids that the server makes up. */
const callRecordsOf = ({ agents }: RunResult) =>
  recordsOf(agents.at(-1)?.transcript_path)
    .filter(({ type }) => type.startsWith("tool_"))
    .map(({ type, index, name, summary, seen, content }) => ({
      type,
      index,
      name,
      summary,
      seen,
      said: content?.[0].content,
    }))
    .sort((a, b) => a.index - b.index);

test("a child's read-only calls run once, before their reply ends, and are recorded only after it", async () => {
  const { tools, ran, runs, call: probing } = probe();
  const { run, server, cwd, home } = await scene(
    (request) =>
      request.prompt === "lead"
        ? delegating(task("child"))(request)
        : delegating(call("Read", { file_path: "a.txt" }), probing)(request),
    { files: { "a.txt": "read in time" } },
  );
  let meanwhile = "";
  const baseURL = await holding(server.url, '"name":"probe"', async (ending) => {
    await ran;
    rmSync(join(cwd, "a.txt"));
    const files = readdirSync(home, { recursive: true, encoding: "utf8" }).filter((path) =>
      /agents\/a.*jsonl$/.test(path),
    );
    meanwhile = files.map((path) => readFileSync(join(home, path), "utf8")).join("");
    return ending;
  });
  const result = await run({ baseURL, tools }).result;
  expect(result.result).toContain("read in time\nprobed");
  expect(runs).toHaveLength(1);
  expect(meanwhile).toContain('"kind":"prompt"');
  expect(meanwhile).not.toContain('"type":"tool_');
});

test("the records are the same as when the reply comes at once, also where later calls lower the cap", async () => {
  const files = { small: "a line\n", large: "a line of a large file\n".repeat(1900) };
  const reads = ["large", "small", "missing", "large"].map((file_path) => call("Read", { file_path }));
  const { tools, ran, call: probing } = probe();
  const searches = [
    call("Grep", { pattern: "line" }),
    call("Glob", { pattern: "*" }),
    call("Bash", { command: "cat small" }),
  ];
  const { run, server } = await scene(
    ({ turn }) => (turn === 0 ? { calls: [...reads, ...searches, probing] } : "done"),
    { files },
  );
  const baseURL = await holding(server.url, '"name":"probe"', (ending) => ran.then(() => ending));
  const early = callRecordsOf(await run({ baseURL, tools, contextWindow: 40_000 }).result);
  expect(early).toEqual(callRecordsOf(await run({ tools, contextWindow: 40_000 }).result));
  expect(early[1]?.said).toMatch(/not shown/);
  expect(early[1]?.said.length).toBeLessThan(12_000);
});

test.each([
  ["dropped", () => undefined],
  ["cut", (ending: string) => ending.replace('"tool_use"', '"max_tokens"')],
  ["refused", (ending: string) => ending.replace('"tool_use"', '"refusal"')],
])("a reply that is then %s leaves no record, event, mark, output or process", async (_how, spoil) => {
  // Only a file that the agent has seen may be overwritten.
  const write = call("Write", { file_path: "a.txt", content: "new" });
  const leftAtNextRequest: unknown[] = [];
  const script = ({ index, results }: ScriptedRequest) => {
    if (index === 0)
      return { calls: [call("Read", { file_path: "a.txt" }), call("Bash", { command: `cat long.log; ${SLEEP}` })] };
    leftAtNextRequest.push(...outputsOf(home), ...(isRunning(SLEEP) ? [SLEEP] : []));
    return results.length === 0 ? { calls: [write] } : "done";
  };
  const { run, server, home, cwd } = await scene(script, {
    files: { "a.txt": "old", "long.log": "a line\n".repeat(9000) },
  });
  const baseURL = await holding(server.url, '"name":"Bash"', async (ending) => {
    await until(() => outputsOf(home).length > 0);
    return spoil(ending);
  });
  const { of, result } = await collect(run({ baseURL, permissionMode: "acceptEdits" }));
  const names = [...of("tool_call"), ...of("tool_result"), ...callRecordsOf(result)].map(({ name }) => name);
  expect(names.filter((name) => name !== "Write")).toEqual([]);
  expect([...leftAtNextRequest, ...outputsOf(home)]).toEqual([]);
  expect(isRunning(SLEEP)).toBe(false);
  expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("old");
});

test.each([
  ["a write", call("Write", { file_path: "new.txt", content: "x" }), {}],
  ["a command that may write", call("Bash", { command: "touch new.txt" }), {}],
  ["a Task call", task("child"), {}],
  [
    "a call that a hook guards",
    call("Glob", { pattern: "*" }),
    { hooks: { PreToolUse: [{ matcher: "Glob", hooks: [() => ({})] }] } },
  ],
])("a call after %s waits for the reply", async (_what, between, options) => {
  const { tools, ran, runs } = probe();
  const calls = [call("probe", { at: "first" }), between, call("probe", { at: "last" })];
  const { run, server } = await scene(({ index }) => (index === 0 ? { calls } : "done"));
  const baseURL = await holding(server.url, '"name":"probe"', () => ran.then(() => undefined));
  const result = await run({ baseURL, tools, permissionMode: "bypassPermissions", ...options }).result;
  expect(result).toMatchObject({ result: "done", agents: [{ files_changed: [] }] });
  expect(runs).toEqual([{ at: "first" }]);
});

test("a call that needs a question waits, and does not hold up a read-only call after it", async () => {
  const { tools, ran, call: probing } = probe();
  const { run, server, cwd } = await scene(delegating(call("Read", { file_path: "a.txt" }), probing), {
    files: { "a.txt": "x" },
  });
  let askedEarly: boolean | undefined;
  let asked = false;
  const baseURL = await holding(server.url, '"name":"probe"', async (ending) => {
    await ran;
    askedEarly = asked;
    rmSync(join(cwd, "a.txt"));
    return ending;
  });
  const canUseTool = () => {
    asked = true;
    return "allow" as const;
  };
  await run({ baseURL, tools, ask: ["Read(a.txt)"], canUseTool }).result;
  expect([askedEarly, asked]).toEqual([false, true]);
  expect(server.requests[1]?.results.map(({ isError }) => isError)).toEqual([true, false]);
});

test("an interrupt in mid-reply ends an early command", async () => {
  const { run, server } = await scene(delegating(call("Bash", { command: SLEEP })));
  const baseURL = await holding(server.url, '"name":"Bash"', () => new Promise(() => {}));
  const controller = new AbortController();
  const job = run({ baseURL, signal: controller.signal });
  await until(() => isRunning(SLEEP));
  controller.abort();
  expect(callRecordsOf(await job.result)).toEqual([]);
  expect(isRunning(SLEEP)).toBe(false);
});

test("a call from an OpenAI-compatible server starts once its arguments are whole", async () => {
  const { tools, ran, runs } = probe();
  const chunk = (choice: object) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`;
  const piece = (fields: object, id?: string) => chunk({ delta: { tool_calls: [{ index: 0, id, function: fields }] } });
  const url = await listen(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const isAnswered = (await buffer(request)).includes("probed");
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (isAnswered) return void response.end(chunk({ delta: { content: "done" }, finish_reason: "stop" }));
    response.write(piece({ name: "probe", arguments: '{"at":{}' }, "call_1") + piece({ arguments: "}" }));
    await ran;
    response.end(chunk({ finish_reason: "tool_calls" }));
  });
  const { run } = await scene(() => "unused");
  expect((await run({ model: "openai/local", baseURL: `${url}/v1`, tools }).result).result).toBe("done");
  expect(runs).toEqual([{ at: {} }]);
});
