// Jobs that no run would send, to a worker with its default permissions.
import { execFileSync } from "node:child_process";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "brood/testing";
import { expect, it } from "vitest";
import * as z from "zod";
import { FORMAT } from "../../src/transcript/jsonl.js";
import { emptyUsage } from "../../src/transcript/usage.js";
import type { Channel } from "../../src/worker/queue/channel.js";
import { PROTOCOL, RUN_API, WORKER_API } from "../../src/worker/queue/messages.js";
import { Peer } from "../../src/worker/queue/peer.js";
import { tempFolder } from "../support/folders.js";
import { commitAll } from "../support/repository.js";
import { latch, scene, until } from "../support/scene.js";
import { describeQueue, joinQueue, workerOf } from "./fleet.js";

const MODEL = "claude-sonnet-5-6";
const POLICY = { mode: "bypassPermissions", allow: [], ask: [], deny: [], readOnly: false, sandbox: false };
const LIMITS = { maxTurns: 3, maxOutputTokens: 1000, maxRetries: 0, mergeAttempts: 1, stallMs: 60_000 };
const SWITCHES = { modelIsOptional: false, deltas: false, inConversation: false };
const READ = { name: "Read", description: "Reads.", input_schema: { type: "object" } };

/** Plays a run that offers the files of `cwd`, grants every request, and heeds no slot. */
async function oddRun(url: string, cwd: string) {
  commitAll(cwd);
  const git = (args: string, input = "") => execFileSync("git", args.split(" "), { cwd, input });
  const tree = git("rev-parse HEAD^{tree}").toString().trim();
  const { hub, queue, node } = await joinQueue(url);
  const granted = { count: 0 };
  const records: { type: string; thread?: number }[] = [];
  const handlers = {
    hello: () => ({ leaseMs: 30_000 }),
    listObjects: () => [tree],
    packObjects: () => ({ count: 1, pack: git("pack-objects --stdout --revs -q", `${tree}\n`).toString("base64") }),
    host: ({ call: { method } }: { call: { method: string } }) =>
      ({ permit: () => ({ kind: "granted", id: ++granted.count, maxTokens: 1000 }), awaitMail: () => [] })[method]?.(),
    sync: () => tree,
    append: ({ lines }: { lines: string[] }) => void records.push(...lines.map((line) => JSON.parse(line))),
    event: () => undefined,
  };
  const apis = { theirs: WORKER_API, ours: { ...RUN_API, host: { takes: z.any(), gives: z.unknown() } } };
  const seated = new Promise<Peer<typeof WORKER_API, typeof apis.ours>>((resolve) => {
    hub.onChannel = (channel: Channel) => resolve(new Peer(channel, apis, handlers as never, () => undefined));
  });
  await queue.add("seat", { protocol: PROTOCOL, runId: "odd", node }, { removeOnComplete: true });
  const peer = await seated;
  const folder = { kind: "view", project: "0".repeat(16), root: cwd, prefix: "", excludes: "", start: tree, tree };
  const needs = { models: [], sandbox: false, commands: [] };
  return {
    granted,
    records,
    open: (more = {}) => peer.ask("open", { folder: { ...folder, ...more }, needs, runDir: "/run" } as never),
    run: (ticket: number, id = MODEL, more = {}, transcript = "") => {
      const model = { id, window: 100_000, maxOutputTokens: 1000, adaptiveThinking: false, takesEffort: false };
      const lists = { tools: [READ], hostedTools: [], hookEvents: [], guardedTools: [], withheld: [] };
      const setup = {
        model,
        smallModel: model,
        system: "Work.",
        ...lists,
        ...LIMITS,
        ...SWITCHES,
        reportBytes: null,
        ...more,
      };
      const prompt = [{ type: "text", text: "Go." }];
      const assignment = {
        id: `${ticket}`,
        name: `a${ticket}`,
        parentId: "0",
        type: "t",
        isolated: false,
        continuedAt: 0,
        prompt,
      };
      const rest = { policy: POLICY, transcript, crashes: { lostAlone: 0, group: `made-up/${ticket}` } };
      return peer.ask("run", { ticket, setup, assignment, ...rest } as never);
    },
  };
}

