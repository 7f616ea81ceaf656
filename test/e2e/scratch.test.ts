import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { call, type ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import { checkSandbox } from "../../src/policy/sandbox.js";
import { read } from "../support/repository.js";
import { repositoryScene, shell } from "../support/repository-scene.js";
import { scene, task } from "../support/scene.js";
import { reportedScratch, scratchOf } from "../support/scratch.js";
import { asking, outcomes, suiteScene } from "./suite-scene.js";

const noSandbox = await checkSandbox().then(
  () => false,
  () => true,
);

const writeNotes = (request: ScriptedRequest) => ({
  calls: [
    call("Write", { file_path: `${scratchOf(request)}/sub/notes.md`, content: "by Write" }),
    call("Bash", { command: `echo by Bash > ${scratchOf(request)}/log` }),
  ],
});

test.for([
  ["by default", {}, {}],
  ["in plan mode", { permissionMode: "plan" }, {}],
  ["if it is read-only", {}, { subagent_type: "explore" }],
  ["in a copy", { isolation: "worktree" }, {}],
  ["in the sandbox", { sandbox: true }, {}],
] as const)(
  "a child writes to its scratch folder unasked %s, and its parent reads it",
  async ([, options, brief], context) => {
    context.skip("sandbox" in options && noSandbox, "There is no bubblewrap.");
    const readNotes = (request: ScriptedRequest) => ({
      calls: ["sub/notes.md", "log"].map((name) => call("Read", { file_path: `${reportedScratch(request)}/${name}` })),
    });
    const { run, cwd } = await repositoryScene({
      lead: [{ calls: [task("child", brief)] }, readNotes],
      child: [writeNotes],
    });
    const { result, agents, permission_denials } = await run(options).result;
    expect([result, permission_denials]).toEqual([expect.stringMatching(/by Write.*by Bash/s), []]);
    expect(agents[1]).toMatchObject({ status: "completed", files_changed: [] });
    expect(read(agents[1]?.scratch_path as string, "log")).toBe("by Bash\n");
    expect(readdirSync(cwd)).toEqual([".git"]);
  },
);

test("siblings have folders of their own, share a cached prefix, and leave no empty folder", async () => {
  const { map, server } = await scene((request) => {
    const [first] = server.requests;
    const intrusion = call("Write", { file_path: `${scratchOf(first as ScriptedRequest)}/x`, content: "" });
    return request.item === "b" && request.turn === 0 ? { calls: [intrusion] } : "Done.";
  });
  const result = await map({ prompt: `${"Long brief. ".repeat(2000)}{item}`, items: ["a", "b"], concurrency: 1 })
    .result;
  const [a, b] = server.requests as [ScriptedRequest, ScriptedRequest];
  expect(result.permission_denials).toHaveLength(1);
  expect(server.requests[1]?.usage.cache_read_input_tokens).toBeGreaterThan(b.inputTokens * 0.95);
  expect([a, b].map((request) => existsSync(scratchOf(request)))).toEqual([false, false]);
  expect(result.agents.map(({ scratch_path }) => scratch_path)).toEqual([null, null, null]);
});

test("a read-only agent gets into the project by no way through its scratch folder", async () => {
  const { run, cwd } = await repositoryScene(
    {
      lead: [{ calls: [task("child", { subagent_type: "explore" })] }],
      child: [
        (request) => {
          const scratch = scratchOf(request);
          mkdirSync(scratch, { recursive: true });
          symlinkSync(cwd, join(scratch, "link"));
          const lines = [`echo x > ${scratch}/link/new`, `mv file ${scratch}/file`, `touch ${scratch}/a new`];
          return {
            calls: [
              call("Write", { file_path: `${scratch}/link/new`, content: "" }),
              ...lines.flatMap((line) => shell(line).calls),
            ],
          };
        },
      ],
    },
    { file: "kept" },
  );
  expect((await run({ permissionMode: "bypassPermissions" }).result).permission_denials).toHaveLength(4);
  expect(readdirSync(cwd)).toEqual([".git", "file"]);
});

test.for([false, true])("an attempt of a suite has one too, with a sandbox: %s", async (sandbox, context) => {
  context.skip(sandbox && noSandbox, "There is no bubblewrap.");
  const { suite } = await suiteScene((request) => {
    if (request.turn === 0) return writeNotes(request);
    if (request.turn === 1) return shell(`cat ${scratchOf(request)}/sub/notes.md ${scratchOf(request)}/log`);
    return request.results[0]?.text.trim() === "by Writeby Bash" ? "right" : "wrong";
  });
  expect(outcomes(await suite({ cases: [asking("a")] }, { sandbox, permissionMode: "default" }).result)).toEqual([
    "passed",
  ]);
});
