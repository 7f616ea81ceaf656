import { existsSync } from "node:fs";
import { join } from "node:path";
import { resume, workflow } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import { delegating, scene, task } from "../support/scene.js";

const isHook = ({ system }: ScriptedRequest) => system.startsWith("You judge");
const no = (reason: string, more = {}) => JSON.stringify({ ok: false, reason, ...more });
const on = (event: string, handler: object, matcher?: string) => ({ [event]: [{ matcher, hooks: [handler] }] });
const tidy = { type: "prompt", prompt: "Is this tidy? $ARGUMENTS" };
const echoes = delegating(call("Bash", { command: "echo neat" }), call("Bash", { command: "echo messy" }));

test("a project's prompt hook needs trust, guards a child's calls, and is paid for", async () => {
  const files = {
    ".claude/settings.json": JSON.stringify({ hooks: on("PreToolUse", { ...tidy, model: "sonnet" }, "Bash") }),
  };
  const { command, server } = await scene(
    (request) => {
      if (isHook(request)) return request.prompt.includes("messy") ? no("Untidy.") : '```json\n{"ok": true}\n```';
      return (request.prompt === "lead" ? delegating(task("work")) : echoes)(request);
    },
    { files },
  );
  expect(await command(["run", "lead"])).toMatchObject({ code: 2, stderr: expect.stringContaining("Is this tidy?") });
  const result = JSON.parse((await command(["run", "lead", "--trust", "--output-format", "json"])).stdout);
  expect(result.agents[1].summary).toMatch(/^neat\s+Permission denied\. A hook blocked the call: Untidy\./);
  expect(server.requests.filter(isHook).map(({ model }) => model)).toEqual(
    Array(2).fill(expect.stringContaining("sonnet")),
  );
  expect(result.total_cost_usd).toBeCloseTo(server.totals().costUsd, 8);
});

test.each([
  ["gives no verdict", () => "Looks fine to me.", {}, /failed: the model gave no verdict: Looks fine/],
  ["overruns", () => new Promise<string>(() => {}), { timeout: 0.05 }, /failed: it did not finish in 0\.05 s/],
  ["may fail", () => "Hm.", { onFailure: "warn" }, /^neat/],
])("a guard that %s", async (_name, answer, more, expected) => {
  const { run } = await scene((request) => (isHook(request) ? answer() : echoes(request)));
  const { agents } = await run({ hooks: on("PreToolUse", { ...tidy, ...more }) }).result;
  expect(agents[0]?.summary).toMatch(expected);
});

test("when the budget runs out in a hook, the run pauses within it, and the call waits for its verdict", async () => {
  const { run, server, options, cwd } = await scene((request) =>
    isHook(request) ? '{"ok": true}' : delegating(call("Bash", { command: "touch made" }))(request),
  );
  const hooks = on("PreToolUse", { type: "prompt", prompt: "Think. ".repeat(40_000), model: "opus" });
  const paused = await run({ hooks, model: "haiku", allow: ["Bash"], maxBudgetUsd: 0.1 }).result;
  expect([paused.status, server.requests.some(isHook), existsSync(join(cwd, "made"))]).toEqual([
    "paused",
    false,
    false,
  ]);
  expect(await resume("last", { ...options, hooks, maxBudgetUsd: 10 }).result).toMatchObject({ status: "completed" });
  expect([server.requests.filter(isHook).length, existsSync(join(cwd, "made"))]).toEqual([1, true]);
});

test("an agent hook looks at the files, within the rules and the guards, and sends the agent back", async () => {
  const seen: string[] = [];
  const looks = [".env", "notes.md", "guarded.md"].map((file_path) => call("Read", { file_path }));
  const { run, cwd } = await scene(
    (request) => {
      if (!isHook(request)) return request.turn === 0 ? "Done." : "Now really done.";
      if (request.prompt.includes("really")) return '{"ok": true}';
      if (request.turn === 0) return { thinking: "Look.", calls: [...looks, call("Bash", { command: "touch x" })] };
      seen.push(...request.results.map(({ text }) => text));
      return no("The notes have a TODO.");
    },
    { files: { "notes.md": "TODO", ".env": "KEY=1", "guarded.md": "" } },
  );
  const guard = ({ tool_input }: any) => (/guarded/.test(tool_input.file_path) ? { decision: "block" as const } : {});
  const hooks = { ...on("Stop", { type: "agent", prompt: "Is it done?" }), PreToolUse: [guard] };
  expect(await run({ hooks }).result).toMatchObject({ result: "Now really done." });
  expect(seen).toEqual(
    [/Permission denied/, /TODO/, /A hook blocked/, /Permission denied/].map((it) => expect.stringMatching(it)),
  );
  expect(existsSync(join(cwd, "x"))).toBe(false);
});

