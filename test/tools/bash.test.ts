import { existsSync, readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { bashTool } from "../../src/tools/bash.js";
import { definitionOf } from "../../src/tools/schema.js";
import { MAX_SAVED_BYTES } from "../../src/tools/shell/output-file.js";
import { isAlive, PATIENTLY, pidIn, stubborn } from "../process/support.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { toolContext } from "../support/tool-context.js";
import { shellEnvironment } from "../../src/process/environment.js";

function bashIn(files: Record<string, string> = {}, overrides: Parameters<typeof toolContext>[1] = {}) {
  const cwd = tempFolder(files);
  const context = toolContext(cwd, { env: shellEnvironment(process.env), ...overrides });
  const run = (command: string, rest: { timeout?: number; run_in_background?: boolean } = {}) =>
    bashTool.run({ command, ...rest }, context);
  return { cwd, context, run };
}

function fakeClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  onTestFinished(() => void vi.useRealTimers());
}

describe("a command", () => {
  it("returns output and errors in the order written", async () => {
    const { run, context } = bashIn();
    expect(await run("echo a; echo b >&2; echo c > /dev/stderr")).toMatchObject({ text: "a\nb\nc", isError: false });
    expect(existsSync(context.outputPath)).toBe(false);
  });

  it.each([
    ["echo no; exit 3", /^no\n\[Exit code 3\]$/],
    ["kill -KILL $$", /\[Exit code 137\]$/],
    ["kill -KILL 0", /\[Exit code 137\]$/],
    ["echo 'unclosed", /\[Exit code 2\]$/],
  ])("reports how %j failed", async (command, text) => {
    expect(await bashIn().run(command)).toMatchObject({ text: expect.stringMatching(text), isError: true });
  });

  it("starts afresh in the working folder", async () => {
    const { run, cwd } = bashIn({ "sub/file": "" });
    await run("cd sub");
    expect((await run("pwd")).text).toBe(cwd);
  });

  it("never waits for a person, or in a bare wait", async () => {
    const { run } = bashIn({ file: "" });
    expect((await run("cat; sleep 0.01 & wait")).text).toBe("(no output)");
    expect((await run("read line < /dev/tty")).isError).toBe(true);
    const commit = await run("git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit");
    expect(commit).toMatchObject({ isError: true, text: expect.stringContaining("-m") });
  });

  it("starts its clock once it has a shell, and gives the shell back", async () => {
    fakeClock();
    const host = { lock: () => vi.advanceTimersByTimeAsync(3200).then(() => undefined), unlock: vi.fn() };
    expect((await bashIn({}, { host }).run("echo ok", { timeout: 3000 })).text).toBe("ok");
    expect(host.unlock.mock.calls).toEqual([["shell"]]);
  });
});

describe("ending a command early", () => {
  // It prints more than a pipe holds, so the first line has been passed on by the time that there is an id.
  const command = `echo started; seq 50000; ${stubborn("pid")} & wait`;

  it.each([
    [{ BASH_DEFAULT_TIMEOUT_MS: "20" }, undefined],
    [{ BASH_MAX_TIMEOUT_MS: "20" }, 600_000],
  ])("keeps to the time that %j sets", async (variables, timeout) => {
    const { run } = bashIn({}, { env: shellEnvironment(process.env, variables) });
    expect(await run("sleep 100", { timeout })).toMatchObject({ isError: true, text: expect.stringMatching(/time/i) });
  });

  it("kills it on timeout, and returns the output so far", async () => {
    const { run, cwd } = bashIn();
    fakeClock();
    const output = run(command, { timeout: 60_000 });
    const pid = await pidIn(cwd, "pid");
    // With room for any time in which a loaded machine did not run the test.
    vi.advanceTimersByTime(90_000).useRealTimers();
    expect(await output).toMatchObject({
      text: expect.stringMatching(/^started\n.*Timed out after 60000 ms/s),
      isError: true,
    });
    expect(isAlive(pid)).toBe(false);
  });

  it("kills it when the agent is stopped", async () => {
    const stop = new AbortController();
    const { run, cwd } = bashIn({}, { signal: stop.signal });
    const output = run(command);
    const pid = await pidIn(cwd, "pid");
    stop.abort();
    expect(await output).toMatchObject({ text: expect.stringMatching(/^started\n.*stopped/s), isError: true });
    expect(isAlive(pid)).toBe(false);
  });
});

