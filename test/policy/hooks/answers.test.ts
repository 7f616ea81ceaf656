import { describe, expect, it } from "vitest";
import type { HookFunction } from "../../../src/policy/hooks/config.js";
import { hooked, on, prints, sh } from "./support.js";

const silence = { context: [], warnings: [] };
const specific = (fields: object) => prints({ hookSpecificOutput: { hookEventName: "PreToolUse", ...fields } });
const decides = (decision: string) => specific({ permissionDecision: decision, permissionDecisionReason: decision });

describe("which hooks run", () => {
  it.each([
    ["", "Write", true],
    ["*", "Write", true],
    ["Edit|Write", "Write", true],
    ["Edit, Write", "Write", true],
    ["Write", "TodoWrite", false],
    ["Write$", "TodoWrite", true],
    ["mcp__files__.*", "mcp__files__read", true],
    ["Agent", "Task", true],
    ["^Task$", "Agent", true],
  ])("matcher %j on %s: %s", async (matcher, tool_name, runs) => {
    const { fire } = hooked({ PreToolUse: [{ matcher, hooks: [() => ({ decision: "block" })] }] });
    expect("blocked" in (await fire("PreToolUse", { tool_name }))).toBe(runs);
  });

  it("keeps an agent file's hooks to its type", async () => {
    const { fire } = hooked(on("Stop", sh("echo more >&2; exit 2")), { agentType: "reviewer" });
    expect((await fire("SubagentStop", { agent_type: "reviewer" })).blocked).toBe("more");
    expect(await fire("SubagentStop", { agent_type: "other" })).toEqual(silence);
    expect(await fire("Stop")).toEqual(silence);
  });

  it("runs a hook only if the call matches its rule, and blocks if that cannot be told", async () => {
    const { fire } = hooked(on("PreToolUse", sh("exit 2", { if: "Bash(git *)" })), {
      matchesRule: async (rule, input) => {
        if ("tool_name" in input && input.tool_name === "Odd") throw new Error("no idea");
        return "tool_name" in input && rule.startsWith(input.tool_name);
      },
    });
    expect(await fire("PreToolUse")).toEqual(silence);
    expect((await fire("PreToolUse", { tool_name: "Bash" })).blocked).toContain("gave no reason");
    expect((await fire("PreToolUse", { tool_name: "Odd" })).blocked).toContain("no idea");
  });

  it("runs duplicates once, as the stricter of them", async () => {
    const hook = sh("echo ran >> log; exit 1");
    const lenient = { ...hook, onFailure: "warn" };
    const { fire, read } = hooked(on("PreToolUse", lenient, hook, lenient));
    expect((await fire("PreToolUse")).blocked).toContain("exited with 1");
    expect(read("log")).toBe("ran\n");
  });
});

describe("an answer after a hook's own logging", () => {
  const denial = JSON.stringify(
    { hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: "No." } },
    null,
    2,
  );
  const outcome = (command: string, event = "PreToolUse") => hooked(on(event, sh(command))).fire(event);

  it.each([
    `echo checking...; echo '${denial}'`,
    `printf 'checking... '; echo '${denial}'; echo done`,
    `echo 'input: {"a": 1}'; echo '{"decision": "block", "reason": "No."}'`,
    `head -c 5000000 /dev/zero | tr '\\0' x; echo '${denial}'`,
  ])("denies: %s", async (command) => {
    expect((await outcome(command)).blocked).toBe("No.");
  });

  it.each([`echo x; echo "{'decision': 'block'}"`, `echo x; echo '{"hookSpecificOutput": {"updatedInput": {}}}'`])(
    "is a failure if it cannot be followed: %s",
    async (command) => expect((await outcome(command)).blocked).toContain("Print the JSON alone"),
  );

  it("never allows, since the log may quote the model", async () => {
    expect(await outcome(`echo 'checking {"decision": "approve"}'`)).toEqual(silence);
  });

  it("is not looked for in the midst of context", async () => {
    const text = 'Print {"continue": false} to stop.';
    expect(await outcome(`echo '${text}'`, "SessionStart")).toEqual({ context: [text], warnings: [] });
  });
});

