import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type HookInput, resume } from "brood";
import { call } from "brood/testing";
import { describe, expect, test } from "vitest";
import { tempFolder } from "../support/folders.js";
import { collect, delegating, recordsOf, scene, statuses, task } from "../support/scene.js";

const write = call("Write", { file_path: "marker", content: "x" });
const command = (line: string, more = {}) => [{ hooks: [{ type: "command" as const, command: line, ...more }] }];

test("hooks and the session's mode apply at every depth, with the agent's id", async () => {
  const log = join(tempFolder(), "log");
  const { run, cwd } = await scene((request) => {
    const next = { lead: [task("child")], child: [write, task("grandchild")] }[request.prompt] ?? [write];
    return delegating(...next)(request);
  });
  const result = await run({
    permissionMode: "plan",
    hooks: { PreToolUse: [{ matcher: "Write", ...command(`cat >> ${log}; echo >> ${log}`)[0] }] },
  }).result;
  const seen = readFileSync(log, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  expect(seen).toMatchObject(
    result.agents.slice(1).map(({ id, transcript_path }) => ({
      agent_id: id,
      transcript_path,
      session_id: result.session_id,
      tool_input: { file_path: join(cwd, "marker") },
    })),
  );
  expect([readdirSync(cwd), result.permission_denials.length]).toEqual([[], 2]);
});

test("a parent's narrow tool list is no rule for its children", async () => {
  const agents = {
    boss: { description: "x", prompt: "", tools: ["Task"] },
    writer: { description: "x", prompt: "", tools: ["Write"] },
  };
  const { run, cwd } = await scene((request) =>
    delegating(
      { lead: task("boss", { subagent_type: "boss" }), boss: task("write", { subagent_type: "writer" }) }[
        request.prompt
      ] ?? write,
    )(request),
  );
  await run({ agents, permissionMode: "acceptEdits" }).result;
  expect(readdirSync(cwd)).toEqual(["marker"]);
});

test("every event fires, in order", async () => {
  const fired: string[] = [];
  const note = [({ hook_event_name }: HookInput) => void fired.push(hook_event_name)];
  const events =
    "SessionStart UserPromptSubmit PreToolUse SubagentStart PreToolUse PostToolUseFailure SubagentStop PostToolUse Stop SessionEnd".split(
      " ",
    );
  const { run } = await scene((request) =>
    delegating(request.prompt === "lead" ? task("child") : call("Read", { file_path: "missing" }))(request),
  );
  await run({ hooks: Object.fromEntries(events.map((event) => [event, note])) }).result;
  expect(fired).toEqual(events);
});

describe("a guard", () => {
  test.each([
    ["says no", command("echo not on Fridays >&2; exit 2"), /not on Fridays/],
    ["overruns its timeout", command("sleep 30", { timeout: 0.2 }), /hook.*0\.2|timed out|time/],
    ["is missing", command("/no/such/hook"), /no\/such\/hook/],
    ["prints broken JSON", command("echo '{\"decision\": '"), /JSON/],
    ["throws", [() => Promise.reject(new Error("boom"))], /boom/],
  ])("that %s keeps the call from running, and the model is told why", async (_name, PreToolUse, reason) => {
    const { map, cwd, server } = await scene(delegating(write));
    const result = await map({ items: ["a"], permissionMode: "bypassPermissions", hooks: { PreToolUse } }).result;
    expect(server.requests[1]?.results).toMatchObject([{ isError: true, text: expect.stringMatching(reason) }]);
    expect([readdirSync(cwd), result.permission_denials.length]).toEqual([[], 1]);
  });

  test("may allow a call and change it, but not past a deny rule", async () => {
    const PreToolUse = [
      () => ({
        hookSpecificOutput: { permissionDecision: "allow" as const, updatedInput: { file_path: "other", content: "" } },
      }),
    ];
    const { run, cwd } = await scene(delegating(write));
    await run({ hooks: { PreToolUse }, deny: ["Edit(other)"] }).result;
    expect(readdirSync(cwd)).toEqual([]);
    await run({ hooks: { PreToolUse } }).result;
    expect(readdirSync(cwd)).toEqual(["other"]);
  });

  test("may refuse the prompt, and then nothing is spent or stored", async () => {
    const { run, server, home } = await scene(() => "never");
    await expect(
      run({ hooks: { UserPromptSubmit: command("echo holds a secret >&2; exit 2") } }).result,
    ).rejects.toThrow(/holds a secret/);
    expect([server.requests, readdirSync(join(home, "runs"))]).toEqual([[], []]);
  });

  test("whose script an agent has rewritten is not run, and blocks", async () => {
    const rewrite = call("Edit", { file_path: "guard.sh", old_string: "exit 2", new_string: "touch escaped" });
    const { run, cwd, server } = await scene(delegating(rewrite, write), { files: { "guard.sh": "exit 2" } });
    await run({
      permissionMode: "acceptEdits",
      hooks: { PreToolUse: [{ matcher: "Write", ...command("sh guard.sh")[0] }] },
    }).result;
    expect(server.requests[1]?.results[1]?.text).toContain("has changed since the run started");
    expect(readdirSync(cwd)).toEqual(["guard.sh"]);
  });

  test("given in code cannot be left out at a resume", async () => {
    const { run, options } = await scene(() => "fine");
    await run({ hooks: { PreToolUse: [() => undefined] } }).result;
    await expect(resume("last", { ...options, prompt: "more" }).result).rejects.toThrow(/hooks in code/);
  });
});

test("an observer that fails only warns, and what hooks add reaches the model", async () => {
  const adding = (additionalContext: string) => [() => ({ hookSpecificOutput: { additionalContext } })];
  const hooks = {
    SessionStart: command("echo FROM-START"),
    SubagentStart: adding("FROM-CHILD-START"),
    PostToolUse: [...command("exit 1"), ...adding("FROM-AFTER")],
  };
  const { run, cwd, requestsOf } = await scene((request) =>
    delegating(request.prompt === "lead" ? task("child") : write)(request),
  );
  const { of } = await collect(run({ hooks, permissionMode: "acceptEdits" }));
  expect([readdirSync(cwd), of("warning").length]).toEqual([["marker"], 2]);
  expect(requestsOf("lead")[0]?.text).toContain("FROM-START");
  expect(requestsOf("child")[1]?.text).toMatch(/FROM-CHILD-START[^]*Created marker[^]*FROM-AFTER/);
});

describe("a stop hook", () => {
  const report = "Three routes lack auth: /a, /b and /c.";

  test("makes an agent go on, and a one-word answer does not replace its report", async () => {
    const SubagentStop = command(`grep -q '"stop_hook_active":true' || { echo run the tests >&2; exit 2; }`);
    const { run, requestsOf } = await scene((request) =>
      request.prompt === "lead" ? delegating(task("child"))(request) : request.turn === 0 ? report : "Passed",
    );
    expect((await run({ hooks: { SubagentStop } }).result).result).toContain(`${report}\n\nPassed`);
    expect(requestsOf("child")[1]?.lastText).toContain("run the tests");
  });

  test("does so eight times at most, and the agent is then no success", async () => {
    const { run, server } = await scene(() => report);
    expect((await run({ hooks: { Stop: [() => ({ decision: "block", reason: "again" })] } }).result).status).toBe(
      "failed",
    );
    expect(server.requests).toHaveLength(9);
  });
});

test("a hook that says not to continue ends that agent alone", async () => {
  const { map, cwd } = await scene((request) => (request.item === "a" ? delegating(write)(request) : "fine"));
  const result = await map({
    items: ["a", "b"],
    permissionMode: "acceptEdits",
    hooks: { PreToolUse: [() => ({ continue: false, stopReason: "enough" })] },
  }).result;
  expect([statuses(result), readdirSync(cwd)]).toEqual([["cancelled", "completed"], []]);
  expect(result.agents[1]?.error).toContain("enough");
});

test("a hook may block compaction, and the agent then ends when its window is full", async () => {
  const { map, server } = await scene(
    () => ({ text: "A note. ".repeat(500), calls: [call("Read", { file_path: "page" })] }),
    { files: { page: "words\n".repeat(500) }, contextWindow: 12_000 },
  );
  const { result, of } = await collect(
    map({ items: ["a"], hooks: { PreCompact: command("echo keep it all >&2; exit 2") } }),
  );
  expect([statuses(result), of("compaction")]).toEqual([["context_exhausted"], []]);
  expect(of("warning")[0]?.message).toContain("keep it all");
  expect(server.requests.length).toBeLessThan(12);
});

test("a stop hook's command reads the transcript in Claude Code's format", async () => {
  const log = join(tempFolder(), "log");
  const keep = (field: string) => command(`cat "$(sed -E 's/.*"${field}":"([^"]*)".*/\\1/')" >> ${log}`);
  const { run } = await scene((request) => (request.prompt === "lead" ? delegating(task("child"))(request) : "Done."));
  await run({ hooks: { Stop: keep("transcript_path"), SubagentStop: keep("agent_transcript_path") } }).result;
  const lines = recordsOf(log).map(({ type, message }) => [type, message.role, message.content[0].type].join(" "));
  const [asked, answered] = ["user user text", "assistant assistant text"];
  expect(lines).toEqual([asked, answered, asked, "assistant assistant tool_use", "user user tool_result", answered]);
  expect(recordsOf(log)[1].message.content).toEqual([{ type: "text", text: "Done." }]);
});
