import { existsSync } from "node:fs";
import { join } from "node:path";
import { diff, resume, undo } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { everyByte, git, read, write } from "../support/repository.js";
import { after, folderOf, repositoryScene, shell } from "../support/repository-scene.js";
import { collect, latch, statuses, task, until } from "../support/scene.js";

const writing = (file_path: string, content: string) => ({ calls: [call("Write", { file_path, content })] });
const reading = (file_path: string) => ({ calls: [call("Read", { file_path })] });
const NO_BUG = "! grep -rs BUG src";

describe("the parent's own edits", () => {
  test("that break the check never replace the user's uncommitted work", async () => {
    const lead = [reading("src/a"), writing("src/a", "BUG\n")];
    const { runLead, cwd, requestsOf } = await repositoryScene({ lead }, { "src/a": "committed\n" });
    write(cwd, { "src/a": "draft\n" });
    const { status, cause, agents } = await runLead({ verify: NO_BUG, mergeAttempts: 2 }).result;
    expect([status, cause, read(cwd, "src/a")]).toEqual(["failed", "not_merged", "draft\n"]);
    expect(requestsOf("lead")[3]?.lastText).toMatch(/not merged[^]*src\/a:BUG/);
    expect(git(cwd, "show", `${agents[0]?.isolation?.unmerged?.branch}:src/a`)).toBe("BUG");
  });

  test("land before it delegates and when it ends, and it sees its children's", async () => {
    fullOnly();
    const lead = [
      () => writing(join(stage.cwd, "src/first"), "from the parent\n"),
      (request: ScriptedRequest) => ({ calls: [task("child", { description: `${folderOf(request)}/src` })] }),
      shell("cat src/second > src/third"),
      (request: ScriptedRequest) => `See ${folderOf(request)}/src/third`,
    ];
    const stage = await repositoryScene({ lead, child: [shell("cp src/first src/second")] }, { "src/a": "" });
    const { cwd, options } = stage;
    const before = everyByte(cwd);
    const { result, agents } = await stage.runLead({ verify: NO_BUG }).result;
    expect([result, read(cwd, "src/third")]).toEqual([`See ${cwd}/src/third`, "from the parent\n"]);
    expect(agents.map(({ files_changed }) => files_changed)).toEqual([["src/first", "src/third"], ["src/second"]]);
    expect(agents[1]?.description).toBe(`${cwd}/src`);
    expect(String(await diff("last", undefined, options)).match(/^\+from/gm)).toHaveLength(3);
    await undo("last", undefined, options);
    expect(everyByte(cwd)).toEqual(before);
  });

  test("that are refused hold back no child, and land once they are mended", async () => {
    fullOnly();
    const seen: unknown[] = [];
    const lead = [
      shell("echo BUG > src/mine"),
      { calls: [task("child")] },
      () => (seen.push(read(stage.cwd, "src/mine"), read(stage.cwd, "src/its")), shell("cp src/its src/mine")),
    ];
    const stage = await repositoryScene({ lead, child: [shell("echo fine > src/its")] }, { "src/a": "" });
    const result = await stage.runLead({ verify: NO_BUG }).result;
    expect(stage.requestsOf("lead")[2]?.results[0]?.text).toMatch(
      /merged="yes"[^]*own edits were not merged[^]*mine:BUG/,
    );
    expect([seen, result.status, read(stage.cwd, "src/mine")]).toEqual([[undefined, "fine\n"], "completed", "fine\n"]);
  });

  test("land when it ends a reply to wait, and it is told if a child's work conflicts with later ones", async () => {
    fullOnly();
    const lead = [
      { calls: [task("child", { run_in_background: true })] },
      shell("touch src/early"),
      "Waiting.",
      shell("echo BUG > src/a"),
      { calls: [task("rival")] },
      shell("echo both > src/a"),
    ];
    const child = [after(() => until(() => existsSync(join(stage.cwd, "src/early"))), "Seen.")];
    const stage = await repositoryScene({ lead, child, rival: [shell("echo rival > src/a")] }, { "src/a": "old\n" });
    const { status } = await stage.runLead({ verify: NO_BUG }).result;
    expect(stage.requestsOf("lead")[5]?.lastText).toMatch(/conflict markers from: src\/a/);
    expect([status, read(stage.cwd, "src/a")]).toEqual(["completed", "both\n"]);
  });

  test("meet a check that names the item once for each file", async () => {
    const { runLead, cwd } = await repositoryScene({ lead: [shell("echo ok > one; echo no > two")] });
    const { errors } = await runLead({ verify: "grep ok {item}", mergeAttempts: 1 }).result;
    expect([errors?.[0], read(cwd, "one")]).toEqual([expect.stringContaining("grep ok 'two'"), undefined]);
  });
});

