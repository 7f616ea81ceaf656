import { appendFileSync, existsSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineTool, fork, listRuns, openRun, redo, resume } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { collect, delegating, latch, recordsOf, scene, statuses, task, until } from "../support/scene.js";

const todo = call("TodoWrite", { todos: [] });

async function kill({ child, done }: { child: { kill(signal: "SIGKILL"): unknown }; done: Promise<unknown> }) {
  child.kill("SIGKILL");
  await done;
}

function snapshot(dir: string) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map((file) => [file.name, readFileSync(join(file.parentPath, file.name), "utf8")]);
}

describe("after a kill", () => {
  test("a tool that finished is kept, and one in flight is reported as interrupted and not run again", async () => {
    const calls = [
      call("Bash", { command: "echo x >> counter" }),
      call("Bash", { command: "echo x >> began; sleep 50" }),
    ];
    const { start, command, cwd, server } = await scene(delegating(...calls));
    const running = start(["run", "lead", "--allow", "Bash"]);
    await until(() => existsSync(join(cwd, "began")) && readFileSync(join(cwd, "began"), "utf8"));
    await kill(running);

    expect([(await command(["resume"])).code, (await command(["resume"])).code]).toEqual([0, 0]);
    expect(server.requests).toHaveLength(2);
    expect(server.requests[1]?.results).toMatchObject([
      { isError: false },
      { isError: true, text: expect.stringMatching(/interrupted.*effect is unknown/) },
    ]);
    expect(["counter", "began"].map((name) => readFileSync(join(cwd, name), "utf8"))).toEqual(["x\n", "x\n"]);
  });

  test("finished children are not asked again, running ones go on, and a queued one starts once", async () => {
    const names = ["done1", "done2", "mid1", "mid2", "queued"];
    let alive = false;
    const { start, server, options, requestsOf } = await scene((request) => {
      const { prompt, turn } = request;
      if (prompt === "lead") return delegating(...names.map((name) => task(name)))(request);
      if (!prompt.startsWith("mid")) return `${prompt} report`;
      return turn < 2
        ? { thinking: "on", text: `note ${turn}`, calls: [todo] }
        : alive
          ? `${prompt} report`
          : { fault: "stall" };
    });
    const running = start(["run", "lead", "--concurrency", "2"]);
    await until(() => server.requests.filter(({ turn }) => turn === 2).length === 2);
    expect((await openRun("last", options)).result).toMatchObject({
      status: "running",
      agents: [{ status: "waiting" }, {}, {}, { status: "running", turns: 2 }, {}, {}],
    });
    await expect(resume("last", options).result).rejects.toThrow(/live in another process/);
    await kill(running);

    const killed = (await openRun("last", options)).result;
    expect([killed.status, ...statuses(killed)]).toEqual([
      "paused",
      "completed",
      "completed",
      "paused",
      "paused",
      "queued",
    ]);
    expect(await listRuns(options)).toMatchObject([{ status: "paused", children: 5 }]);
    const before = server.requests.length;
    alive = true;
    const result = await resume("last", options).result;

    expect(
      server.requests
        .slice(before)
        .map(({ prompt, turn }) => `${prompt} ${turn}`)
        .sort(),
    ).toEqual(["lead 1", "mid1 2", "mid2 2", "queued 0"]);
    expect(requestsOf("mid1").at(-1)?.body.messages).toEqual(requestsOf("mid1").at(-2)?.body.messages);
    for (const name of names) expect(result.result).toContain(`${name} report`);
    expect(result.unconfirmed_usd).toBeGreaterThan(0.32);
  });

  test("a reply that reached its transcript is counted and kept, though run.jsonl never heard of it", async () => {
    const { map, server, options } = await scene(() => "paid for");
    const first = await map({ items: ["a"] }).result;
    const { dir } = await openRun("last", options);
    const cutBefore = (path: string, type: string) =>
      truncateSync(path, readFileSync(path).lastIndexOf("\n", readFileSync(path).indexOf(`"type":"${type}"`)) + 1);
    cutBefore(join(dir, "run.jsonl"), "settle");
    cutBefore(first.agents[1]?.transcript_path as string, "end");

    const result = await resume("last", options).result;
    expect(result).toMatchObject({
      status: "completed",
      total_cost_usd: first.total_cost_usd,
      unconfirmed_usd: 0,
      agents: [{}, { summary: "paid for" }],
    });
    expect(server.requests).toHaveLength(1);
  });

  test("of several processes that resume at once, one gets the run", async () => {
    const release = latch();
    const { map, server, options } = await scene(() => ({ error: { status: 402 } }));
    await map({ items: ["a"] }).result;
    server.script = () => release.opened.then(() => "fine");
    let refused = 0;
    const jobs = [1, 2, 3, 4].map(() => resume("last", options).result.catch(() => refused++));
    await until(() => refused === 3);
    release.open();
    await Promise.all(jobs);
    expect(server.requests).toHaveLength(2);
  });
});

