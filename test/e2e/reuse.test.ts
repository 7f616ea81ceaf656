import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { openRun, type RunResult, redo, remove, resume, runSuite, defineTool } from "brood";
import type { ScriptedCall, ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import * as z from "zod";
import { fullOnly } from "../support/extent.js";
import { commitAll, write } from "../support/repository.js";
import { collect, delegating, latch, recordsOf, scene, task, until } from "../support/scene.js";

const read = (file_path: string) => ({ name: "Read", input: { file_path } });
const bash = (command: string) => ({ name: "Bash", input: { command } });
const children = ({ agents }: RunResult) => agents.slice(1);
const reasons = (result: RunResult) =>
  Object.fromEntries(
    children(result).map((child) => [child.item, child.reused_from ? "reused" : child.why_not_reused]),
  );

/** Each item's child makes its calls, and reports their results. */
function calling(calls: Record<string, ScriptedCall[]>) {
  return ({ item = "", turn, results }: ScriptedRequest) =>
    turn === 0
      ? { thinking: "Look first.", calls: calls[item] ?? [read(item)] }
      : `Saw ${results.map(({ text }) => text).join()}.`;
}

test("only the children whose reads have changed are bought again, and the rest outlive the old run", async () => {
  const calls = {
    grep: [{ name: "Grep", input: { pattern: "needle" } }],
    glob: [{ name: "Glob", input: { pattern: "*.md" } }],
    shell: [bash("cat a.txt | wc -l")],
  };
  const { map, cwd, server, options, command } = await scene(calling(calls), {
    files: { "a.txt": "one\n", "b.txt": "two needle\n" },
  });
  const items = ["a.txt", "b.txt", "absent.txt", "grep", "glob", "shell"];
  const first = await map({ items }).result;
  writeFileSync(join(cwd, "b.txt"), "three needle\n");
  writeFileSync(join(cwd, "absent.txt"), "another needle\n");
  const before = server.totals();

  const second = await map({ items: [...items, "new"], reuse: "last" }).result;
  expect(reasons(second)).toEqual({
    "a.txt": "reused",
    "b.txt": "Read b.txt gives another result",
    "absent.txt": "Read absent.txt gives another result",
    grep: "Grep needle gives another result",
    glob: "reused",
    shell: "reused",
    new: "the earlier run had no child with this prompt and item",
  });
  expect(server.totals().requests - before.requests).toBe(8);
  expect(second.total_cost_usd).toBeCloseTo(server.totals().costUsd - before.costUsd, 9);
  expect(second.agents[1]).toMatchObject({
    status: "completed",
    reused_from: first.session_id,
    cost_usd: 0,
    summary: first.agents[1].summary,
  });

  await remove(first.session_id, options);
  expect((await openRun(second.session_id, options)).result).toEqual(second);
  const shown = await command(["show", second.session_id, "a.txt"]);
  expect(shown.stdout).toContain(`in run ${first.session_id}`);
  const third = await map({ items, reuse: second.session_id }).result;
  expect([third.total_cost_usd, new Set(Object.values(reasons(third)))]).toEqual([0, new Set(["reused"])]);
});

test("the date does not count, and neither do the paths of saved output", async () => {
  const { map, server, cwd } = await scene(
    ({ turn, results }) => {
      if (turn === 0) return { calls: [bash("cat long.txt")] };
      const saved = /Full output: (\S+)\]/.exec(results[0].text)?.[1];
      return saved
        ? { calls: [{ name: "Grep", input: { pattern: "^mid", path: saved, output_mode: "content" } }] }
        : `Found ${results[0].text}`;
    },
    { files: { "long.txt": `${"line\n".repeat(9000)}mid 1\n${"line\n".repeat(9000)}` } },
  );
  const first = await map({ items: ["a"] }).result;
  const path = first.agents[1].transcript_path as string;
  writeFileSync(path, readFileSync(path, "utf8").replace(/Date: [\d-]+/, "Date: 2020-02-02"));
  const second = await map({ items: ["a"], reuse: "last" }).result;
  expect([reasons(second), server.requests.length]).toEqual([{ a: "reused" }, 3]);
  expect(readFileSync(second.agents[1].transcript_path as string, "utf8")).not.toContain(`${first.session_id}/`);

  // The change lies in the part that only the saved output holds.
  writeFileSync(join(cwd, "long.txt"), readFileSync(join(cwd, "long.txt"), "utf8").replace("mid 1", "mid 2"));
  expect((await map({ items: ["a"], reuse: "last" }).result).agents[1].summary).toContain("mid 2");
});

