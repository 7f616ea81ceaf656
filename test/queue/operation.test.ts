import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { doctor, listWorkers } from "brood";
import { expect, it, onTestFinished } from "vitest";
import { PROTOCOL } from "../../src/worker/queue/messages.js";
import { fullOnly } from "../support/extent.js";
import { freePort } from "../support/queue-servers.js";
import { collect, delegating, latch, scene, statuses, task, until } from "../support/scene.js";
import { describeQueue, joinQueue, type QueueServer, workerOf, workerProcess } from "./fleet.js";

const itemsOf = (name: string, count: number) => Array.from({ length: count }, (_, index) => `${name}${index}`);

it.each(["redis", "postgres"])(
  "refuses a %s queue that is not there, or does not answer, with exit 2",
  async (kind) => {
    fullOnly(kind === "postgres");
    const stage = await scene(() => "");
    const closed = await freePort();
    const listener = createServer((socket) => socket.on("error", () => undefined)).listen(0, "127.0.0.1");
    onTestFinished(() => void listener.close());
    await once(listener, "listening");
    const silent = (listener.address() as AddressInfo).port;
    const [run, worker, list] = await Promise.all([
      stage.command(["run", "x", "--queue", `${kind}://127.0.0.1:${closed}`]),
      stage.command(["worker", "--queue", `${kind}://127.0.0.1:${closed}`]),
      stage.command(["workers", "--queue", `${kind}://127.0.0.1:${silent}`]),
    ]);
    expect([run.code, worker.code, list.code]).toEqual([2, 2, 2]);
    expect(run.stderr).toContain(`The queue at ${kind}://127.0.0.1:${closed} cannot be used: connect ECONNREFUSED`);
    expect(list.stderr).toMatch(/did not answer|timeout/);
    expect((await stage.command(["runs", "--json"])).stdout.trim()).toBe("[]");
  },
);