describeQueue("redis", "an odd job", (server) => {
  it("cannot have its working folder behind a link", async () => {
    const stage = await scene(() => "");
    const outside = tempFolder();
    symlinkSync(outside, join(stage.cwd, "link"));
    await workerOf(stage, server().url);
    const { open } = await oddRun(server().url, stage.cwd);
    const refusal = await open({ prefix: "link/made" }).catch(String);
    expect([readdirSync(outside), refusal]).toEqual([[], expect.stringContaining("behind a link")]);
  });

  it("cannot have instructions import from a repository that the worker's home lies in", async () => {
    const around = tempFolder({ "private.md": "private words" });
    commitAll(around);
    const stage = await scene(({ turn }) => (turn === 0 ? { calls: [call("Read", { file_path: "sub/a" })] } : "done"), {
      files: { "sub/a": "its own words", "sub/CLAUDE.md": `@${around}/private.md` },
    });
    await workerOf(stage, server().url, { home: join(around, "home") });
    const { open, run } = await oddRun(server().url, stage.cwd);
    await open({ kind: "workspace" });
    const instructionChoices = {
      files: "claude-md",
      readsProject: true,
      ownRuleDirs: [],
      excludes: [],
      projectExcludes: [],
    };
    await run(1, MODEL, { instructionChoices });
    expect(stage.server.requests[1]?.text).toContain("its own words");
    expect(stage.server.requests[1]?.text).not.toContain("private words");
  });

  it("cannot start more threads than the worker allows", async () => {
    await workerOf(await scene(() => "done"), server().url, { threads: 1 });
    const { open, run, records } = await oddRun(server().url, tempFolder({ a: "" }));
    await open();
    await Promise.all([run(1), run(2), run(3)]);
    const threads = records.filter(({ type }) => type === "agent").map(({ thread }) => thread);
    expect(threads).toEqual(Array(3).fill(threads[0]));
  });

  it("cannot have more children at the model than the worker has slots", async () => {
    const gate = latch();
    let [asking, most] = [0, 0];
    const stage = await scene(async () => {
      most = Math.max(most, ++asking);
      await gate.opened.then(() => sleep(100));
      asking--;
      return "done";
    });
    await workerOf(stage, server().url, { concurrency: 1 });
    const { open, run, granted } = await oddRun(server().url, tempFolder({ a: "" }));
    await open();
    const ends = Promise.all([run(1), run(2), run(3)]);
    await until(() => granted.count === 3);
    gate.open();
    expect(await ends).toMatchObject(Array(3).fill({ outcome: { status: "completed" } }));
    expect(most).toBe(1);
  });

  it("cannot end a worker that has a budget by naming a model with no price", async () => {
    const stage = await scene(() => "done", { files: { a: "" } });
    const worker = await workerOf(stage, server().url, { maxBudgetUsd: 5 });
    const { open, run } = await oddRun(server().url, stage.cwd);
    await open();
    expect(await run(1, "claude-unheard-of")).toMatchObject({
      outcome: { error: expect.stringContaining("no price") },
    });
    expect([worker.status().draining, stage.server.requests]).toEqual([false, []]);
  });

  it("cannot add to a worker's budget with a history of negative tokens", async () => {
    const stage = await scene(() => "done", { files: { a: "" } });
    await workerOf(stage, server().url, { maxBudgetTokens: 1 });
    const { open, run } = await oddRun(server().url, stage.cwd);
    await open();
    const content = [{ type: "text", text: "Words." }];
    const usage = { ...emptyUsage(), input_tokens: -1e9 };
    const paid = { permit: 1, model: MODEL, usage, costUsd: 0, durationMs: 0 };
    const history = [
      { type: "agent", format: FORMAT, id: "1", parentId: "0", model: MODEL, thread: 0, system: "Work.", tools: [] },
      { type: "user", kind: "prompt", content },
      { type: "reply", ...paid, stopReason: "end_turn", maxTokens: 1000, content },
      { type: "user", kind: "message", content },
    ].map((record, index) => `${JSON.stringify({ n: index + 1, at: 0, ...record })}\n`);
    const end = await run(1, MODEL, {}, history.join(""));
    expect(end).toMatchObject({ outcome: { error: expect.stringContaining("mostInputTokens") } });
    expect(stage.server.requests).toEqual([]);
  });
});
