import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { listWorkers, openRun, resume, runSuite } from "brood";
import { call } from "brood/testing";
import { expect, it } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { isAlive } from "../support/processes.js";
import { after, folderOf, repositoryScene, shell } from "../support/repository-scene.js";
import { collect, latch, recordsOf, scene, statuses, task, until } from "../support/scene.js";
import { describeQueue, joinQueue, passTime, workerOf, workerProcess } from "./fleet.js";

const never = () => new Promise<never>(() => undefined);
const write = (file_path: string, content: string) => ({ calls: [call("Write", { file_path, content })] });
const SHORT_LEASE = ["--queue-lease", "3"];

/** A reply that is held back the first time that it is asked for. */
function heldOnce<Reply>(until: () => Promise<unknown>, late: Reply, again: Reply) {
  let asked = 0;
  return () => (++asked === 1 ? until().then(() => late) : again);
}

for (const kind of ["redis", "postgres"] as const) {
  describeQueue(kind, "a fault of the server", (server) => {
    it("still knows a process, or learns of it again, when it crashes just after its first use", async () => {
      const { server: own, queue } = await joinQueue(server().url);
      await queue.waitUntilReady();
      await server().crash();
      await server().start();
      await expect.poll(() => own.relay.getCounts(), { timeout: 30_000 }).toMatchObject({ subscriptions: 1 });
    });

    it("costs nothing when it restarts, not even a reply that came meanwhile", async () => {
      fullOnly();
      const down = latch();
      const stage = await repositoryScene({ a: [after(() => down.opened, write("a.txt", "a\n"))], b: [] });
      await workerOf(stage, server().url, { concurrency: 1 });
      const job = collect(stage.mapParts({ queue: server().url }));
      await until(() => stage.server.requests.length === 1);
      await server().crash();
      down.open();
      await until(() => stage.server.inFlight === 0);
      await server().start();
      const { result, of } = await job;
      expect(statuses(result)).toEqual(["completed", "completed"]);
      expect(stage.server.requests).toHaveLength(3);
      expect(result.unconfirmed_usd).toBe(0);
      expect(readFileSync(join(stage.cwd, "a.txt"), "utf8")).toBe("a\n");
      expect(of("warning").filter(({ message }) => message.includes("was lost"))).toEqual([]);
      await expect.poll(() => listWorkers({ queue: server().url }), { timeout: 30_000 }).toHaveLength(1);
    });

    it("lets a run be interrupted, and a worker end, while it is down", async () => {
      fullOnly();
      const stage = await scene(never);
      const worker = await workerProcess(stage, server().url, [...SHORT_LEASE, "--drain-timeout", "0"]);
      const run = stage.start(["map", "do {item}", "--items", "-", "--queue", server().url], { input: "a\n" });
      await until(() => stage.server.requests.length === 1);
      await server().crash();
      try {
        run.child.kill("SIGINT");
        worker.child.kill("SIGTERM");
        expect((await run.done).code).toBe(130);
        expect(await worker.done, worker.output.stderr).toBe(0);
      } finally {
        await server().start();
      }
    });
  });
}