describe("a damaged transcript", () => {
  const chatty = ({ turn, lastText }: ScriptedRequest) =>
    turn < 2
      ? { thinking: "hm", text: `déjà ${turn}`, calls: [todo] }
      : { thinking: "hm", text: `réponse à ${lastText.slice(0, 10)}` };

  test("whose last line is cut in mid-character keeps every intact record, and the next turn", async () => {
    const { run, options, server } = await scene(chatty);
    const path = (await run().result).agents[0]?.transcript_path as string;
    const lines = recordsOf(path).length;
    truncateSync(path, readFileSync(path).lastIndexOf("é") + 1);

    const { of } = await collect(resume("last", { ...options, prompt: "second" }));
    expect(of("warning").map(({ message }) => message)).toEqual([
      expect.stringContaining(`root.jsonl: line ${lines} is damaged`),
    ]);
    await resume("last", { ...options, prompt: "third" }).result;
    expect(server.requests.at(-1)?.text).toMatch(/déjà 0[^]*déjà 1[^]*second[^]*réponse à second[^]*third/);
  });

  test("stays valid whichever line is lost, and names it", async () => {
    const { run, options, server } = await scene(chatty);
    for (let lost = 0; lost < 10; lost++) {
      const path = (await run().result).agents[0]?.transcript_path as string;
      const lines = readFileSync(path, "utf8").split("\n");
      writeFileSync(path, lines.with(lost, "\0".repeat(40)).join("\n"));
      const { result, of } = await collect(resume("last", { ...options, prompt: "second" }));
      expect([lost, result.result]).toEqual([lost, "réponse à second"]);
      expect(of("warning")[0]?.message).toContain(`line ${lost + 1} is damaged`);
      const intact =
        lines
          .toSpliced(lost, 1)
          .join()
          .match(/déjà \d/g) ?? [];
      for (const text of ["lead", ...intact]) expect(server.requests.at(-1)?.text).toContain(text);
    }
  });

  test("a run survives the loss of any line of run.jsonl but the first, and pays for nothing twice", async () => {
    const { run, options, server } = await scene((request) =>
      request.prompt === "lead" ? delegating(task("child"))(request) : "report",
    );
    for (let lost = 1; lost < 15; lost++) {
      await run().result;
      const path = join((await openRun("last", options)).dir, "run.jsonl");
      writeFileSync(path, readFileSync(path, "utf8").split("\n").with(lost, '{"n":').join("\n"));
      const before = server.requests.length;
      const { result, of } = await collect(resume("last", options));
      expect([lost, result.status, server.requests.length]).toEqual([lost, "completed", before]);
      expect(of("warning")[0]?.message).toContain(`run.jsonl: line ${lost + 1} is damaged`);
    }
  });

  test.each(["run.jsonl", "agents/root.jsonl"])("%s of a newer format is refused untouched", async (file) => {
    const { run, options, server } = await scene(() => "fine");
    const { session_id } = await run().result;
    const { dir } = await openRun("last", options);
    writeFileSync(join(dir, file), readFileSync(join(dir, file), "utf8").replace('"format":2', '"format":3'));
    appendFileSync(join(dir, file), '{"type":"novel"');
    const before = snapshot(dir);
    await expect(resume(session_id, { ...options, prompt: "more" }).result).rejects.toThrow(/format 3.*Upgrade brood/);
    expect(snapshot(dir)).toEqual(before);
    expect(server.requests).toHaveLength(1);
  });
});

