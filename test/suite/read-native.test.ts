import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadSuite } from "../../src/suite/read/load.js";
import { tempFolder } from "../support/folders.js";
import { commitAll, load, refusal } from "./read-support.js";

describe("a suite file", () => {
  test("gives defaults, variants and cases, with paths from its own folder", async () => {
    const { folder, ...suite } = await load({
      "in/s.yaml": `
defaults: { workspace: ../fixture, repeats: 3, permissionMode: acceptEdits, graderModel: haiku, env: { PORT: 080 } }
variants: { solo: { maxDepth: 0 }, polite: { prompt: "Please: {prompt}" }, plain: }
cases:
  - id: rename
    prompt: Rename it.
    maxTurns: 5
    files: { a/b.txt: "{id}" }
    setup: make
    hidden: tests/{id}
    checks: [{ command: npm test, timeout: 2 }, { not: { file: a.txt, contains: x } }, { module: c.mjs }]`,
      "fixture/a.txt": "",
      "in/tests/rename/a.test.js": "",
      "in/c.mjs": "",
    });
    expect(suite).toMatchObject({ name: "s", graderModel: "haiku" });
    expect(suite.defaults).toEqual({ permissionMode: "acceptEdits", env: { PORT: "080" } });
    expect(suite.variants).toEqual([
      { name: "solo", options: { maxDepth: 0 } },
      { name: "polite", options: {}, prompt: "Please: {prompt}" },
      { name: "plain", options: {} },
    ]);
    expect(suite.cases).toMatchObject([
      {
        repeats: 3,
        options: { maxTurns: 5 },
        workspace: { folder: join(folder, "fixture"), files: { "a/b.txt": { content: "{id}" } }, setup: "make" },
        hidden: { "a.test.js": { from: join(folder, "in/tests/rename/a.test.js") } },
        checks: [
          { kind: "command", command: "npm test", exitCode: 0, timeoutMs: 2000 },
          { kind: "file", path: "a.txt", test: { kind: "contains", values: ["x"] }, not: true },
          { kind: "module", exportName: "default" },
        ],
        origin: `${join(folder, "in/s.yaml")}:5`,
      },
    ]);
    const secrets = ["in/s.yaml", "in/tests/rename", "in/c.mjs"].map((path) => join(folder, path));
    expect(suite.secretPaths).toEqual(expect.arrayContaining(secrets));
  });

  test.each(["007", "1.10", "no", "0x1F", "1e3", "True", "12345678901234567890"])("keeps %s as typed", async (text) => {
    const { cases } = await load({
      "s.yaml": `cases: [{ id: ${text}, prompt: "{v}", vars: { v: ${text} }, target: ${text} }]`,
    });
    const check = { kind: "target", values: [text] };
    expect(cases).toMatchObject([{ id: text, prompt: text, checks: [check] }]);
  });

  test("follows anchors and merges", async () => {
    const { cases } = await load({ "s.yaml": "cases:\n- &a { id: a, prompt: p, target: t }\n- { <<: *a, id: b }" });
    expect(cases.map(({ id, prompt }) => id + prompt)).toEqual(["ap", "bp"]);
  });

  test("pins a branch to its commit, and refuses one that is missing", async () => {
    const repository = tempFolder({ "a.txt": "" });
    const hash = commitAll(repository);
    const file = (commit: string) => ({
      "s.yaml": `cases: [{ prompt: p, target: t, workspace: { git: ${repository}, commit: ${commit} } }]`,
    });
    expect((await load(file("main"))).cases[0]?.workspace.git).toEqual({ repository, commit: hash });
    expect(await refusal(file("0012345"))).toMatch(/^s.yaml:1: .*has no commit 0012345/);
  });

  test("may be given in code, with a function that is handed the target", async () => {
    const run = () => true;
    const { cases } = await loadSuite({ cases: [{ prompt: "p", target: 4, checks: [run] }] });
    expect(cases).toMatchObject([
      { id: "1", vars: { target: "4" }, checks: [{ run, origin: "suite.cases[0].checks[0]" }] },
    ]);
  });
});

describe("columns", () => {
  test("fill once, and leave other braces", async () => {
    const prompt = '{a} {b} {"k": 1} {other} {target} /users/{id}';
    const { cases } = await loadSuite({ cases: [{ prompt, vars: { a: "{b}", b: "$&" }, target: "secret" }] });
    expect(cases[0]?.prompt).toBe('{b} $& {"k": 1} {other} {target} /users/{id}');
  });

  test("reach a command as literal words, whatever quotes are open", async () => {
    const vars = { a: `it's "$(echo x)" {item}`, b: "`echo y`; *" };
    const command = `a=own; printf '%s|' {a} "<{b}>" '{a}' \${a} {item}`;
    const { cases } = await loadSuite({ cases: [{ prompt: "p", vars, checks: [{ command }] }] });
    const filled = (cases[0]?.checks[0] as { command: string } | undefined)?.command ?? "";
    expect(execFileSync("sh", ["-c", filled], { encoding: "utf8" })).toBe(
      `${vars.a}|<${vars.b}>|${vars.a}|own|{item}|`,
    );
  });

  test("are literal in a pattern, and a target that a check names adds no check", async () => {
    const { cases } = await loadSuite({
      cases: [{ prompt: "p", target: "1.5", checks: [{ regex: "^{target}x{2}" }] }],
    });
    expect(cases[0]?.checks).toMatchObject([{ pattern: "^1\\.5x{2}" }]);
  });
});