describeQueue("redis", "a fault of a worker or a run", (server) => {
  it("moves a killed worker's child to another, with its transcript and its saved files", async () => {
    const stage = await repositoryScene({
      a: [
        write("one.txt", "1\n"),
        shell("seq 100000"),
        heldOnce(never, shell("false"), shell("cat one.txt > two.txt")),
      ],
    });
    const first = await workerProcess(stage, server().url, ["--allow", "Bash", "--name", "doomed"]);
    const job = collect(stage.mapParts({ queue: server().url, queueLease: 20 }));
    await until(() => stage.server.requests.length === 3);
    const { agents } = (await openRun("last", { home: stage.home })).result;
    await until(() => recordsOf(agents[1]?.transcript_path).filter(({ type }) => type === "tool_result").length === 2);
    first.child.kill("SIGKILL");
    await first.done;
    passTime(21);
    const second = await workerOf(stage, server().url, { allow: ["Bash"] });
    const { result, of } = await job;
    expect(result.agents[1]).toMatchObject({ status: "completed", files_changed: ["one.txt", "two.txt"] });
    expect(readFileSync(join(stage.cwd, "two.txt"), "utf8")).toBe("1\n");
    expect(stage.server.requests.map(({ turn }) => turn)).toEqual([0, 1, 2, 2, 3]);
    expect(stage.server.requests[3]?.text).toContain(`Your working folder is now ${second.home}`);
    expect(result.unconfirmed_usd).toBeGreaterThan(0);
    expect(of("warning").map(({ message }) => message)).toContainEqual(
      expect.stringContaining("Worker doomed was lost"),
    );
  });

  it("takes nothing from a worker that was frozen past its lease, and grants it nothing", async () => {
    fullOnly();
    const thawed = latch();
    const stage = await repositoryScene({
      a: [heldOnce(() => thawed.opened, write("late.txt", "x"), write("timely.txt", "x"))],
    });
    const frozen = await workerProcess(stage, server().url, SHORT_LEASE);
    const job = stage.mapParts({ queue: server().url });
    await until(() => stage.server.requests.length === 1);
    frozen.child.kill("SIGSTOP");
    thawed.open();
    await workerOf(stage, server().url);
    const result = await job.result;
    const records = recordsOf(result.agents[1]?.transcript_path);
    frozen.child.kill("SIGCONT");
    await until(() => frozen.output.stderr.includes("Dropped what run"));
    frozen.child.kill("SIGTERM");
    expect(await frozen.done).toBe(0);
    expect(stage.server.requests).toHaveLength(3);
    expect(result.agents[1]?.files_changed).toEqual(["timely.txt"]);
    expect(recordsOf(result.agents[1]?.transcript_path)).toEqual(records);
  });

  it("stops spending and ends its commands when the run's process dies, and a resume picks up", async () => {
    fullOnly();
    const pidFile = () => join(stage.home, "pid");
    const stage = await repositoryScene({ a: [() => shell(`echo $$ > ${pidFile()}; sleep 600`)] });
    await workerOf(stage, server().url, { allow: ["Bash"], concurrency: 1, queueLease: 3600 });
    const flags = ["--items", "-", "--queue", server().url, "--allow", "Bash", "--queue-lease", "20"];
    const run = stage.start(["map", "do {item}", ...flags], { input: "a\n" });
    await until(() => existsSync(pidFile()) && readFileSync(pidFile(), "utf8"));
    run.child.kill("SIGKILL");
    await run.done;
    passTime(21);
    await until(() => !isAlive(Number(readFileSync(pidFile(), "utf8"))));
    expect(stage.server.requests).toHaveLength(1);
    const result = await resume("last", stage.options).result;
    expect(result.agents[1]?.summary).toContain("interrupted");
    expect(folderOf(stage.server.requests[1] as never)).toContain("/workers/1/");
  });

  it("moves a child whose worker cannot store its work, and pauses nothing", async () => {
    fullOnly();
    const ruin = shell("echo kept > a.txt; rm -rf ../../../git");
    const stage = await repositoryScene({ a: [ruin, shell("echo again > a.txt")] });
    await workerOf(stage, server().url, { allow: ["Bash"], name: "ruined" });
    const job = stage.mapParts({ queue: server().url });
    for await (const event of job) {
      if (event.type !== "warning" || !event.message.includes("ruined was lost")) continue;
      await workerOf(stage, server().url, { allow: ["Bash"] });
    }
    expect(stage.server.requests.findLast(({ turn }) => turn === 1)?.results[0]?.text).toContain("interrupted");
    expect([(await job.result).status, readFileSync(join(stage.cwd, "a.txt"), "utf8")]).toEqual([
      "completed",
      "again\n",
    ]);
  });

  it("moves a child whose worker cannot store its transcript", async () => {
    const stage = await repositoryScene({ a: [] });
    const home = tempFolder();
    // It runs for the first seat only.
    await workerOf(stage, server().url, { home, setup: `rm -r ${home}/workers/1/seats/*` });
    const { result, of } = await collect(stage.mapParts({ queue: server().url }));
    expect(statuses(result)).toEqual(["completed"]);
    expect(of("warning").map(({ message }) => message)).toEqual([expect.stringMatching(/was lost: .*ENOENT/)]);
  });

  it("drains at SIGTERM: children end there, and no more come", async () => {
    fullOnly();
    const draining = latch();
    const stage = await scene(({ item }) => (item === "a" ? draining.opened.then(() => "done") : "done"));
    const worker = await workerProcess(stage, server().url, ["--concurrency", "1"]);
    const job = stage.map({ items: ["a", "b"], queue: server().url });
    await until(() => stage.server.requests.length === 1);
    worker.child.kill("SIGTERM");
    await until(() => worker.output.stderr.includes("Draining"));
    draining.open();
    expect(await worker.done).toBe(0);
    expect(stage.server.requests).toHaveLength(1);
    await workerOf(stage, server().url);
    expect(statuses(await job.result)).toEqual(["completed", "completed"]);
  });

  it("hands back what outlasts a drain between two steps, a waiting parent too, and loses nothing", async () => {
    fullOnly();
    const draining = latch();
    const stage = await repositoryScene({
      a: [{ calls: [task("leaf")] }],
      leaf: [after(() => draining.opened, write("one.txt", "1")), write("two.txt", "2")],
    });
    const first = await workerOf(stage, server().url, { drainTimeout: 0 });
    const job = collect(stage.mapParts({ items: ["a"], queue: server().url }));
    await until(() => stage.requestsOf("leaf").length === 1);
    const drained = first.drain();
    await until(() => first.status().waiting === 0);
    draining.open();
    await drained;
    expect(stage.requestsOf("leaf")).toHaveLength(1);
    await workerOf(stage, server().url);
    const { result, of } = await job;
    expect(result.agents[1]?.files_changed).toEqual(["one.txt", "two.txt"]);
    expect(stage.server.requests).toHaveLength(5);
    expect([result.unconfirmed_usd, of("warning")]).toEqual([0, []]);
  });

  it("sets a suite's workspace up again on the next worker, under the work that was saved", async () => {
    fullOnly();
    const stage = await repositoryScene({ solve: [shell("echo agent >> log"), heldOnce(never, "", "Done.")] });
    const first = await workerOf(stage, server().url, { allow: ["Bash"] });
    const setup = "echo setup >> log; echo built > .gitignore; touch built";
    const checks = [{ file: "log", equals: "setup\nagent" }, { file: "built" }];
    const suite = { cases: [{ prompt: "solve", setup, checks }] };
    const job = runSuite({ suite, ...stage.options, queue: server().url, allow: ["Bash"] });
    await until(() => stage.server.requests.length === 2);
    const { agents } = (await openRun("last", { home: stage.home })).result;
    await until(() => recordsOf(agents[1]?.transcript_path).some(({ type }) => type === "tool_result"));
    await first.stop();
    await workerOf(stage, server().url, { allow: ["Bash"] });
    expect((await job.result).cases).toMatchObject([{ outcome: "passed" }]);
  });
});