describe("resume", () => {
  test("does the items that a limit left, and retries those that failed from where they stood", async () => {
    const { map, server, options, requestsOf } = await scene(({ item, turn }) =>
      item !== "b" ? "fine" : turn === 0 ? { text: "half way", calls: [todo] } : { error: { status: 400 } },
    );
    const tried = await map({ items: ["a", "b", "c", "d"], limit: 2 }).result;
    expect([tried.status, ...statuses(tried)]).toEqual(["failed", "completed", "failed", "queued", "queued"]);

    server.script = () => "fine";
    const result = await resume("last", options).result;
    expect([result.status, result.result]).toEqual(["completed", "4 items: 4 completed."]);
    expect(["a", "b", "c", "d"].map((item) => requestsOf(item).length)).toEqual([1, 3, 1, 1]);
    expect(requestsOf("b").at(-1)?.text).toContain("half way");
  });

  test("with a limit retries only so many, and still reports the other failures", async () => {
    const { map, server, options } = await scene(() => ({ error: { status: 400 } }));
    await map({ items: ["a", "b", "c"] }).result;
    server.script = () => "fine";
    const result = await resume("last", { ...options, limit: 1 }).result;
    expect([result.status, ...statuses(result)]).toEqual(["failed", "completed", "failed", "failed"]);
  });

  test("tells a parent that had failed what became of its background children", async () => {
    const { run, server, options, requestsOf } = await scene(async ({ prompt, turn }) => {
      if (prompt !== "lead") return { fault: "stall" };
      if (turn === 0) return { calls: [task("slow", { run_in_background: true })] };
      await until(() => requestsOf("slow").length);
      return { error: { status: 400 } };
    });
    expect((await run().result).status).toBe("failed");
    server.script = ({ lastText }) => lastText;
    expect((await resume("last", options).result).result).toContain('status="cancelled"');
  });

  test("does not revive an agent whose end only its own transcript had recorded", async () => {
    const { map, server, options } = await scene(({ prompt, turn }) =>
      prompt === "slow"
        ? { fault: "stall" }
        : { calls: [turn === 0 ? task("slow", { run_in_background: true }) : todo] },
    );
    await map({ items: ["a"], maxTurns: 3 }).result;
    const path = join((await openRun("last", options)).dir, "run.jsonl");
    truncateSync(path, readFileSync(path).lastIndexOf("\n", readFileSync(path).indexOf('"type":"stop"')) + 1);
    expect(statuses(await resume("last", options).result)).toEqual(["max_turns", "cancelled"]);
    expect(server.requests.filter(({ item }) => item)).toHaveLength(3);
  });

  test("keeps the saved options and the recorded prompt and tools, while new limits and permissions apply", async () => {
    const write = call("Write", { file_path: "f", content: "x" });
    const { run, server, options, cwd } = await scene(({ lastText, results }) =>
      lastText.includes("again")
        ? { calls: [write, call("Bash", { command: "ls" })] }
        : { thinking: "hm", text: `${results.length} results` },
    );
    await run({ effort: "high", maxOutputTokens: 999 }).result;
    await resume("last", {
      ...options,
      prompt: "again",
      permissionMode: "acceptEdits",
      builtinTools: ["Write"],
      maxOutputTokens: undefined,
    }).result;

    const [first, , last] = server.requests;
    expect(last?.body).toMatchObject({
      system: first?.body.system,
      tools: first?.body.tools,
      output_config: { effort: "high" },
      max_tokens: 999,
    });
    expect(last?.results).toMatchObject([
      { isError: false },
      { isError: true, text: expect.stringContaining("no tool named Bash") },
    ]);
    expect(existsSync(join(cwd, "f"))).toBe(true);
  });

  test("adds new deny rules to the saved ones", async () => {
    const { run, server, options } = await scene(
      ({ lastText }) =>
        lastText === "more" ? { calls: [call("Read", { file_path: "a" }), call("Read", { file_path: "b" })] } : "fine",
      { files: { a: "", b: "" } },
    );
    await run({ deny: ["Read(a)"] }).result;
    await resume("last", { ...options, prompt: "more", deny: ["Read(b)"] }).result;
    expect(server.requests[2]?.results.map(({ isError }) => isError)).toEqual([true, true]);
  });

  test("is refused without a tool that the run was given in code", async () => {
    const lookup = defineTool({ name: "lookup", description: "x", input: z.object({}), run: () => "" });
    const { run, server, options } = await scene(() => "fine");
    await run({ tools: [lookup] }).result;
    await expect(resume("last", { ...options, prompt: "more" }).result).rejects.toThrow(/given tools in code: lookup/);
    expect(server.requests).toHaveLength(1);
    expect((await resume("last", { ...options, prompt: "more", tools: [lookup] }).result).status).toBe("completed");
  });

  test("after an interrupt, a background child goes on and its parent still hears of it", async () => {
    const { run, server, options, requestsOf } = await scene(({ prompt, turn, lastText }) => {
      if (prompt === "slow") return requestsOf("slow").length === 1 ? { fault: "stall" } : "slow report";
      return [{ calls: [task("slow", { run_in_background: true })] }, "waiting"][turn] ?? lastText;
    });
    const controller = new AbortController();
    const job = run({ signal: controller.signal });
    for await (const event of job) {
      if (event.type === "agent_status" && event.status === "waiting")
        void until(() => requestsOf("slow").length).then(() => controller.abort());
    }
    expect((await job.result).status).toBe("cancelled");
    expect((await resume("last", options).result).result).toContain("slow report");
    expect(server.requests).toHaveLength(5);
  });
});

