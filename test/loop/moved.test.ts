import { expect, test } from "vitest";
import type { Agent } from "../../src/loop/agent.js";
import { inputHere } from "../../src/loop/moved.js";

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