test("another model, effort, prompt, tool or limit makes a child run", async () => {
  const { map, cwd } = await scene(calling({}), { files: { a: "one\n" } });
  const { session_id: reuse } = await map({ items: ["a"] }).result;
  const whyWith = async (more: object) => reasons(await map({ items: ["a"], reuse, ...more }).result).a;
  expect(await whyWith({ model: "haiku" })).toMatch(/^its model was claude-sonnet/);
  expect(await whyWith({ effort: "low" })).toBe("its effort has changed");
  expect(await whyWith({ prompt: "see {item}" })).toMatch(/no child with this prompt/);
  expect(await whyWith({ builtinTools: ["Read"] })).toBe("its tools have changed");
  expect(await whyWith({ deny: ["Read(a)"] })).toMatch(/system prompt/);
  expect(await whyWith({ maxTurns: 2 })).toMatch(/--max-turns/);
  expect(await whyWith({ concurrency: 3, maxBudgetUsd: 1 })).toBe("reused");
  writeFileSync(join(cwd, "CLAUDE.md"), "Be brief.\n");
  expect(await whyWith({ settingSources: ["project"] })).toMatch(/first message/);
});

test("a child that did more than read runs again, and none of its calls is replayed", async () => {
  let looks = 0;
  const look = defineTool({
    name: "look",
    description: "Looks.",
    input: z.object({}),
    readOnly: true,
    run: () => `${++looks && "same"}`,
  });
  const calls = {
    edit: [{ name: "Write", input: { file_path: "out.txt", content: "x" } }],
    command: [bash("node -e 0")],
    code: [{ name: "look", input: {} }],
    parent: [task("help")],
  };
  const { map } = await scene((request) => {
    const scratch = /always write: (.*)/.exec(request.text)?.[1];
    const notes = [{ name: "Write", input: { file_path: `${scratch}/notes`, content: "x" } }];
    if (request.item === "failed") return "<blocked>No.</blocked>";
    return request.prompt === "help" ? "Helped you." : calling({ ...calls, notes })(request);
  });
  const job = {
    items: [...Object.keys(calls), "notes", "failed"],
    tools: [look],
    permissionMode: "bypassPermissions",
  } as const;
  await map(job).result;
  expect(reasons(await map({ ...job, reuse: "last" }).result)).toEqual({
    edit: "it changed files",
    command: "its call cannot be replayed: Bash node -e 0",
    code: "its call cannot be replayed: look {}",
    parent: "it started children",
    notes: "it wrote scratch files",
    failed: "it had not completed",
    // The child's own child.
    null: "reused",
  });
  expect(looks).toBe(2);
});

test("a child that was steered runs again, and so does one that is redone", async () => {
  const held = latch();
  const { map, server, options } = await scene(
    async ({ item }) => (item === "a" && (await held.opened), `About ${item}.`),
  );
  const job = map({ items: ["a", "b"] });
  await until(() => server.requests.length === 2);
  await job.send("a", "Mind the tests.");
  held.open();
  await job.result;
  const second = await map({ items: ["a", "b"], reuse: "last" }).result;
  expect(reasons(second)).toEqual({ a: "it was steered", b: "reused" });
  const redone = await redo(second.session_id, ["b"], options).result;
  expect(redone.agents[2]).toMatchObject({ reused_from: null, cost_usd: expect.toSatisfy((usd) => usd > 0) });
});

test("calls are replayed through today's hooks, and what a hook turns into a change is not run", async () => {
  const { map, cwd } = await scene(
    ({ item, turn, results, lastText }) => {
      if (lastText.includes("Say more")) return "More of it.";
      if (turn === 0) return { thinking: "Look first.", calls: [bash(`cat ${item}`)] };
      return `Saw ${results[0].text}.`;
    },
    { files: { a: "1", b: "2", c: "3", d: "4" } },
  );
  const job = { items: ["a", "b", "c", "d"], allow: ["Bash"] };
  await map(job).result;
  let starts = 0;
  const specific = (fields: object) => ({ hookSpecificOutput: { hookEventName: "PreToolUse", ...fields } });
  const guard = async ({ tool_input: { command } }: any) => {
    if (command === "cat b") return specific({ permissionDecision: "deny", permissionDecisionReason: "No." });
    return command === "cat c" ? specific({ updatedInput: { command: "echo x >> count" } }) : {};
  };
  const review = async ({ last_assistant_message: said }: any) =>
    said === "Saw 4." ? { decision: "block", reason: "Say more." } : {};
  const hooks = {
    PreToolUse: [{ hooks: [guard] }],
    SubagentStart: [{ hooks: [async () => (starts++, {})] }],
    SubagentStop: [{ hooks: [review] }],
  };
  const second = await map({ ...job, hooks, reuse: "last" }).result;
  expect(reasons(second)).toMatchObject({
    a: "reused",
    b: "Bash cat b gives another result",
    c: "its call of Bash would now do more than read",
  });
  expect([readFileSync(join(cwd, "count"), "utf8"), starts]).toEqual(["x\n", 4]);
  expect(second.agents[4]).toMatchObject({ summary: expect.stringContaining("More of it."), reused_from: null });
});