describe("fork", () => {
  const script = ({ prompt, turn, lastText, results, text }: ScriptedRequest) => {
    if (prompt === "child") return { thinking: "hm", text: turn === 0 ? "child report" : "child again" };
    if (lastText.endsWith("ask it"))
      return { calls: [call("TaskMessage", { agent_id: /id="(\w+)"/.exec(text)?.[1], message: "more" })] };
    if (lastText.endsWith("branch")) return `branched at turn ${turn}`;
    return (
      [
        { thinking: "hm", calls: [task("child")] },
        { thinking: "hm", calls: [call("Bash", { command: "echo x >> counter" })] },
      ][turn] ?? `answer ${results[0]?.text}`
    );
  };

  test("starts from any record, runs no old call again, and leaves the original unchanged", async () => {
    const { run, options, server, cwd } = await scene(script);
    const { session_id, agents } = await run({ allow: ["Bash"] }).result;
    const { dir } = await openRun(session_id, options);
    const before = snapshot(dir);
    const records = recordsOf(agents[0]?.transcript_path);
    for (const { n } of records.slice(1)) {
      const sent = server.requests.length;
      const result = await fork(session_id, { ...options, at: n, prompt: "branch" }).result;
      expect(result.result).toBe(
        `branched at turn ${records.slice(0, n).filter(({ type }) => type === "reply").length}`,
      );
      expect(server.requests.slice(sent)).toMatchObject([
        { costUsd: expect.closeTo(result.total_cost_usd as number, 9) },
      ]);
    }
    expect(readFileSync(join(cwd, "counter"), "utf8")).toBe("x\n");
    expect(snapshot(dir)).toEqual(before);
    await expect(fork(session_id, { ...options, at: 99, prompt: "branch" }).result).rejects.toThrow(
      `from 2 to ${records.length}`,
    );
  });

  test("can continue a child of the original", async () => {
    const { run, options, requestsOf } = await scene(script);
    await run().result;
    expect((await fork("last", { ...options, prompt: "ask it" }).result).result).toContain("child again");
    expect(requestsOf("child").at(-1)?.text).toContain("child report");
  });
});

describe("redo", () => {
  test("runs a child afresh, keeps its old transcript, and the correction travels up to the answer", async () => {
    const { run, options, requestsOf } = await scene((request) => {
      const { prompt, turn, lastText } = request;
      if (prompt.startsWith("leaf")) return prompt === "leaf" ? "wrong" : "right";
      return turn < 2 ? delegating(task(prompt === "lead" ? "middle" : "leaf"))(request) : `corrected: ${lastText}`;
    });
    const first = await run().result;
    const result = await redo("last", ["2"], { ...options, prompt: "leaf, carefully" }).result;

    expect(requestsOf("leaf, carefully")).toMatchObject([{ turn: 0 }]);
    expect(result.result).toMatch(/^corrected: [^]*corrected: [^]*redone[^]*right/);
    expect(result.agents).toHaveLength(3);
    expect(result.agents[2]?.transcript_path).not.toBe(first.agents[2]?.transcript_path);
    expect(recordsOf(first.agents[2]?.transcript_path).at(-1).report).toBe("wrong");
    expect(result.agents[2]?.cost_usd).toBeGreaterThan(first.agents[2]?.cost_usd as number);
  });

  test("takes an item of a map by name, and starts nothing else", async () => {
    const { map, options, server } = await scene(({ index }) => `take ${index}`);
    await map({ items: ["a", "b", "c"], limit: 2, concurrency: 1 }).result;
    const result = await redo("last", ["b"], options).result;
    expect(result.agents.slice(1).map(({ summary }) => summary)).toEqual(["take 0", "take 2", ""]);
    await expect(redo("last", ["c"], options).result).rejects.toThrow(/has not ended/);
    await expect(redo("last", ["nobody"], options).result).rejects.toThrow(/no agent "nobody"/);
    expect(server.requests).toHaveLength(3);
  });
});
