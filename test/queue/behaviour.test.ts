// Whatever a child can do on a thread, it can do on a worker: the same tests run against both.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { defineTool, diff, followTranscript, openRun, resume, runSuite, type WorkerOptions } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { describe, expect, it } from "vitest";
import * as z from "zod";
import { largeSetup } from "../../bench/setup/files.js";
import { fullOnly } from "../support/extent.js";
import { isAlive } from "../support/processes.js";
import { commitAll } from "../support/repository.js";
import { after, repositoryScene, shell } from "../support/repository-scene.js";
import { collect, delegating, latch, recordsOf, scene, statuses, task, until } from "../support/scene.js";
import { describeQueue, workerOf } from "./fleet.js";

/** Gives the options that put a run's children where the test wants them. */
type Placing = (stage: Parameters<typeof workerOf>[0], options?: WorkerOptions) => Promise<{ queue?: string }>;

const results = ({ results: all }: ScriptedRequest) => all.map(({ text }) => text).join("\n");
const write = (file_path: string, content: string) => ({ calls: [call("Write", { file_path, content })] });
const edit = (file_path: string, old_string: string, new_string: string) => ({
  calls: [call("Edit", { file_path, old_string, new_string })],
});

function behaviours(place: Placing): void {
  it("runs children that read, and keeps their transcripts and costs", async () => {
    const text = "one\ttwo \u2028 😀 \u0001\n";
    const stage = await scene(
      (request) => {
        if (request.prompt === "lead") return delegating(task("read", { items: ["a.txt", "sub/b.txt"] }))(request);
        return request.turn === 0 ? { calls: [call("Read", { file_path: request.item })] } : `\0${results(request)}`;
      },
      { files: { "a.txt": text, "sub/b.txt": "bee\n" } },
    );
    const { result, of } = await collect(stage.run({ ...(await place(stage)), childDeltas: true }));
    expect(statuses(result)).toEqual(["completed", "completed"]);
    expect(result.agents[1]?.summary).toContain(text.trim());
    expect(result.result).toContain("bee");
    expect(result.total_cost_usd).toBeCloseTo(stage.server.totals().costUsd, 9);
    expect(result.unconfirmed_usd).toBe(0);
    const { id, transcript_path } = result.agents[2] ?? {};
    expect(recordsOf(transcript_path).map(({ type }) => type)).toEqual([
      "agent",
      "user",
      "reply",
      "tool_start",
      "tool_result",
      "reply",
      "end",
    ]);
    expect(of("tool_result").filter(({ agentId }) => agentId === id)).toHaveLength(1);
    expect(of("delta").some(({ agentId }) => agentId === id)).toBe(true);
    expect((await openRun(result.session_id, { home: stage.home })).result.agents).toEqual(result.agents);
  });

  it("shows a child's transcript while it is at work", async () => {
    const gate = latch();
    const stage = await scene(async ({ turn }) => {
      if (turn === 0) return { text: "Looking.", calls: [call("Glob", { pattern: "*" })] };
      return gate.opened.then(() => "done");
    });
    const job = stage.map({ items: ["a"], ...(await place(stage)) });
    await until(() => stage.server.requests.length === 2);
    const seen: string[] = [];
    for await (const record of followTranscript("last", 1, { home: stage.home })) {
      if (seen.push(record.type) === 5) gate.open();
    }
    expect(seen.slice(2, 5)).toEqual(["reply", "tool_start", "tool_result"]);
    expect((await job.result).status).toBe("completed");
  });

  it("holds the run's concurrency limit and its budget", async () => {
    const stage = await scene(() => ({ text: "word ".repeat(2000), firstByteMs: 20 }));
    const placed = await place(stage);
    await place(stage);
    const items = Array.from({ length: 12 }, (_, index) => `item${index}`);
    const paused = await stage.map({ items, concurrency: 3, maxOutputTokens: 4000, maxBudgetUsd: 0.25, ...placed })
      .result;
    expect(paused.status).toBe("paused");
    expect(stage.server.totals().costUsd).toBeLessThanOrEqual(0.25);
    const result = await resume(paused.session_id, { ...stage.options, maxBudgetUsd: 25 }).result;
    expect(new Set(statuses(result))).toEqual(new Set(["completed"]));
    expect(result.total_cost_usd).toBeCloseTo(stage.server.totals().costUsd, 9);
    expect(stage.server.peakInFlight).toBeLessThanOrEqual(3);
  });

  it("lets children delegate, fork and read a cut report, with a single slot", async () => {
    const long = `${"finding\n".repeat(400)}THE END`;
    const stage = await scene((request) => {
      const { prompt, turn, text } = request;
      if (prompt === "lead") return delegating(task("middle"))(request);
      if (text.includes("You are now a fork")) return "forked";
      if (prompt === "leaf") return long;
      if (turn === 0) return { calls: [task("leaf"), task("twin", { subagent_type: "fork" })] };
      const path = /full_text="(.*?)"/.exec(results(request))?.[1];
      return path ? { calls: [call("Read", { file_path: path })] } : results(request).slice(-20);
    });
    const placed = await place(stage, { concurrency: 1 });
    const result = await stage.run({ ...placed, concurrency: 1, summaryTokens: 100 }).result;
    expect(statuses(result)).toEqual(["completed", "completed", "completed"]);
    expect(result.agents[1]?.summary).toContain("THE END");
    expect(result.agents[3]?.summary).toBe("forked");
  });

  it("delivers a message to one child, and stops another with its processes", async () => {
    const gate = latch();
    const stage = await scene(async ({ item, turn, text }) => {
      if (item === "stuck") return shell(`echo $$ > ${marker}; sleep 600`);
      if (turn === 0) return gate.opened.then(() => "first thoughts");
      return text.includes("Look again") ? "second thoughts" : "nothing heard";
    });
    const marker = join(stage.home, "pid");
    commitAll(stage.cwd);
    const job = stage.map({ items: ["told", "stuck"], allow: ["Bash"], ...(await place(stage, { allow: ["Bash"] })) });
    await until(() => existsSync(marker) && readFileSync(marker, "utf8") && stage.requestsOf("told").length);
    await job.send("told", "Look again");
    await job.stop("stuck");
    gate.open();
    const result = await job.result;
    expect(statuses(result)).toEqual(["completed", "cancelled"]);
    expect(result.agents[1]?.summary).toBe("second thoughts");
    expect(isAlive(Number(readFileSync(marker, "utf8")))).toBe(false);
  });

  it("puts questions to the run, and calls its tools and hooks", async () => {
    fullOnly();
    const stage = await repositoryScene({
      a: [write("yes.txt", "x\n"), write("no.txt", "x\n"), { calls: [call("lookup", { id: 7 })] }],
    });
    const asked: string[] = [];
    const lookup = defineTool({
      name: "lookup",
      description: "Looks up.",
      input: z.object({ id: z.number() }),
      run: ({ id }) => `row ${id}`,
    });
    const result = await stage.mapParts({
      ...(await place(stage)),
      permissionMode: "default",
      tools: [lookup],
      canUseTool: (_tool, _input, { question }) => (asked.push(question.summary) === 1 ? "allow" : "deny"),
      hooks: { PostToolUse: [{ matcher: "Write", hooks: [{ type: "command", command: FORMATTER }] }] },
    }).result;
    expect(asked).toEqual(["yes.txt", "no.txt"]);
    expect(result.agents[1]?.summary).toContain("row 7");
    expect(result.permission_denials).toHaveLength(1);
    expect(readFileSync(join(stage.cwd, "yes.txt"), "utf8")).toBe("x\nformatted\n");
    expect(existsSync(join(stage.cwd, "no.txt"))).toBe(false);
  });

  it("searches for a tool, and puts the prompt and the call to a model's hooks", async () => {
    fullOnly();
    const calls = [
      call("ToolSearch", { query: "mcp__tracker__get_issue" }),
      ...["get_issue", "get_team"].map((name) => call("ToolCall", { name: `mcp__tracker__${name}`, input: {} })),
    ];
    const stage = await scene(
      (request) =>
        request.system.startsWith("You judge")
          ? JSON.stringify({ ok: !request.prompt.includes("get_team"), reason: "Not teams." })
          : delegating(...calls)(request),
      { files: { a: "" } },
    );
    commitAll(stage.cwd);
    const judge = [{ hooks: [{ type: "prompt" as const, prompt: "Fine?" }] }];
    const result = await stage.map({
      ...(await place(stage)),
      items: ["a"],
      allow: ["mcp__tracker"],
      mcpServers: JSON.parse(largeSetup()[".mcp.json"]).mcpServers,
      hooks: { UserPromptSubmit: judge, PreToolUse: judge },
    }).result;
    expect(result.agents[1]?.summary).toMatch(/- mcp__tracker__get_issue: .*\nget issue {}\n.*Not teams\./s);
    expect(stage.server.requests).toHaveLength(6);
    expect(result.total_cost_usd).toBeCloseTo(stage.server.totals().costUsd, 8);
  });

  it("merges edits, sends a conflict back, and takes work back", async () => {
    fullOnly();
    const merged = () => until(() => readFileSync(join(stage.cwd, "shared.txt"), "utf8") === "first\n");
    const both = latch();
    const stage = await repositoryScene(
      {
        first: [after(() => both.opened, edit("shared.txt", "start", "first")), shell("rm gone.txt; chmod +x run.sh")],
        second: [
          () => (both.open(), edit("shared.txt", "start", "second")),
          after(merged, "Edited."),
          shell("grep -c '^<<<<<<<' shared.txt > markers.txt; echo both > shared.txt"),
        ],
      },
      { "shared.txt": "start\n", "gone.txt": "x", "run.sh": "true\n" },
    );
    const placed = await place(stage, { allow: ["Bash"] });
    const result = await stage.mapParts({ ...placed, verify: "test -s shared.txt" }).result;
    expect(statuses(result)).toEqual(["completed", "completed"]);
    expect(readFileSync(join(stage.cwd, "shared.txt"), "utf8")).toBe("both\n");
    expect(readFileSync(join(stage.cwd, "markers.txt"), "utf8")).toBe("1\n");
    expect(existsSync(join(stage.cwd, "gone.txt"))).toBe(false);
    expect(result.agents[1]?.files_changed.toSorted()).toEqual(["gone.txt", "run.sh", "shared.txt"]);
    expect(String(await diff(result.session_id, "first", { home: stage.home }))).toContain("new mode 100755");
  });

  it("gives a child the work of its own children, and them its own", async () => {
    fullOnly();
    const stage = await repositoryScene({
      lead: [{ calls: [task("middle")] }],
      middle: [
        write("plan.txt", "the plan\n"),
        { calls: [task("leaf"), task("look", { subagent_type: "explore" })] },
        shell("cat done.txt"),
      ],
      leaf: [shell("cp plan.txt done.txt")],
      look: [{ calls: [call("Read", { file_path: "plan.txt" })] }],
    });
    const result = await stage.runLead(await place(stage, { allow: ["Bash"], concurrency: 1 })).result;
    expect(statuses(result)).toEqual(["completed", "completed", "completed"]);
    expect(result.agents[1]?.summary).toContain("the plan");
    expect(result.agents[3]?.summary).toContain("the plan");
    expect(readFileSync(join(stage.cwd, "done.txt"), "utf8")).toBe("the plan\n");
  });

  it("keeps a long output where the agent and the user can read it", async () => {
    const stage = await repositoryScene({
      a: [shell("seq 100000"), (request) => shell(`wc -l < ${/\/\S+\/outputs\/\S+\.txt/.exec(results(request))?.[0]}`)],
    });
    const result = await stage.mapParts(await place(stage, { allow: ["Bash"] })).result;
    expect(result.agents[1]?.summary).toContain("100000");
    const outputs = join(stage.home, "runs", result.session_id, "outputs");
    expect(readdirSync(outputs).map((name) => statSync(join(outputs, name)).size)).toEqual([588_895]);
  });

  it("runs a suite, with set-up, delegation, hidden files and every kind of check", async () => {
    fullOnly();
    const stage = await scene((request) => {
      const { prompt, turn, body } = request;
      if (prompt === "helper") return turn === 0 ? shell("cat built/seed > answer.txt; ls") : results(request);
      if (JSON.stringify(body.messages).includes("polite")) return '{"pass": true, "reason": "It is."}';
      if (prompt === "idle") return "Nothing done.";
      return turn === 0 ? { calls: [task("helper")] } : results(request);
    });
    const workspace = { files: { ".gitignore": "built/\n" }, setup: "mkdir built; echo 42 > built/seed; touch made" };
    const checks = [
      { command: "cmp answer.txt built/seed && cmp answer.txt built/expected" },
      { file: "built/seed" },
      ({ workspace: folder }: { workspace: string }) => existsSync(join(folder, "made")),
      { rubric: "It is polite." },
    ];
    const cases = ["solve", "idle"].map((id) => ({ id, prompt: id, ...workspace, hidden: HIDDEN, checks }));
    const placed = await place(stage, { allow: ["Bash"], concurrency: 1 });
    const result = await runSuite({ suite: { cases }, ...stage.options, ...placed, allow: ["Bash"] }).result;
    expect(result.cases.map(({ outcome }) => outcome)).toEqual(["passed", "failed"]);
    expect(results(stage.requestsOf("helper")[1] as ScriptedRequest)).toBe("answer.txt\nbuilt\nmade");
  });
}

const HIDDEN = { "built/expected": "42\n" };
const FORMATTER = `node -e 'const { file_path } = JSON.parse(fs.readFileSync(0)).tool_input; fs.appendFileSync(file_path, "formatted\\n")'`;

describe("children, on threads", () => behaviours(async () => ({})));

for (const kind of ["redis", "postgres"] as const) {
  describeQueue(kind, "children", (server) =>
    behaviours(async (stage, options) => {
      await workerOf(stage, server().url, options);
      return { queue: server().url };
    }),
  );
}
