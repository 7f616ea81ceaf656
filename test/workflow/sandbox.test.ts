import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { answer, undo, workflow } from "brood";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { commitAll } from "../support/repository.js";
import { scriptOf, workflowScene } from "./scene.js";

const WHY = "const why = (promise) => promise.then((value) => value, (error) => error.message);";

test.each([
  ["no meta", "return 1;", /^script:1: a workflow must begin with its meta/],
  [
    "a meta that is computed",
    "\nexport const meta = { name: name(), description: 'x' };",
    /^script:2: meta must be a plain literal/,
  ],
  ["a meta with no description", "export const meta = { name: 'x' };", /^script:1: meta.description is not valid/],
  ["a syntax error", scriptOf("\nconst a: string = 1;"), /^script:3: .*plain JavaScript/],
  ["an import", scriptOf('import fs from "node:fs";'), /^script:2: a workflow can import nothing/],
  ["a later import", scriptOf('const load = () => import("node:fs");'), /^script:2: a workflow can import nothing/],
])("%s is refused with its line, before a run is made", async (_name, script, message) => {
  const home = tempFolder();
  await expect(workflow({ script, home }).result).rejects.toThrow(message);
  expect(existsSync(join(home, "runs"))).toBe(false);
});

test("a script as Windows saves it runs the same", async () => {
  const stage = await workflowScene(undefined, {
    files: { "job.js": `\uFEFF// A note\r\n${scriptOf("return await(agent('a'));").replaceAll("\n", "\r\n")}` },
  });
  expect((await workflow({ ...stage.options, file: join(stage.cwd, "job.js") }).result).result).toBe("A");
});

test("a script reaches nothing but its calls, and neither the clock nor chance", async () => {
  const stage = await workflowScene();
  const { structured_output } = await stage.flow(`${WHY}
    const attempts = [() => Date.now(), () => new Date(), () => Date(), () => new (new Date(0).constructor)(), () => Math.random()];
    const escapes = [agent, setTimeout, console.log, budget.spent].map((each) => each.constructor("return typeof process + typeof require")());
    return {
      globals: Object.getOwnPropertyNames(globalThis).filter((name) => /^[a-z]/.test(name)).sort(),
      escapes,
      loaded: await why(eval("import('node:fs')").then(() => "loaded")),
      refused: await Promise.all(attempts.map((attempt) => why((async () => attempt())()))),
      date: new Date(Date.UTC(2020, 0, 2)).toISOString(),
    };`).result;
  expect(structured_output).toEqual({
    globals:
      "agent args budget clearTimeout console decodeURI decodeURIComponent encodeURI encodeURIComponent escape eval glob globalThis isFinite isNaN log parallel parseFloat parseInt phase pipeline read setTimeout sh undefined unescape verify workflow".split(
        " ",
      ),
    escapes: Array(4).fill("undefinedundefined"),
    loaded: expect.stringContaining("could not load module"),
    refused: Array(5).fill(expect.stringContaining("is not available")),
    date: "2020-01-02T00:00:00.000Z",
  });
});

describe("a script that goes wrong ends with its line or its limit, and keeps its agents", () => {
  test.each([
    ["throws", "\nnull.x;", "script_error", /^script:3: TypeError/],
    [
      "throws in a timer",
      "await new Promise(() => setTimeout(() => missing(), 0));",
      "script_error",
      /^script:2: ReferenceError/,
    ],
    ["returns a circle", "const a = {}; a.a = a; return a;", "script_error", /circular/],
    ["recurses", "const f = () => f() + 1; f();", "script_error", /stack overflow/],
    [
      "waits in vain",
      "\n\nawait new Promise(() => {});",
      "script_error",
      /^script:4: It waits for something that can never come/,
    ],
    [
      "spins on promises, catching all",
      "for (;;) try { await 0; } catch {}",
      "script_limit",
      /10 s without making a call/,
    ],
    [
      "outgrows its memory, catching all",
      "const all = []; for (;;) try { all.push(new ArrayBuffer(2 ** 24)); } catch {}",
      "script_limit",
      /512 MiB/,
    ],
    ["starts too many agents", "for (;;) await agent('more');", "max_agents", /limit is 3 children \(--max-agents\)/],
  ] as const)("%s", async (_name, body, cause, message) => {
    fullOnly(cause === "script_limit");
    const result = await (await workflowScene()).flow(`await agent("first"); ${body}`, { maxAgents: 3 }).result;
    expect(result).toMatchObject({ status: "failed", cause, errors: [expect.stringMatching(message)] });
    expect(result.agents[1]).toMatchObject({ status: "completed" });
  });
});