test("a parent's children are reused, each old one once, even across a resume", async () => {
  let [asked, answers] = [2, 0];
  const { run, map, options } = await scene((request) =>
    request.prompt === "lead" ? delegating(...Array(asked).fill(task("vote")))(request) : `Vote ${++answers}.`,
  );
  await run().result;
  asked = 3;
  const second = await run({ reuse: "last" }).result;
  expect(
    children(second)
      .map(({ summary }) => summary)
      .sort(),
  ).toEqual(["Vote 1.", "Vote 2.", "Vote 3."]);
  expect(children(second).filter(({ reused_from }) => reused_from)).toHaveLength(2);
  expect(second.result).toContain("Vote 1.");

  await map({ items: ["x", "x"] }).result;
  const begun = await map({ items: ["x", "x", "x"], reuse: "last", limit: 1 }).result;
  const resumed = await resume(begun.session_id, options).result;
  expect(
    children(resumed)
      .map(({ summary }) => summary)
      .sort(),
  ).toEqual(["Vote 4.", "Vote 5.", "Vote 6."]);
});

test("a child whose history was compacted is reused, and can be continued", async () => {
  const files = Object.fromEntries([0, 1, 2, 3, 4, 5].map((n) => [`f${n}`, `word ${n} of many\n`.repeat(500)]));
  let reads = 0;
  const { map, options } = await scene(
    ({ toolNames, lastText }) => {
      if (toolNames.length === 0 || /summar/i.test(lastText)) return "A summary of the work so far.";
      return reads < 6 ? { thinking: "Next.", calls: [read(`f${reads++}`)] } : "Read them all.";
    },
    { files },
  );
  const job = { items: ["a"], contextWindow: 16_000 };
  const first = await map(job).result;
  const compactions = (result: RunResult) =>
    recordsOf(result.agents[1].transcript_path).filter(({ type }) => type === "compaction");
  expect(compactions(first)).not.toEqual([]);
  const second = await map({ ...job, reuse: "last" }).result;
  expect([reasons(second), compactions(second).length]).toEqual([{ a: "reused" }, compactions(first).length]);
  const hooks = {
    SubagentStop: [
      { hooks: [async (input: any) => (input.stop_hook_active ? {} : { decision: "block", reason: "Again." })] },
    ],
  };
  const third = await map({ ...options, ...job, reuse: "last", hooks }).result;
  expect(third.agents[1]).toMatchObject({ status: "completed", turns: 8 });
});

test("a missing or damaged run gives what is intact, and says so", async () => {
  const { map, cwd } = await scene(calling({}), { files: { a: "1", b: "2", c: "3", d: "4", "sub/a": "1" } });
  const items = ["a", "b", "c", "d"];
  const warned = async (more: object) => {
    const { of, result } = await collect(map({ items, ...more }));
    return {
      said: of("warning")
        .map(({ message }) => message)
        .join("\n"),
      result,
    };
  };
  const none = await warned({ reuse: "last" });
  expect([none.result.status, none.said]).toEqual([
    "completed",
    expect.stringMatching(/--reuse: No run .* Every child runs/),
  ]);

  const [, , b, c, d] = none.result.agents;
  const journal = join(dirname(b.transcript_path as string), "../run.jsonl");
  const spoil = (path: string, line: RegExp) => writeFileSync(path, readFileSync(path, "utf8").replace(line, "{torn"));
  spoil(b.transcript_path as string, /^.*"type":"tool_result".*$/m);
  rmSync(c.transcript_path as string);
  spoil(journal, new RegExp(`^.*"agent_end","agentId":"${d.id}".*$`, "m"));
  const some = await warned({ reuse: "last" });
  expect(reasons(some.result)).toEqual({
    a: "reused",
    b: "its transcript is damaged",
    c: "its transcript is missing",
    d: "it had not completed",
  });
  expect(some.said).toMatch(/run\.jsonl is damaged[^]*damaged transcripts/);
  expect((await warned({ reuse: some.result.session_id, cwd: join(cwd, "sub") })).said).toContain("another folder");
});