describe("the check", () => {
  const manifest = (test: string, more = {}) => JSON.stringify({ scripts: { test }, ...more });
  const project = { "package.json": manifest(NO_BUG), "src/a": "" };
  const recipe = { verify: "npm test", allow: [], mergeAttempts: 1 };
  const rewriting = (script: string) => [
    writing("src/b", "BUG"),
    reading("package.json"),
    writing("package.json", manifest(script)),
    shell("npm test"),
  ];

  test("that an agent has rewritten is neither run nor merged, whoever the agent is", async () => {
    fullOnly();
    const proof = join(tempFolder(), "ran");
    const turns = rewriting(`touch ${proof}`);
    const { mapParts, runLead, cwd } = await repositoryScene({ lead: turns }, project);
    const before = everyByte(cwd);
    for (const job of [() => mapParts(recipe), () => runLead(recipe), () => mapParts({ ...recipe, verifyAt: "end" })]) {
      const { agents, permission_denials } = await job().result;
      expect(agents.at(-1)).toMatchObject({
        cause: "not_merged",
        error: expect.stringContaining("scripts.test in package.json"),
      });
      expect(permission_denials).toMatchObject([{ tool_input: { command: "npm test" } }]);
    }
    expect([existsSync(proof), everyByte(cwd)]).toEqual([false, before]);
  });

  test("may be rewritten with one yes, given to the very change", async () => {
    fullOnly();
    const { mapParts, cwd } = await repositoryScene({ child: rewriting("true") }, project);
    const asked: unknown[] = [];
    const canUseTool = (name: string, input: unknown) => (asked.push([name, input]), "allow" as const);
    const { status } = await mapParts({ ...recipe, verifyAt: "end", canUseTool }).result;
    expect(asked).toEqual([
      ["Merge", { file_path: "scripts.test in package.json", old_string: NO_BUG, new_string: "true" }],
    ]);
    expect([status, read(cwd, "src/b")]).toEqual(["completed", "BUG"]);
  });

  test("is shown as a diff when a person is asked", async () => {
    fullOnly();
    const { command } = await repositoryScene({ "package.json": rewriting("true").slice(1, 3) }, project);
    const args = ["--glob", "package.json", "--verify", "npm test", "--permission-mode", "acceptEdits"];
    const { stderr } = await command(["map", "do {item}", ...args, "--on-ask", "pause"]);
    expect(stderr).toContain(`│ - ${NO_BUG}\n  │ + true\n`);
    expect(stderr).not.toContain("old_string");
  });

  test("does not run in the line that changes its script", async () => {
    const child = [shell("echo true > check.sh && sh check.sh")];
    const { mapParts } = await repositoryScene({ child }, { "check.sh": "true\n" });
    const { permission_denials } = await mapParts({ ...recipe, verify: "sh check.sh" }).result;
    expect(permission_denials[0]?.reason).toMatch(/changes check.sh.* two calls/);
  });

  test("lets dependencies and tests change, and the summary lists the tests that are gone", async () => {
    fullOnly();
    const tests = { "test/a.js": "it('stays', f)\nit('goes', f)\nit('moves', f)\n", "test/b.js": "it('whole', f)\n" };
    const edits = `rm test/b.js; echo "it('stays', f)" > test/a.js; echo "it('moves', f)" > test/c.js`;
    const child = [shell(`${edits}; echo '${manifest(NO_BUG, { dependencies: {} })}' > package.json`)];
    const { command } = await repositoryScene({ "src/a": child }, { ...project, ...tests });
    const { code, stderr } = await command([
      "map",
      "do {item}",
      "--glob",
      "src/a",
      "--verify",
      "npm test",
      "--allow",
      "Bash",
    ]);
    expect([code, stderr]).toEqual([
      0,
      expect.stringMatching(/Tests were removed:\n +test\/a.js: goes\n +test\/b.js\n/),
    ]);
  });
});