describe("bad input", () => {
  test.each([
    ["{ id: a, prompt: p, target: t }", 'duplicate id "a", first used at s.yaml:2'],
    ["{ prompt: p }", "has no check"],
    ["{ target: t }", "has no prompt"],
    ["{ prompt: p, target: t, workspace: gone }", "there is no folder gone"],
    ["{ prompt: p, target: t, workspace: { git: . } }", "cannot be read as a git repository"],
    ["{ prompt: p, target: t, hidden: gone }", "there is no file or folder gone"],
    ["{ prompt: p, target: t, chekcs: [] }", "Did you mean checks?"],
    ["{ prompt: p, target: t, maxTurns: 0 }", "maxTurns must be a whole number"],
    ["{ prompt: p, target: t, repeats: 1.5 }", "repeats must be a whole number"],
    ["{ prompt: p, target: t, apiKey: k }", "cannot set apiKey"],
    ["{ prompt: p, target: t, baseURL: u }", "cannot set baseURL"],
    ["{ prompt: p, target: t, home: h }", "cannot set home"],
    ["{ prompt: p, target: t, target: u }", '"target" is given twice'],
    ["{ prompt: p, target: t, files: { a/../../b: x } }", "leaves the workspace"],
    ["{ prompt: '{questoin}', vars: { question: q }, target: t }", "Did you mean {question}?"],
    ["{ prompt: p, checks: [{ file: /a }] }", "leaves the workspace"],
    ["{ prompt: p, checks: [{ module: gone.js }] }", "there is no file gone.js"],
    ["{ prompt: p, checks: [{ regex: '(' }] }", "the pattern is not valid"],
    ["{ prompt: p, checks: [{ schema: { type: thing } }] }", "JSON Schema is not valid"],
    ["{ prompt: p, target: t, jsonSchema: { type: thing } }", "JSON Schema is not valid"],
    ["{ prompt: p, checks: [{ contains: '' }] }", "any answer would pass"],
    ["{ prompt: p, checks: [{ equals: '{target}' }] }", "{target} has no value"],
    ["{ prompt: p, checks: [{ equals: a, command: b }] }", "are two checks"],
    ["{ prompt: p, checks: [{ equals: a, timeout: 1 }] }", 'unknown key "timeout"'],
  ])("%s is refused with its line, even if it is not selected", async (entry, problem) => {
    const message = await refusal({ "s.yaml": `cases:\n- { id: a, prompt: p, target: t }\n- ${entry}` }, { limit: 1 });
    expect(message).toMatch(/^s.yaml:3: /);
    expect(message).toContain(problem);
  });

  test("is listed ten problems at a time", async () => {
    const lines = (await refusal({ "s.yaml": `cases:\n${"- prompt: p\n".repeat(25)}` })).split("\n");
    expect(lines.slice(9)).toEqual([expect.stringContaining("s.yaml:11:"), "And 15 more."]);
  });

  test("includes aliases that multiply, deep nesting and an empty file", async () => {
    const levels = Array.from({ length: 40 }, (_, at) => `- &a${at + 1} [*a${at}, *a${at}]`);
    expect(await refusal({ "s.yaml": ["- &a0 x", ...levels].join("\n") })).toContain("over 2000000 values");
    expect(await refusal({ "s.json": "[".repeat(100_000) })).toContain("nested more than 200 levels deep");
    expect(await refusal({ "s.yaml": "" })).toContain("there are no cases");
  });
});

describe("a selection", () => {
  const cases = Array.from({ length: 30 }, (_, at) => ({ id: `set/${at}`, prompt: "p", target: "t" }));
  const idsOf = async (...args: Parameters<typeof loadSuite>) => (await loadSuite(...args)).cases.map(({ id }) => id);

  test("takes ids and globs, then a limit", async () => {
    expect(await idsOf({ cases }, { filter: ["*9", "set/3"], limit: 3 })).toEqual(["set/3", "set/9", "set/19"]);
    await expect(idsOf({ cases }, { filter: ["set/3", "sat*"] })).rejects.toThrow('"sat*" matches no case');
  });

  test("samples by seed, whatever the order of the cases", async () => {
    const sample = await idsOf({ cases }, { sample: 5, seed: 1 });
    expect(sample).toHaveLength(5);
    expect(await idsOf({ cases: cases.toReversed() }, { sample: 5, seed: 1 })).toEqual(sample.toReversed());
    expect(await idsOf({ cases }, { sample: 5, seed: 2 })).not.toEqual(sample);
  });

  test("is capped at 100,000 attempts", async () => {
    await expect(idsOf({ cases }, { repeats: 4000 })).rejects.toThrow("120000 attempts");
  });
});