test("a stop hook whose condition cannot be met lets the agent end", async () => {
  const { run } = await scene((request) => (isHook(request) ? no("Never.", { impossible: true }) : "Done."));
  expect(await run({ hooks: on("Stop", tidy) }).result).toMatchObject({ status: "completed", num_turns: 1 });
});

test("what a prompt hook refuses of the user's never reaches an agent's model", async () => {
  const { run, map, server } = await scene((request) =>
    isHook(request) ? (request.prompt.includes("rude") ? no("Be kind.") : '{"ok": true}') : "fine",
  );
  const hooks = on("UserPromptSubmit", tidy);
  expect((await run({ hooks, prompt: "rude" }).result).errors).toEqual([expect.stringContaining("Be kind.")]);
  expect((await map({ hooks, prompt: "rude {item}", items: ["a"] }).result).agents[1]?.cause).toBe("stopped_by_hook");

  const job = run({ hooks, prompt: "rude first", interactive: true });
  const next = ["rude again", "kind"];
  for await (const { type } of job) {
    if (type === "agent_end") await (next.length > 0 ? job.send("root", next.shift()!) : job.stop());
  }
  expect(server.requests.at(-1)?.text).toContain("kind");
  expect(JSON.stringify(server.requests.filter((request) => !isHook(request)).map(({ body }) => body))).not.toContain(
    "rude",
  );
});

test("hooks get results in Claude Code's shapes, and may answer in them", async () => {
  const responses: Record<string, any> = {};
  const { run, cwd } = await scene(
    delegating(
      call("Write", { file_path: "a.txt", content: "one\ntwo\n" }),
      call("Edit", { file_path: "a.txt", old_string: "one", new_string: "1" }),
      call("Read", { file_path: "a.txt" }),
      call("Glob", { pattern: "*.txt" }),
      call("Grep", { pattern: "absent" }),
      call("Bash", { command: "echo secret" }),
    ),
  );
  const look = ({ tool_name, tool_response }: any) => {
    responses[tool_name] = tool_response;
    const updatedToolOutput = tool_name === "Bash" ? { ...tool_response, stdout: "[hidden]" } : tool_response;
    return { hookSpecificOutput: { updatedToolOutput } };
  };
  const { result } = await run({ permissionMode: "acceptEdits", hooks: { PostToolUse: [look] } }).result;
  const filePath = join(cwd, "a.txt");
  expect(responses).toMatchObject({
    Write: { type: "create", filePath, success: true },
    Edit: { filePath, oldString: "one", newString: "1" },
    Read: { type: "text", file: { filePath, content: "1\ntwo", numLines: 2, startLine: 1 } },
    Glob: { filenames: ["a.txt"], numFiles: 1 },
    Grep: { mode: "files_with_matches", filenames: [], numFiles: 0 },
    Bash: { stdout: expect.stringMatching(/^secret/), stderr: "", interrupted: false },
  });
  expect(result).toMatch(/^Created a\.txt.*2\ttwo.*\n\[hidden\]$/s);
});

test("a prompt hook guards a workflow's commands too", async () => {
  const { options, server } = await scene(() => no("Untidy."));
  const script = 'export const meta = { name: "w", description: "W" };\nreturn sh("echo hi").catch((e) => e.message);';
  const result = await workflow({ ...options, script, hooks: on("PreToolUse", tidy) }).result;
  expect(result.structured_output).toContain("Untidy.");
  expect(result.total_cost_usd).toBeCloseTo(server.totals().costUsd, 8);
});