test.each([
  ["secret/key", { deny: ["Edit(secret/**)"] }, /falls under the rule Edit\(secret/],
  [".claude/settings.json", {}, /is protected/],
])("what a program changes in %s is not merged", async (path, rules, why) => {
  const project = { "tool.sh": `echo changed > ${path}`, [path]: "{}" };
  const { mapParts, cwd } = await repositoryScene({ child: [shell("sh tool.sh")] }, project);
  const { agents } = await mapParts({ allow: ["Bash(sh tool.sh)"], mergeAttempts: 1, ...rules }).result;
  expect([agents[1]?.error, read(cwd, path)]).toEqual([expect.stringMatching(why), "{}"]);
});

describe("what the check builds where git does not ignore it", () => {
  /** Builds as make does: only if the program is missing or older than a source. */
  const BUILD = `if ! test -e run || test a -nt run || test b -nt run; then printf '\\0' | cat - a b > run; fi; ! grep -q BUG run`;
  const project = { a: "", b: "", "check.sh": BUILD };

  test.each([false, true])("is nobody's work, through a resume (built before: %s)", async (builtBefore) => {
    fullOnly(!builtBefore);
    const [stopping, release] = [new AbortController(), latch()];
    const parts = {
      a: [shell("echo one > a"), shell("sh check.sh")],
      b: [after(() => (stopping.abort(), release.opened), shell("echo two > b")), shell("sh check.sh")],
    };
    const { mapParts, cwd, options } = await repositoryScene(parts, project);
    if (builtBefore) write(cwd, { run: "\0" });
    await mapParts({ verify: "sh check.sh", concurrency: 1, signal: stopping.signal }).result;
    release.open();
    const { status, agents } = await resume("last", options).result;
    expect([status, ...agents.slice(1).map((agent) => agent.files_changed)]).toEqual(["completed", ["a"], ["b"]]);
    expect(read(cwd, "run")).toBe(builtBefore ? "\0" : undefined);
  });

  test.each([false, true])("is no work under a check that names the item (built before: %s)", async (builtBefore) => {
    fullOnly(builtBefore);
    const build = 'mkdir -p out; cp "$1" "out/$1.o"; test -e "$1.snap" || cp "$1" "$1.snap"';
    const part = (name: string) => [shell(`echo new > ${name}; sh build.sh ${name}; sh notes.sh ${name}`)];
    const files = { a: "", b: "", "build.sh": build, "notes.sh": 'echo mine > "out/$1.txt"' };
    const { mapParts, cwd } = await repositoryScene({ a: part("a"), b: part("b") }, files);
    if (builtBefore) write(cwd, { "out/a.o": "old" });
    const { result, of } = await collect(mapParts({ verify: "sh build.sh {item}" }));
    expect(result.agents.slice(1)).toMatchObject([
      { status: "completed", files_changed: ["a", "a.snap", "out/a.txt"], isolation: { unmerged: null } },
      { status: "completed", files_changed: ["b", "b.snap", "out/b.txt"], isolation: { unmerged: null } },
    ]);
    expect([read(cwd, "out/a.o"), read(cwd, "out/b.o")]).toEqual([builtBefore ? "old" : undefined, undefined]);
    expect(JSON.stringify(of("warning"))).toContain("since the check builds them: out/b.o.");
  });

  test("never stands in for a source that was broken after it", async () => {
    fullOnly();
    const child = [shell("rm run; sh check.sh"), shell("echo BUG > a")];
    const { mapParts, cwd } = await repositoryScene({ child }, project);
    write(cwd, { run: "\0" });
    const { agents } = await mapParts({ verify: "sh check.sh", mergeAttempts: 1 }).result;
    expect([agents[1]?.cause, agents[1]?.isolation?.unmerged?.files, read(cwd, "a")]).toEqual([
      "not_merged",
      ["a"],
      "",
    ]);
  });
});

test("an agent's error points to --setup if the check fails on work that changes a manifest", async () => {
  const { mapParts } = await repositoryScene({ child: [shell("echo pad > requirements.txt")] }, { a: "" });
  const { agents } = await mapParts({ verify: "! test -e requirements.txt", mergeAttempts: 1 }).result;
  expect(agents[1]?.error).toContain("--setup");
});

test("a run that is still at work lists only the files that have left the copies", async () => {
  const [reached, release] = [latch(), latch()];
  const child = [shell("echo new > a"), after(() => (reached.open(), release.opened), "Done.")];
  const { mapParts, command } = await repositoryScene({ child }, { a: "" });
  const job = mapParts();
  await reached.opened;
  const { stdout } = await command(["show", "last"]);
  release.open();
  await job.result;
  expect(stdout).not.toContain("file changed");
  expect(stdout).toContain("Nothing was merged.");
});

describe("an ignored file that a child writes", () => {
  const project = { ".gitignore": "lib/\nout/\nnode_modules/\n*.log\n" };

  test.each(["each", "end"] as const)("is checked at %s, merged and undone like any other", async (verifyAt) => {
    fullOnly(verifyAt === "end");
    const parts = {
      code: [writing("src/lib/util.js", "1"), writing("src/main.js", "2")],
      report: [reading("out/report.md"), writing("out/report.md", "new\n")],
      mended: [
        shell("mkdir -p lib; echo 3 > lib/a; touch needs-a"),
        ...(verifyAt === "each" ? ["Done."] : []),
        reading("lib/a"),
        writing("lib/a", "3"),
      ],
    };
    const { mapParts, cwd, options, requestsOf } = await repositoryScene(parts, project);
    write(cwd, { "out/report.md": "old\n", "out/other.md": "mine\n" });
    const before = everyByte(cwd);
    const result = await mapParts({
      verify: "(! test -e src/main.js || test -e src/lib/util.js) && (! test -e needs-a || test -e lib/a)",
      verifyAt,
    }).result;
    expect(statuses(result)).toEqual(["completed", "completed", "completed"]);
    expect(["src/lib/util.js", "out/report.md", "lib/a"].map((file) => read(cwd, file))).toEqual(["1", "new\n", "3"]);
    if (verifyAt === "each")
      expect(requestsOf("mended")[2]?.lastText).toMatch(/Write or Edit.* did not have: lib\/a\./);
    await undo("last", undefined, options);
    expect(everyByte(cwd)).toEqual(before);
  });

  test.each([
    ["true", "completed"],
    ["echo its > out/a", "failed"],
  ])("comes into the copy of a sibling that is sent back after `%s`, which ends %s", async (command, status) => {
    const hasStarted = latch();
    const hasLanded = () => until(() => read(stage.cwd, "out/a") === "new\n");
    const parts = {
      writer: [after(() => hasStarted.opened, reading("out/a")), writing("out/a", "new\n")],
      sibling: [
        () => (hasStarted.open(), shell(`touch bad; ${command}`)),
        () => hasLanded().then(() => "Done."),
        shell("mv bad good"),
      ],
    };
    const stage = await repositoryScene(parts, project);
    write(stage.cwd, { "out/a": "old\n" });
    const result = await stage.mapParts({ verify: "! test -e bad" }).result;
    expect([statuses(result), read(stage.cwd, "out/a")]).toEqual([["completed", status], "new\n"]);
  });

  test("conflicts with what the user wrote there meanwhile, and is kept on the branch", async () => {
    const child = [() => (write(stage.cwd, { "out/a": "mine\n" }), writing("out/a", "its\n"))];
    const stage = await repositoryScene({ child }, project);
    const { agents } = await stage.mapParts({ mergeAttempts: 1 }).result;
    const kept = git(stage.cwd, "show", `${agents[1]?.isolation?.unmerged?.branch}:out/a`);
    expect([agents[1]?.error, kept, read(stage.cwd, "out/a")]).toEqual([
      expect.stringContaining("conflicts"),
      "its",
      "mine\n",
    ]);
  });

  test("is set aside and named if a command wrote it, or it is part of an installed package", async () => {
    const child = [writing("node_modules/x/index.js", "patched"), shell("echo said > test.log")];
    const { mapParts, cwd } = await repositoryScene({ child }, project);
    const { result, of } = await collect(mapParts());
    const { path, files } = result.agents[1]?.isolation?.unmerged ?? {};
    expect([files, read(path ?? "", "test.log")]).toEqual([["node_modules/x/index.js", "test.log"], "said\n"]);
    expect([of("warning")[0]?.message, read(cwd, "test.log")]).toEqual([
      expect.stringContaining("test.log"),
      undefined,
    ]);
  });
});

test("a model key that the check prints reaches no agent", async () => {
  const stage = await repositoryScene({ a: [{ calls: [call("Write", { file_path: "a", content: "new" })] }] });
  const printer = join(
    tempFolder({ "print.sh": `test ! -e a || { echo "found ${stage.server.apiKey}"; false; }` }),
    "print.sh",
  );
  await stage.mapParts({ verify: `sh ${printer}`, mergeAttempts: 2 }).result;
  const told = stage.server.requests.at(-1)?.text;
  expect(told).toMatch(/found \*+/);
  expect(told).not.toContain(stage.server.apiKey);
});
