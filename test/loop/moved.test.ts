import { expect, test } from "vitest";
import type { Agent } from "../../src/loop/agent.js";
import { carryOverReads, inputHere } from "../../src/loop/moved.js";
import { AgentState } from "../../src/transcript/agent-state.js";
import { toolResult } from "../../src/transcript/content.js";

const OLD = "/w/workers/1/projects/p/copies/1";

function agentIn(cwd: string, { folder = cwd, standsFor = undefined as string | undefined }) {
  return {
    policy: { cwd, ceiling: {} },
    transcript: { state: { folder, hasPrompt: true } },
    assignment: { standsFor, parentId: "root" },
    setup: { runDir: "/runs/r", hostedTools: new Map() },
  } as unknown as Agent;
}

test.each([
  ["/app/src/*.ts", `${OLD}/src/*.ts`],
  ["**/app/**/*.tsx", "**/app/**/*.tsx"],
  ["(shop)/app/page.tsx", "(shop)/app/page.tsx"],
  ["/apple/x", "/apple/x"],
])("on a worker that mirrors /app, %s means %s", (pattern, meant) => {
  expect(inputHere(agentIn(OLD, { standsFor: "/app" }), "Glob", { pattern })).toEqual({ pattern: meant });
});

test("a command follows its agent only to a folder that the shell reads as one word", () => {
  const input = { command: `rm -r ${OLD}/build` };
  expect(inputHere(agentIn("/new/1", { folder: OLD }), "Bash", input)).toEqual({ command: "rm -r /new/1/build" });
  expect(inputHere(agentIn("/a b/1", { folder: OLD }), "Bash", input)).toEqual(input);
});

test("of the reads of one file in several folders, the last counts", () => {
  const state = new AgentState();
  for (const [n, folder] of [OLD, "/w/workers/2/projects/p/copies/1", OLD].entries()) {
    const seen = { path: `${folder}/a`, version: `version ${n}` };
    const content = [toolResult("id", "")] as [ReturnType<typeof toolResult>];
    state.apply({ type: "tool_result", n, at: 0, index: 0, name: "Read", durationMs: 0, seen, content });
  }
  carryOverReads({ ...agentIn("/new/1", {}), transcript: { state } } as Agent);
  expect(state.seen.get("/new/1/a")?.version).toBe("version 2");
});
