import { describe, expect, it } from "vitest";
import { UsageError } from "../../../src/base/errors.js";
import { parseHooks } from "../../../src/policy/hooks/config.js";

const origin = (path: (string | number)[]) => `settings.json#${path.join(".")}`;
const parse = (value: unknown, agentType?: string) => parseHooks(value, { origin, agentType });
const command = { type: "command", command: "true" };

describe("reading hooks", () => {
  it("gives guards and observers their defaults", () => {
    const group = [{ hooks: [command] }];
    const { hooks, unsupported } = parse({
      PreToolUse: group,
      UserPromptSubmit: group,
      Stop: group,
      SessionEnd: group,
    });
    expect(hooks.map((hook) => [hook.event, hook.onFailure, hook.timeoutMs, hook.origin])).toEqual([
      ["PreToolUse", "block", 600_000, "settings.json#PreToolUse.0.hooks.0"],
      ["UserPromptSubmit", "block", 30_000, "settings.json#UserPromptSubmit.0.hooks.0"],
      ["Stop", "warn", 600_000, "settings.json#Stop.0.hooks.0"],
      ["SessionEnd", "warn", 1500, "settings.json#SessionEnd.0.hooks.0"],
    ]);
    expect(unsupported).toEqual([]);
  });

  it("reads an agent file's Stop as SubagentStop", () => {
    expect(parse({ Stop: [{ matcher: "unread", hooks: [command] }] }, "reviewer").hooks).toMatchObject([
      { event: "SubagentStop", agentType: "reviewer" },
    ]);
  });

  it.each<[string, unknown, string]>([
    ["a broken matcher", { PreToolUse: [{ matcher: "Bash(", hooks: [command] }] }, "PreToolUse.0.matcher"],
    ["a list as matcher", { PreToolUse: [{ matcher: ["Bash"], hooks: [command] }] }, "must be a string"],
    ["a prompt handler with no prompt", { PreToolUse: [{ hooks: [{ type: "prompt" }] }] }, "bad prompt"],
    ["an inherited name as type", { PreToolUse: [{ hooks: [{ type: "toString" }] }] }, "not supported"],
    ["no command", { UserPromptSubmit: [{ hooks: [{ type: "command" }] }] }, "bad command"],
    ["a timeout in words", { PreToolUse: [{ hooks: [{ ...command, timeout: "5s" }] }] }, "bad timeout"],
    ["another shell", { PreToolUse: [{ hooks: [{ ...command, shell: "powershell" }] }] }, "bad shell"],
    ["a broken if", { PreToolUse: [{ hooks: [{ ...command, if: "Bash(git" }] }] }, "hooks.0.if"],
    ["a handler outside a group", { PreToolUse: [command] }, "must look like"],
    ["a group outside a list", { PreToolUse: { hooks: [command] } }, "must be a list"],
    ["a list of events", [{ PreToolUse: [] }], "must be an object"],
    ["a level too many", { hooks: { PreToolUse: [] } }, "must be events"],
    ["an observer that must block", { Stop: [{ hooks: [{ type: "mcp_tool", onFailure: "block" }] }] }, '"mcp_tool"'],
    ["a misspelt onFailure", { Stop: [{ hooks: [{ ...command, onFailure: "blok" }] }] }, "bad onFailure"],
  ])("refuses a guard with %s", (_name, value, message) => {
    expect(() => parse(value)).toThrow(UsageError);
    expect(() => parse(value)).toThrow(message);
  });

  it.each(["preToolUse", "pre_tool_use", "PreTooluse", "PreToolUses", "PerToolUse", "PreTool"])(
    "takes %s for a misspelt guard",
    (name) => expect(() => parse({ [name]: [] })).toThrow("did you mean PreToolUse?"),
  );

  it("lists what it skips, and keeps the rest", () => {
    const { hooks, unsupported } = parse({
      Setup: [],
      PostCompact: [],
      PosToolUse: [],
      Stop: [{ hooks: [{ type: "mcp_tool" }, { ...command, asyncRewake: true }] }],
      PostToolUse: [{ matcher: "(", hooks: [command] }],
      PreToolUse: [{ hooks: [{ type: "mcp_tool", onFailure: "warn" }] }],
    });
    expect(hooks).toHaveLength(1);
    expect(unsupported).toEqual([
      "settings.json#Setup: the hook event Setup is not supported",
      "settings.json#PostCompact: the hook event PostCompact is not supported",
      "settings.json#PosToolUse: PosToolUse is no hook event; did you mean PostToolUse?",
      expect.stringContaining('a Stop hook of type "mcp_tool"'),
      expect.stringContaining("asyncRewake"),
      expect.stringContaining("PostToolUse.0.matcher"),
      expect.stringContaining('a PreToolUse hook of type "mcp_tool"'),
    ]);
  });
});
