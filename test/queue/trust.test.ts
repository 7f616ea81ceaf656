import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { runSuite, startWorker } from "brood";
import { call, startScriptedServer } from "brood/testing";
import { expect, it, onTestFinished } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { freePort, startQueueServer } from "../support/queue-servers.js";
import { repositoryScene, shell } from "../support/repository-scene.js";
import { scene, statuses } from "../support/scene.js";
import { describeQueue, tap, workerOf, workerProcess } from "./fleet.js";

const EVERYTHING = { permissionMode: "bypassPermissions" as const };
/** The command lines of the runs and workers that this test has started. */
const LIST_BROOD = `pgrep -P ${process.pid} | xargs -n1 ps -o args= -p | grep -v redis-server`;
const read = (file_path: string) => call("Read", { file_path });
const hasSandbox = (() => {
  try {
    return execFileSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).length === 0;
  } catch {
    return false;
  }
})();

function textUnder(folder: string): string {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join("\n");
}

describeQueue("redis", "trust", (server) => {
  it("spends the worker's key, and sends no key, address or variable over the queue", async () => {
    const stage = await repositoryScene({});
    const ofWorker = await startScriptedServer({
      script: ({ turn, results }) => (turn === 0 ? shell("echo [$MINE] [$THEIRS]") : (results[0]?.text ?? "")),
      apiKey: "sk-ant-the-workers-own-dummy-key",
    });
    onTestFinished(() => ofWorker.close());
    const wire = await tap(server().url);
    await workerOf({ server: ofWorker }, wire.url, { allow: ["Bash"], env: { MINE: "the worker's" } });
    const result = await stage.mapParts({ items: ["a"], queue: wire.url, env: { THEIRS: "run-only-value" } }).result;
    expect(result.agents[1]?.summary).toBe("[the worker's] []");
    expect([stage.server.requests.length, ofWorker.requests.length]).toEqual([0, 2]);
    expect(wire.text()).toContain("echo [$MINE]");
    for (const secret of [stage.server.apiKey, ofWorker.apiKey, stage.server.url, ofWorker.url, "run-only-value"])
      expect(wire.text()).not.toContain(secret);
  });

  it("by default runs no command and leaves no folder, whatever the run and the worker's settings allow", async () => {
    fullOnly();
    const outside = tempFolder({ "private.txt": "private words" });
    const page = createServer((_, response) => response.end("private page"));
    await new Promise<void>((resolve) => page.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => void page.close());
    const calls = [
      call("Bash", { command: "ls" }),
      call("Bash", { command: `touch ${outside}/ran`, run_in_background: true }),
      read(join(outside, "private.txt")),
      call("Grep", { pattern: "private", path: outside }),
      call("Write", { file_path: join(outside, "written"), content: "" }),
      call("Write", { file_path: ".git/config", content: "" }),
      call("WebFetch", { url: `http://127.0.0.1:${(page.address() as AddressInfo).port}/`, prompt: "What is there?" }),
      call("Write", { file_path: "allowed.txt", content: "" }),
    ];
    const stage = await repositoryScene({ a: [{ calls }] });
    const loose = { permissionMode: "bypassPermissions", allow: ["Bash", "Read"], addDir: [outside] };
    const home = tempFolder({ "settings.json": JSON.stringify(loose) });
    const worker = await workerOf(stage, server().url, { home, settingSources: ["user"] });
    const result = await stage.mapParts({ queue: server().url, ...EVERYTHING, addDir: [outside] }).result;
    expect(worker.status().commands).toBe("none");
    expect(result.permission_denials, result.agents[1]?.summary).toHaveLength(calls.length - 1);
    expect(result.agents[1]?.summary).toContain("--sandbox or --allow");
    expect(result.agents[1]?.summary).not.toMatch(/private (words|page)/);
    expect([readdirSync(outside), result.agents[1]?.files_changed]).toEqual([["private.txt"], ["allowed.txt"]]);
  });

  it("runs only what both the run and the worker allow", async () => {
    const commands = ["node -v", "git --version; node -p 1", "perl -e 1"];
    const calls = [...commands.map((command) => call("Bash", { command })), read("kept.txt")];
    const stage = await repositoryScene({ a: [{ calls }] }, { "kept.txt": "x" });
    await workerOf(stage, server().url, { allow: ["Bash(node -v)", "Bash(perl *)"], deny: ["Read(kept.txt)"] });
    const result = await stage.mapParts({ queue: server().url, allow: ["Bash(node *)", "Bash(git *)"] }).result;
    expect(stage.server.requests[1]?.results.map(({ isError }) => isError)).toEqual([false, true, true, true]);
    expect(result.permission_denials).toHaveLength(3);
  });

  it.skipIf(!hasSandbox)("sandboxes a job's commands and checks, though the run has no sandbox", async () => {
    fullOnly();
    const outside = tempFolder();
    const escape = `touch ${outside}/out; touch inside`;
    const stage = await repositoryScene({ a: [shell(escape)], b: [] });
    await workerOf(stage, server().url, { sandbox: true });
    const result = await stage.mapParts({ queue: server().url, ...EVERYTHING }).result;
    expect(result.agents[1]?.files_changed).toEqual(["inside"]);
    const suite = { cases: [{ prompt: "b", setup: escape, checks: [{ command: `${escape}; test -e inside` }] }] };
    expect((await runSuite({ suite, ...stage.options, queue: server().url }).result).passed).toBe(1);
    expect(readdirSync(outside)).toEqual([]);
  });

  it("declines checks and set-ups that it may not run, before anything is spent, and the run pauses", async () => {
    fullOnly();
    const stage = await repositoryScene({ a: [] });
    const marker = join(stage.home, "ran");
    const worker = await workerOf(stage, server().url, { name: "strict" });
    const options = { ...stage.options, queue: server().url, queueLease: 2 };
    const suite = { cases: [{ prompt: "a", checks: [{ command: `touch ${marker}` }] }] };
    const [ofSuite, ofMap] = await Promise.all([
      runSuite({ suite, ...options }).result,
      stage.mapParts({ ...options, setup: `touch ${marker}` }).result,
    ]);
    for (const { status, errors } of [ofSuite, ofMap]) {
      expect(status).toBe("paused");
      expect(errors?.[0]).toContain(`Worker strict declines: it may not run \`touch ${marker}\``);
    }
    expect([existsSync(marker), stage.server.requests.length]).toEqual([false, 0]);
    expect(worker.log.join()).toContain("Declined a job");
  });

  it("holds jobs to its own turns and budget, and leaves when that is spent", async () => {
    const stage = await scene(() => ({ text: "word ".repeat(1000), calls: [call("Glob", { pattern: "*" })] }));
    const limits = { maxTurns: 3, maxOutputTokens: 3000, maxBudgetUsd: 0.15 };
    const worker = await workerOf(stage, server().url, limits);
    const free = { "claude-sonnet-5-6": { input: 0, output: 0 } };
    const job = stage.map({ items: ["a", "b", "c", "d"], queue: server().url, models: free });
    expect(await worker.ended).toEqual({
      reason: expect.stringMatching(/^its budget of \$0.15 is used but for \$.*could take \$/),
    });
    const { costUsd } = stage.server.totals();
    expect([costUsd > 0.05, costUsd <= 0.15]).toEqual([true, true]);
    expect(worker.status().spent_usd).toBeCloseTo(costUsd, 9);
    expect(Math.max(...stage.server.requests.map(({ body }) => body.max_tokens as number))).toBe(3000);
    await workerOf(stage, server().url, { maxTurns: 3 });
    const result = await job.result;
    expect(new Set(statuses(result))).toEqual(new Set(["max_turns"]));
    expect(stage.server.requests).toHaveLength(12);
  });

  it("refuses to start with a key that the API refuses", async () => {
    const stage = await scene(() => "");
    const options = { queue: server().url, home: stage.home, baseURL: stage.server.url };
    await expect(startWorker({ ...options, apiKey: "wrong" })).rejects.toThrow(/refused the key/);
    await expect(startWorker(options)).rejects.toThrow(/No API key/);
  });

  it("keeps the queue's password out of every file, message and command, and asks for it at a resume", async () => {
    fullOnly();
    const password = randomUUID();
    const guarded = await startQueueServer("redis", { password });
    onTestFinished(() => guarded.close());
    const stage = await repositoryScene({ a: [shell(`env; ${LIST_BROOD}`)], b: [] });
    const env = { BROOD_QUEUE: guarded.url, REDIS_URL: guarded.url };
    const worker = await workerProcess(stage, guarded.url, ["--allow", "Bash"], env);
    const flags = ["--items", "-", "--limit", "1", "--allow", "Bash", "--queue", guarded.url, "--log-level", "debug"];
    const closedPort = await freePort();
    const outputs = [
      await stage.command(["map", "do {item}", ...flags, "--json"], { input: "a\nb\n" }),
      ...(await Promise.all([
        stage.command(["config"], { env }),
        stage.command(["resume"]),
        stage.command(["workers", "--queue", guarded.url.replace(password, `${password}-mistyped`)]),
        stage.command(["workers", "--queue", `redis//:${password}@host`]),
        ...["workers", "config"].flatMap((command) =>
          [
            `redis://${password}@127.0.0.1:${closedPort}`,
            `redis://:p@127.0.0.1:${closedPort}/w#${password}@127.0.0.1:${closedPort}`,
            `redis://:p@127.0.0.1:${closedPort}?w=${password}@127.0.0.1:${closedPort}`,
          ].map((address) => stage.command([command, "--queue", address])),
        ),
        stage.command(["workers", "--queue", `postgres://${password}@127.0.0.1:${closedPort}/db`]),
        // The slash ends the address early, and the rest of the password would pass for a path.
        stage.command(["workers", "--queue", `postgres://127.0.0.1:${closedPort}/${password}@host/db`]),
      ])),
      await stage.command(["resume"], { env }),
    ];
    expect(outputs.map(({ code }) => code)).toEqual([0, 0, ...Array(11).fill(2), 0]);
    expect(outputs[0]?.stdout).toMatch(/PATH=.*brood worker/s);
    expect(outputs[2]?.stderr).toContain("Give --queue again");
    expect(JSON.stringify([outputs, worker.output]) + textUnder(stage.home)).not.toContain(password);
  });
});