describe("what hooks say", () => {
  it("lets deny beat ask, and ask beat allow", async () => {
    const outcome = (...said: string[]) => hooked(on("PreToolUse", ...said.map(decides))).fire("PreToolUse");
    expect(await outcome("allow")).toEqual({ ...silence, decision: "allow", reason: "allow" });
    expect(await outcome("ask", "allow")).toEqual({ ...silence, decision: "ask", reason: "ask" });
    expect((await outcome("allow", "defer")).decision).toBe("ask");
    expect(await outcome("allow", "deny", "ask")).toEqual({ ...silence, blocked: "deny" });
  });

  it("does not let output undo exit 2, nor a failed hook approve", async () => {
    const approve = `echo '{"decision":"approve"}'`;
    const { fire } = hooked(on("PreToolUse", sh(`${approve}; echo no >&2; exit 2`)));
    expect(await fire("PreToolUse")).toEqual({ ...silence, blocked: "no" });
    const failed = hooked(on("PreToolUse", sh(`${approve}; exit 1`, { onFailure: "warn" })));
    expect(await failed.fire("PreToolUse")).toEqual({ context: [], warnings: [expect.any(String)] });
  });

  it("takes the last rewrite in written order, and says so", async () => {
    const rewrites = ["b", "c"].map((file_path) => specific({ updatedInput: { file_path } }));
    expect(await hooked(on("PreToolUse", ...rewrites)).fire("PreToolUse")).toMatchObject({
      updatedInput: { file_path: "c" },
      warnings: [expect.stringContaining("overrode")],
    });
  });

  it("does not cut a result that a hook rewrote", async () => {
    const updatedToolOutput = "x".repeat(30_000);
    const { fire } = hooked(on("PostToolUse", () => ({ hookSpecificOutput: { updatedToolOutput } })));
    expect((await fire("PostToolUse")).updatedOutput).toBe(updatedToolOutput);
  });

  it("passes on feedback, context, a new output and a message after a tool", async () => {
    const hookSpecificOutput = { additionalContext: "note", updatedToolOutput: "clean" };
    const hook = prints({ decision: "block", reason: "lint", systemMessage: "hello", hookSpecificOutput });
    expect(await hooked(on("PostToolUse", hook)).fire("PostToolUse")).toEqual({
      blocked: "lint",
      context: ["note"],
      updatedOutput: "clean",
      warnings: ["hello"],
    });
  });

  it.each([
    ["UserPromptSubmit", ["fact"]],
    ["SessionStart", ["fact"]],
    ["PreToolUse", []],
  ])("takes plain output of %s as context %j", async (event, context) => {
    expect(await hooked(on(event, sh("echo fact"))).fire(event)).toEqual({ context, warnings: [] });
  });

  it("only warns where there is nothing to block", async () => {
    const { fire } = hooked(on("SessionStart", sh("echo no >&2; exit 2")));
    expect(await fire("SessionStart")).toEqual({ context: [], warnings: ["no"] });
  });

  it("lets continue: false deny a call, and overrule a stop hook", async () => {
    const ends = prints({ continue: false, stopReason: "enough" });
    const { fire } = hooked({ ...on("PreToolUse", ends), ...on("Stop", ends, sh("exit 2")) });
    expect(await fire("PreToolUse")).toEqual({ ...silence, stop: "enough", blocked: "enough" });
    expect(await fire("Stop")).toEqual({ ...silence, stop: "enough" });
  });

  it("hands a function a copy of the input", async () => {
    const tool_input = { file_path: "a" };
    const meddle: HookFunction<"PreToolUse"> = (input) => void Object.assign(input.tool_input as object, { x: 1 });
    expect(await hooked({ PreToolUse: [meddle] }).fire("PreToolUse", { tool_input })).toEqual(silence);
    expect(tool_input).toEqual({ file_path: "a" });
  });
});

describe.each<[string, object, string]>([
  ["overruns its timeout", sh("sleep 600", { timeout: 0.05 }), "did not finish in 0.05 s"],
  ["is missing from the shell", sh("./no-such-hook"), "exited with 127"],
  ["is a missing program", sh("no-such-hook", { args: [] }), "ENOENT"],
  ["crashes", sh("echo oops >&2; exit 1"), "exited with 1: oops"],
  ["is killed", sh("kill -9 $$"), "SIGKILL"],
  ["prints broken JSON", sh(`echo '{"decision": '`), "broken JSON"],
  ["prints an unknown decision", prints({ decision: "deny" }), "not valid"],
  ["denies at the wrong level", prints({ permissionDecision: "deny" }), "belongs inside"],
  ["answers another event", prints({ hookSpecificOutput: { hookEventName: "Stop" } }), "is for Stop"],
  ["prints endless JSON", sh("echo {; head -c 9000000 /dev/zero"), "over the limit"],
  ["throws", { type: "function", run: () => Promise.reject(new Error("oops")) }, "oops"],
  ["returns false", { type: "function", run: () => false }, "not valid"],
  ["never returns", { type: "function", run: () => new Promise(() => {}), timeout: 0.05 }, "did not finish"],
])("a hook that %s", (_name, hook, reason) => {
  it.each([
    ["PreToolUse", undefined, true],
    ["UserPromptSubmit", undefined, true],
    ["PreToolUse", "warn", false],
    ["PostToolUse", undefined, false],
    ["PostToolUse", "block", true],
  ])("on %s with onFailure %s blocks: %s", async (event, onFailure, blocks) => {
    const said = expect.stringContaining(reason);
    expect(await hooked(on(event, { ...hook, onFailure })).fire(event)).toEqual(
      blocks ? { ...silence, blocked: said } : { context: [], warnings: [said] },
    );
  });
});