describe("sh, read and glob", () => {
  test("give whole values, and cost nothing", async () => {
    const big = "line\n".repeat(50_000);
    const stage = await workflowScene(undefined, {
      files: { "a.txt": big, "src/b.js": "", "src/c.js": "", "image.bin": Uint8Array.of(0, 1) },
    });
    const { structured_output } = await stage.flow(
      `${WHY} return {
        command: await sh("echo out; echo err > /dev/stderr; exit 3"),
        late: (await sh("sleep 60", { timeout: 50 })).code,
        lengths: [(await read("a.txt")).length, (await sh("cat a.txt")).stdout.length],
        files: await glob("src/*.js"),
        errors: [await why(read("missing")), await why(read("image.bin"))],
      };`,
      { allow: ["Bash"] },
    ).result;
    expect(structured_output).toEqual({
      command: { code: 3, stdout: "out\n", stderr: "err\n" },
      late: 124,
      lengths: [big.length, big.length],
      files: ["src/b.js", "src/c.js"],
      errors: [expect.stringContaining("missing"), "image.bin is not UTF-8 text."],
    });
    expect(stage.server.requests).toEqual([]);
  });

  test("obey the rules and the hooks as Bash, Read and Glob do, and so does agent as Task", async () => {
    const stage = await workflowScene(undefined, {
      files: { ".env": "TOKEN=sk-live-0123456789abcdef", "private/a": "", "open.txt": "open", "hooked.txt": "" },
    });
    const outside = join(tempFolder({ a: "" }), "a");
    const block = ({ tool_input }: { tool_input?: unknown }) =>
      JSON.stringify(tool_input).includes("hooked") ? { decision: "block" as const, reason: "Not that." } : {};
    const result = await stage.flow(
      `${WHY} return Promise.all([
        sh("touch made"), sh("cat .env"), read(".env"), read("private/a"), read(args), glob(args + "/../*"), read("hooked.txt"),
        workflow({ scriptPath: "private/a" }), agent("a", { agentType: "explore" }), agent("b", { verify: "touch made" }),
        glob("**/a"), sh("cat open.txt"),
      ].map(why));`,
      {
        args: outside,
        deny: ["Read(private/**)", "Task(explore)"],
        hooks: { PreToolUse: [{ hooks: [block as never] }] },
      },
    ).result;
    expect(result.structured_output).toEqual([
      ...Array(10).fill(expect.stringMatching(/^Permission denied/)),
      [],
      { code: 0, stdout: "open", stderr: "" },
    ]);
    expect(result.permission_denials).toHaveLength(10);
    expect([existsSync(join(stage.cwd, "made")), stage.server.requests]).toEqual([false, []]);
  });

  test("ask again in each pass", async () => {
    const stage = await workflowScene();
    const answers = ["deny", "allow", "deny"] as const;
    let asked = 0;
    const canUseTool = () => answers[asked++] ?? "deny";
    const { session_id } = await stage.flow(`${WHY} return why(sh("echo ran >> log; false"));`, { canUseTool }).result;
    for (let pass = 2; pass <= 3; pass++) await stage.again(session_id, { canUseTool });
    expect([asked, readFileSync(join(stage.cwd, "log"), "utf8")]).toEqual([3, "ran\n"]);
  });

  test("wait for a person's answer across a pause, and can be undone", async () => {
    const stage = await workflowScene(undefined, { files: { a: "old" } });
    commitAll(stage.cwd);
    const paused = await stage.flow('await agent("a"); return (await sh("echo new > a")).code;', { onAsk: "pause" })
      .result;
    expect(paused).toMatchObject({ status: "paused", cause: "approval", questions: [{ toolName: "Bash" }] });
    await answer(paused.session_id, "allow", stage.options);
    expect(await stage.again(paused.session_id)).toMatchObject({ status: "completed", structured_output: 0 });
    expect([readFileSync(join(stage.cwd, "a"), "utf8"), stage.server.requests.length]).toEqual(["new\n", 1]);
    await undo(paused.session_id, undefined, stage.options);
    expect(readFileSync(join(stage.cwd, "a"), "utf8")).toBe("old");
  });
});