describe("background work", () => {
  it("does not hold up the call, may go on writing, and ends with the scope", async () => {
    const { run, cwd, context } = bashIn();
    const server = "until [ -e go ]; do sleep 0.05; done; seq 500000 && echo $$ > pid; exec sleep 120";
    expect(await run(`sh -c '${server}' & echo ok`)).toMatchObject({
      text: expect.stringMatching(/^ok/),
      isError: false,
    });
    await run("touch go");
    const pid = await pidIn(cwd, "pid");
    expect(isAlive(pid)).toBe(true);
    await context.processes.close();
    expect(isAlive(pid)).toBe(false);
  });

  it("goes to a file when asked for, and stops as the result says", async () => {
    const { run, context } = bashIn();
    const { text, untracked } = await run("echo ready; exec sleep 120", { run_in_background: true });
    expect([text, untracked]).toEqual([expect.stringContaining(context.outputPath), true]);
    await vi.waitFor(() => expect(readFileSync(context.outputPath, "utf8")).toBe("ready\n"), PATIENTLY);
    await run(/`(kill .*)`/.exec(text)?.[1] ?? "");
    await vi.waitFor(() => expect(readFileSync(context.outputPath, "utf8")).toContain("[Exit code 143]"), PATIENTLY);
  });
});

describe("output that does not fit", () => {
  it("keeps memory flat and the saved file capped on 700 MB", { timeout: 120_000 }, async () => {
    fullOnly();
    const { run, context } = bashIn({}, { maxBytes: 100_000 });
    const peakBefore = process.resourceUsage().maxRSS;
    const { text } = await run("echo first; yes | head -c 700000000; echo last; exit 3");
    expect(process.resourceUsage().maxRSS - peakBefore).toBeLessThan(250_000);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(30_000);
    expect(text).toMatch(/^first\n.*\[6999\d{5} bytes dropped\. First 16 MiB: .*last\n\[Exit code 3\]$/s);
    const saved = statSync(context.outputPath);
    expect(saved.size).toBeLessThan(MAX_SAVED_BYTES + 100);
    expect(saved.mode & 0o777).toBe(0o600);
  });

  it.each([133, 134, 50_000])("cuts %i wide characters to 400 bytes, and saves them all", async (count) => {
    const content = "語".repeat(count);
    const { run, context } = bashIn({ wide: content }, { maxBytes: 400 });
    const { text } = await run("cat wide; exit 1");
    const [, head = "", dropped, tail = ""] =
      /^(語+)\n\[(\d+) bytes dropped.*\]\n(語+)\n\[Exit code 1\]$/.exec(text) ?? [];
    expect(Buffer.byteLength(head + tail) + Number(dropped)).toBe(count * 3);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(400);
    expect(text).toContain(context.outputPath);
    expect(readFileSync(context.outputPath, "utf8")).toBe(content);
  });

  it("still answers when the output cannot be saved", async () => {
    const { run } = bashIn({}, { maxBytes: 400, outputPath: join(tempFolder(), "missing/output") });
    expect((await run("seq 1000")).text).toMatch(/^1\n.*could not be saved.*1000$/s);
  });

  it("describes binary output, but shows text with a stray byte", async () => {
    const { run } = bashIn();
    expect((await run("head -c 5000 /bin/sh")).text).toMatch(/^\[5000 bytes of binary output[^\n]*\]$/);
    expect((await run("printf 'an old file, from a caf\\351 in town'")).text).toBe("an old file, from a caf? in town");
  });
});

describe("changes", () => {
  it.each([
    ["cat a", [], false],
    ["echo x >> a; false && echo x > b; rm -f missing", ["a"], false],
    ["mkdir new && mv a new && cp b sub", ["a", "new/a", "sub/b"], false],
    ["cd sub && rm *", ["sub/c"], false],
    ["rm -r sub", ["sub/c"], false],
    ["touch b > log", ["b", "log"], false],
    ["sed -i s/b/c/ b > log", ["b", "log"], false],
    ["sort -o b b > log", ["log"], true],
  ])("lists what %j changed", async (command, changed, untracked) => {
    const { run, cwd } = bashIn({ a: "a", b: "b", "sub/c": "c" });
    // File times move in ticks, and a touch within the tick of the file's making would change nothing.
    utimesSync(join(cwd, "b"), 1, 1);
    expect(await run(command)).toMatchObject({ changed: changed.map((name) => join(cwd, name)), untracked });
  });

  it("runs only plainly read-only commands beside others", async () => {
    expect(await bashTool.concurrent({ command: "cd src && git log -3 | head; wc -l *.ts" })).toBe(true);
    expect(await bashTool.concurrent({ command: "ls > list" })).toBe(false);
    expect(await bashTool.concurrent({ command: "npm test" })).toBe(false);
  });
});

it("has a small definition", () => {
  expect(Buffer.byteLength(JSON.stringify(definitionOf(bashTool)))).toBeLessThan(750);
});