for (const kind of ["redis", "postgres"] as const) {
  const fleet = (server: () => QueueServer) => {
    it("says that it waits for a worker, lists the one that comes, and leaves nothing behind", async () => {
      fullOnly();
      const gate = latch();
      const stage = await scene((request) => {
        if (request.prompt === "lead") return delegating(task("middle"))(request);
        if (request.prompt === "middle") return delegating(task("leaf"))(request);
        return request.prompt === "leaf" ? gate.opened.then(() => "done") : "ok";
      });
      const run = stage.start(["run", "lead", "--queue", server().url, "--json"]);
      await until(() => run.output.stderr.includes(`Waiting for a worker. Start one with: brood worker --queue`));
      const worker = await workerProcess(stage, server().url, ["--name", "one", "--concurrency", "2"]);
      const listed = () => listWorkers({ queue: server().url });
      await expect.poll(listed, { timeout: 30_000 }).toMatchObject([{ name: "one", slots: 2, busy: 1, waiting: 1 }]);
      expect((await stage.command(["workers", "--queue", server().url])).stdout).toMatch(/^one +1\/2 +1 +none/m);
      const { checks } = await doctor({ ...stage.options, queue: server().url });
      expect(checks.at(-1)).toEqual({ name: "queue", status: "ok", detail: `${server().url} has 1 worker.` });
      gate.open();
      const { code, stdout } = await run.done;
      expect([code, statuses(JSON.parse(stdout))]).toEqual([0, ["completed", "completed"]]);
      worker.child.kill("SIGTERM");
      await worker.done;
      const { server: own, queue } = await joinQueue(server().url);
      expect(Object.values(await queue.getJobCounts()).filter(Boolean)).toEqual([]);
      expect(await own.relay.getCounts()).toMatchObject({ nodes: 1, retained: 0 });
    });

    it("shares its slots evenly between a large run and a small one that comes later", async () => {
      fullOnly();
      const held = new Map<string, () => void>();
      let isHolding = true;
      const stage = await scene(({ item = "" }) =>
        isHolding ? new Promise((resolve) => held.set(item, () => resolve("done"))) : "done",
      );
      const { queue } = await joinQueue(server().url);
      await workerOf(stage, server().url, { concurrency: 4 });
      const waiting = async () => (await queue.getJobs(["prioritized"])).map(({ priority }) => priority);
      const large = stage.map({ items: itemsOf("L", 30), concurrency: 30, queue: server().url });
      await until(() => held.size === 4);
      const small = stage.map({ items: itemsOf("S", 6), concurrency: 3, queue: server().url });
      await expect.poll(waiting, { timeout: 30_000 }).toHaveLength(11);
      const shares: number[] = [];
      for (let ended = 0; ended < 8; ended++) {
        const [[item, end]] = held as unknown as [[string, () => void]];
        held.delete(item);
        end();
        await until(() => held.size === 4);
        shares.push([...held.keys()].filter((name) => name.startsWith("S")).length);
      }
      isHolding = false;
      for (const end of held.values()) end();
      // A slot may be taken before the queue has heard that its last holder has one fewer.
      expect(shares.slice(0, 2)).toEqual([1, 2]);
      expect(shares.every((share) => share >= 1 && share <= 3)).toBe(true);
      expect([(await large.result).status, (await small.result).status]).toEqual(["completed", "completed"]);
    });

    it("declines a job of another protocol version, and says why at both ends", async () => {
      const stage = await scene(() => "");
      const worker = await workerOf(stage, server().url);
      const { hub, queue, node } = await joinQueue(server().url);
      const heard: string[] = [];
      hub.onChannel = (channel) => (channel.onMessage = (message) => (heard.push(message), channel.close("")));
      await queue.add("seat", { protocol: 99, runId: "future", node }, { removeOnComplete: true });
      await until(() => heard.length > 0);
      const why = expect.stringContaining(`it speaks protocol ${PROTOCOL}, and the run speaks 99`);
      expect(JSON.parse(heard[0] ?? "")).toMatchObject({ method: "decline", input: { why } });
      expect(worker.log).toEqual([why]);
    });

    it("drops and logs malformed jobs and messages, at both ends, and goes on", async () => {
      const stage = await scene(() => "done");
      const { server: own, hub, queue } = await joinQueue(server().url);
      const job = collect(stage.map({ items: ["a"], queue: server().url }));
      await expect.poll(() => queue.getJobs(["prioritized"]), { timeout: 30_000 }).toHaveLength(1);
      const [{ data, id: jobId }] = (await queue.getJobs(["prioritized"])) as [{ data: { node: string }; id: string }];
      const junk = [null, "text", { from: "x", frames: [{ channel: 1 }] }];
      for (const message of junk) await own.send(data.node, message);
      const hello = JSON.stringify({ method: "hello", input: { id: "x", name: "odd", jobId, leaseMs: 30_000 } });
      const bad = ["{", '{"method":"constructor"}', '{"method":"append","input":{"ticket":1,"lines":["no record"]}}'];
      for (const [index, message] of bad.entries()) {
        const channel = hub.open(data.node, `odd${index}`);
        for (const each of [hello, message]) channel.send(each);
        expect(await channel.closed).toMatch(/dropped|not needed/);
      }
      await queue.add("seat", { nonsense: true }, { removeOnComplete: true });
      const worker = await workerOf(stage, server().url);
      for (const message of junk) await own.send(worker.status().id, message);
      const { result, of } = await job;
      expect(statuses(result)).toEqual(["completed"]);
      expect(of("warning").filter(({ message }) => message.includes("dropped")).length).toBeGreaterThanOrEqual(4);
      await until(() => worker.log.length === 4);
      expect(worker.log).toContainEqual(expect.stringContaining("A malformed job was dropped"));
    });
  };
  describeQueue(kind, "a fleet", fleet, { isFullOnly: false });
}
