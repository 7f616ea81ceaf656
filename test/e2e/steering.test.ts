import { readdirSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Job, openRun, resume, send, setLimits, stop } from "brood";
import { call } from "brood/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { tempFolder } from "../support/folders.js";
import { collect, latch, scene, statuses, task, until } from "../support/scene.js";

const todo = call("TodoWrite", { todos: [] });
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `i${index}`);

describe("from another process's side of the socket", () => {
  test("a message steers one child, a stop cancels another, and only the owner can connect", async () => {
    const { map, options, server } = await scene(({ lastText }) =>
      lastText.includes("wrap it up") ? "as told" : { calls: [todo], firstByteMs: 20 },
    );
    const job = map({ items: ["a", "b"], maxTurns: 5000 });
    await until(() => server.requests.length > 2);
    const { dir } = await openRun("last", options);
    expect(
      statSync(readlinkSync(join(dir, readdirSync(dir).find((name) => name.startsWith("lock")) as string))).mode &
        0o777,
    ).toBe(0o600);
    await expect(send("last", "nobody", "hi", options)).rejects.toThrow(/no agent "nobody"/);
    await expect(send("last", "root", "hi", options)).rejects.toThrow(/map has no parent/);
    await expect(send("last", "a", " ", options)).rejects.toThrow(/empty/);
    expect(await send("last", "a", "wrap it up", options)).toMatchObject({ had_ended: false });
    await stop("last", 2, options);
    expect((await job.result).agents.slice(1)).toMatchObject([
      { status: "completed", summary: "as told" },
      { status: "cancelled" },
    ]);
    await expect(send("last", "a", "more", options)).rejects.toThrow(/not live/);
    await expect(job.send("a", "more")).rejects.toThrow(/has ended/);
  });

  test("a message to a child that has ended sets it going, and its parent hears the new report", async () => {
    const sent = latch();
    const { run, options, requestsOf } = await scene(async ({ prompt, turn, lastText }) => {
      if (prompt === "child") return turn === 0 ? "wrong" : "right";
      return turn === 0 ? { calls: [task("child")] } : turn === 1 ? sent.opened.then(() => "first answer") : lastText;
    });
    const job = run();
    await until(() => requestsOf("lead").length === 2);
    expect(await send("last", 1, "look again", options)).toMatchObject({ had_ended: true });
    sent.open();
    expect((await job.result).result).toContain("right");
  });

  test("a child that a message has queued again is stored as queued, and reads it after a resume", async () => {
    const { map, server, options, requestsOf } = await scene(({ item }) => (item === "a" ? "fine" : { fault: "hang" }));
    const job = map({ items: ["a", "b"], concurrency: 1 });
    await until(() => requestsOf("b").length);
    await send("last", "a", "once more", options);
    await job.stop();
    const result = await job.result;
    expect(statuses(result)).toEqual(["queued", "paused"]);
    expect((await openRun("last", options)).result).toEqual(result);

    server.script = ({ lastText }) => lastText;
    expect((await resume("last", options).result).agents[1]?.summary).toContain("once more");
  });

  test("a stop with no agent interrupts the run, which resumes", async () => {
    const { map, options, server } = await scene(({ index }) => (index === 0 ? { fault: "stall" } : "fine"));
    const job = map({ items: ["a"] });
    await until(() => server.requests.length);
    await stop("last", undefined, options);
    expect([(await job.result).status, (await resume("last", options).result).status]).toEqual([
      "cancelled",
      "completed",
    ]);
  });
});