test("a suite neither reuses nor is reused", async () => {
  const { options, map, server } = await scene(() => "Paris.");
  const suite = { cases: [{ id: "a", prompt: "Capital?", target: "Paris" }] };
  await expect(runSuite({ ...options, suite, reuse: "last" }).result).rejects.toThrow(/A suite takes no --reuse/);
  expect(server.requests).toEqual([]);
  await runSuite({ ...options, suite }).result;
  const { of } = await collect(map({ items: ["a"], reuse: "last" }));
  expect(of("warning").map(({ message }) => message)).toEqual([expect.stringContaining("is a suite")]);
});

test("the command's --dry-run says what would run and why, with no key, and the run agrees", async () => {
  fullOnly();
  const { command, cwd, home, server } = await scene(
    (request) =>
      request.prompt === "lead" ? delegating(task("check", { items: ["a", "b"] }))(request) : calling({})(request),
    { files: { a: "1", b: "2" } },
  );
  write(home, { "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies up.\n---\nTidy.\n" });
  const jobs = { mapped: ["map", "see {item}", "--glob", "*"], led: ["run", "lead"] };
  for (const [name, job] of Object.entries(jobs)) await command([...job, "--name", name]);
  writeFileSync(join(cwd, "b"), "3");
  const [requests, runs] = [server.requests.length, readdirSync(join(home, "runs"))];
  for (const [name, job] of Object.entries(jobs)) {
    const dry = await command([...job, "--reuse", name, "--dry-run"], { env: { ANTHROPIC_API_KEY: undefined } });
    expect([dry.code, dry.stdout]).toEqual([0, "b\n"]);
    expect(dry.stderr).toMatch(/1 would be reused from run \w+, and 1 would run:\n {2}b: Read b gives another result/);
  }
  expect([server.requests.length, readdirSync(join(home, "runs"))]).toEqual([requests, runs]);

  const { stdout, stderr } = await command([...jobs.mapped, "--reuse", "mapped"]);
  expect(stdout).toMatch(/## a \(completed, reused\)[^]*## b \(completed\)/);
  expect(stderr).toMatch(
    /1 child was reused from run \w+, at no cost\.\n1 child could not be reused:\n {2}#2 b: Read b/,
  );
  expect(await command(["run", "lead", "--dry-run"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("needs --reuse"),
  });
});

test("a child in a copy is reused, whichever copy it gets", async () => {
  const { map, cwd } = await scene(
    (request) =>
      calling({
        [request.item as string]: [read(`${/Working folder: (.*)/.exec(request.text)?.[1]}/${request.item}`)],
      })(request),
    { files: { a: "1", b: "2" } },
  );
  commitAll(cwd);
  const job = { items: ["a", "b"], isolation: "worktree" } as const;
  await map(job).result;
  write(cwd, { b: "3" });
  const second = await map({ ...job, reuse: "last" }).result;
  expect(reasons(second)).toEqual({ a: "reused", b: expect.stringMatching(/^Read b gives/) });
  expect(children(second).map(({ summary }) => summary)).toEqual(["Saw 1\t1.", "Saw 1\t3."]);
});

test("a brief may name a file in the parent's scratch folder, which counts by its content", async () => {
  let plan = "old";
  const { run } = await scene(({ prompt, turn, text, results }) => {
    if (prompt !== "lead") return turn === 0 ? { calls: [read(prompt)] } : `Saw ${results[0].text}.`;
    const file_path = `${/always write: (.*)/.exec(text)?.[1]}/plan`;
    return turn === 0 ? { calls: [{ name: "Write", input: { file_path, content: plan } }, task(file_path)] } : "Led.";
  });
  const first = await run().result;
  expect((await run({ reuse: "last" }).result).agents[1].reused_from).toBe(first.session_id);
  plan = "new";
  expect((await run({ reuse: "last" }).result).agents[1].summary).toBe("Saw 1\tnew.");
});

test("with --batch, only the children that must run are sent", async () => {
  const { map, cwd, server } = await scene(() => "Fine work.", { files: { a: "1", b: "2" } });
  const job = { prompt: "Judge {content}", items: ["a", "b"] };
  await map(job).result;
  write(cwd, { b: "3" });
  expect(reasons(await map({ ...job, batch: true, reuse: "last" }).result)).toEqual({
    a: "reused",
    b: "its file has changed",
  });
  expect(server.totals().requests).toBe(3);
});