describe("limits", () => {
  test("raising the concurrency starts queued children at once, and lowering it cuts nothing off", async () => {
    const held = latch();
    const { map, server, options } = await scene(({ turn }) =>
      held.opened.then(() => (turn < 2 ? { calls: [todo], firstByteMs: 20 } : "fine")),
    );
    const job = map({ items: numbered(8), concurrency: 2 });
    await until(() => server.inFlight === 2);
    await job.setLimits({ concurrency: 6 });
    await until(() => server.inFlight === 6);
    expect(await setLimits("last", { concurrency: 1 }, options)).toMatchObject({
      live: true,
      limits: { concurrency: 1, maxBudgetUsd: 25 },
    });

    const open: number[] = [];
    const { script } = server;
    server.script = (request) => {
      open.push(server.requests.slice(6).filter(({ endedAt }) => !endedAt).length);
      return script(request);
    };
    held.open();
    const result = await job.result;
    expect([result.status, result.unconfirmed_usd, server.requests.length, Math.max(...open)]).toEqual([
      "completed",
      0,
      24,
      1,
    ]);
    expect(await setLimits("last", {}, options)).toMatchObject({ live: false, limits: { concurrency: 1 } });
  });

  test("raising the budget lets waiting requests go at once, and lowering it pauses with every reply kept", async () => {
    const held = latch();
    const { map, server, options } = await scene(({ turn }) =>
      held.opened.then(() => (turn === 0 ? { calls: [todo] } : "fine")),
    );
    const job = map({ items: numbered(4), maxBudgetUsd: 0.25 });
    await until(() => server.inFlight === 1);
    await job.setLimits({ maxBudgetUsd: 5 });
    await until(() => server.inFlight === 4);
    await job.setLimits({ maxBudgetUsd: 0.001 });
    held.open();
    expect(await job.result).toMatchObject({ status: "paused", unconfirmed_usd: 0 });
    expect((await resume("last", options).result).status).toBe("paused");
    expect((await resume("last", { ...options, maxBudgetUsd: 5 }).result).status).toBe("completed");
    expect(server.requests).toHaveLength(8);
  });

  test("one that is not valid, or that managed settings fix, is refused", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("BROOD_MANAGED_SETTINGS", join(tempFolder({ managed: '{ "maxBudgetUsd": 3 }' }), "managed"));
    const { run } = await scene(() => ({ fault: "stall" }));
    const job = run();
    await expect(job.setLimits({ concurrency: 0 })).rejects.toThrow(/--concurrency/);
    await expect(job.setLimits({ model: "opus" } as object)).rejects.toThrow(/Unknown option model/);
    await expect(job.setLimits({ maxBudgetUsd: 100 })).rejects.toThrow(/Managed settings fix --max-budget-usd/);
    await job.stop();
    await job.result;
  });
});

describe("a conversation", () => {
  function listen(job: Job) {
    const answers: string[] = [];
    const waits: unknown[] = [];
    void (async () => {
      for await (const event of job) {
        if (event.type === "agent_end" && event.agentId === "root")
          answers.push(event.status === "completed" ? event.summary : event.status);
        if (event.type === "agent_status" && event.status === "waiting") waits.push(event);
      }
    })();
    return { answers, waits };
  }

  test("stays open after each answer, puts each message to the hooks, and ends as its last answer did", async () => {
    const UserPromptSubmit = [
      ({ prompt }: { prompt: string }) =>
        prompt === "rude" ? { decision: "block" as const, reason: "manners" } : undefined,
    ];
    const { run } = await scene(({ turn }) => `answer ${turn}`);
    const job = run({ interactive: true, hooks: { UserPromptSubmit } });
    const { answers } = listen(job);
    await until(() => answers.length === 1);
    await expect(job.send("root", "rude")).rejects.toThrow(/manners/);
    await expect(job.send("root", "word ".repeat(200_000))).rejects.toThrow(/context window is 200000/);
    await job.send("root", "and?");
    await until(() => answers.length === 2);
    await job.stop();
    expect(await job.result).toMatchObject({ status: "completed", result: "answer 1" });
  });

  test("interrupting a turn ends the children that it waits for, and those in the background go on and are heard", async () => {
    const release = latch();
    const { run, requestsOf } = await scene(({ prompt, turn, lastText }) => {
      if (prompt === "behind") return release.opened.then(() => "behind's report");
      if (prompt === "front") return { fault: "stall" };
      return turn === 0 ? { calls: [task("behind", { run_in_background: true }), task("front")] } : lastText;
    });
    const job = run({ interactive: true });
    const { answers } = listen(job);
    await until(() => requestsOf("front").length && requestsOf("behind").length);
    await job.interruptTurn();
    await until(() => answers.length === 1);
    release.open();
    await until(() => answers.length === 2);
    await job.stop();
    expect(answers).toEqual(["cancelled", expect.stringContaining("behind's report")]);
    expect(statuses(await job.result)).toEqual(["completed", "cancelled"]);
  });

  test.each([false, true])(
    "compacting on request costs one summary and no turn (children at work: %s)",
    async (busy) => {
      const { run, server } = await scene(({ prompt, turn, toolNames, text }) => {
        if (toolNames.length === 0) return "THE-SUMMARY";
        if (prompt === "slow") return { fault: "stall" };
        if (text.includes("THE-SUMMARY")) return text;
        return busy && turn === 0
          ? { calls: [task("slow", { run_in_background: true })] }
          : { thinking: "hm", text: "OLD-WORDS" };
      });
      const job = run({ interactive: true });
      const events = collect(job);
      const { answers, waits } = listen(job);
      await until(() => answers.length + waits.length === 1 && server.requests.length === (busy ? 3 : 1));
      const before = server.requests.length;
      await job.compact();
      await until(() => answers.length + waits.length === 2);
      expect(server.requests).toHaveLength(before + 1);
      await job.send("root", "NEXT");
      await until(() => server.requests.length === before + 2);
      await job.stop();
      expect(server.requests.at(-1)?.text).toMatch(/^lead[^]*THE-SUMMARY[^]*NEXT$/);
      expect(server.requests.at(-1)?.text).not.toContain("OLD-WORDS");
      expect((await events).of("compaction")).toHaveLength(1);
    },
  );
});
