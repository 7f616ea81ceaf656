import { execFileSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { defineTool, diff, diffStat, fork, type HistoryOptions, redo, remove, resume, undo } from "brood";
import { call, type ScriptedReply } from "brood/testing";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { checkSandbox } from "../../src/policy/sandbox.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { commitAll, everyByte, git, gitState, lines, read, write } from "../support/repository.js";
import { after, repositoryScene, shell } from "../support/repository-scene.js";
import { latch, recordsOf, scene, task, until } from "../support/scene.js";
import { seeded } from "../support/seeded.js";

const noSandbox = await checkSandbox().then(() => undefined, String);

const direct = { isolation: undefined };
const ALLOW = ["--allow", "Bash", "--permission-mode", "acceptEdits"];
const create = (file_path: string, content = "new\n") => ({ calls: [call("Write", { file_path, content })] });
const edit = (file_path: string, old_string: string, new_string: string) => ({
  calls: [call("Edit", { file_path, old_string, new_string })],
});
/** A command whose effect cannot be told from its words. */
const opaque = (script: string) => shell(`eval "$(echo ${Buffer.from(script).toString("base64")} | base64 -d)"`);
const waitFor = (path: string) => `until test -e ${path}; do sleep 0.02; done`;
const names = async (run: string, agents: string | string[] | undefined, options: HistoryOptions) =>
  String(await diff(run, agents, { ...options, nameOnly: true }))
    .split("\n")
    .slice(0, -1);

/** A parent that plays `turns`, in a folder that is no repository. */
function plainScene(turns: ScriptedReply[], files: Record<string, string> = {}) {
  return scene(({ turn }) => turns[turn] ?? "Done.", { files });
}

describe("outside a repository", () => {
  test.each(["with", "without"])("edits are shown and taken back %s git, and the user's own stay", async (which) => {
    const turns = [edit("a", "line 1\n", "one\n"), edit("a", "line 3\n", "three\n"), create("new/deep/é b")];
    const { command, cwd } = await plainScene(turns, { a: lines() });
    chmodSync(join(cwd, "a"), 0o600);
    const env = which === "with" ? {} : { PATH: tempFolder() };
    expect((await command(["run", "lead", ...ALLOW], { env })).stderr).toMatch(/2 files changed[^]*brood undo/);
    const patch = (await command(["diff", "last"], { env })).stdout;
    expect((await command(["diff", "last", "--stat"], { env })).stdout).toBe(
      " a            | 4 ++--\n new/deep/é b | 1 +\n 2 files changed, 3 insertions(+), 2 deletions(-)\n",
    );

    write(cwd, { a: lines({ 1: "one", 2: "mine", 3: "three" }) });
    expect(await command(["undo", "last"], { env })).toMatchObject({ code: 0, stdout: "a\nnew/deep/é b\n" });
    expect([readdirSync(cwd), read(cwd, "a")]).toEqual([["a"], lines({ 2: "mine" })]);
    expect(statSync(join(cwd, "a")).mode & 0o777).toBe(0o600);

    write(cwd, { a: lines() });
    execFileSync("git", ["apply"], { cwd, input: patch });
    expect([read(cwd, "a"), read(cwd, "new/deep/é b")]).toEqual([lines({ 1: "one", 3: "three" }), "new\n"]);
  });

  test("what a command names is taken back, and the summary owns up to one that names nothing", async () => {
    fullOnly();
    const turns = [shell("rm -r old && mkdir -p x/y && mv a x && echo more >> b"), opaque("true")];
    const { command, cwd } = await plainScene(turns, { "old/deep/c": "c", a: "a", b: "b\n" });
    mkdirSync(join(cwd, "old/empty"), 0o700);
    symlinkSync("../a", join(cwd, "old/link"));
    const before = everyByte(cwd);
    expect((await command(["run", "lead", ...ALLOW])).stderr).toMatch(/The effect of 1 call was not checked: Bash, by/);
    await command(["undo", "last"]);
    expect(everyByte(cwd)).toEqual(before);
  });

  test("a run that changed nothing has nothing to show, and saves nothing", async () => {
    fullOnly();
    const { command, home } = await plainScene([shell("ls; cat a | wc -l")], { a: "a" });
    const { session_id } = JSON.parse((await command(["run", "lead", "--json"])).stdout);
    expect(await command(["diff", "last"])).toMatchObject({ code: 0, stdout: "" });
    expect(await command(["undo", "last"])).toMatchObject({ code: 0, stderr: "There is no work to take back.\n" });
    expect(existsSync(join(home, "runs", session_id, "brood-history"))).toBe(false);
  });
});

describe("in a repository", () => {
  test("a command's changes of every kind are listed and taken back, and the repository is not written to", async () => {
    const script = `git checkout -q -- dirty; git clean -fdq; mv dir moved; chmod 755 tool; chmod 600 shy; chmod 700 kept; echo 2 > kept/a; rm link; ln -s tool link
      printf '\\0\\1' > binary; rm swap; mkdir -p swap/in; echo 1 > swap/in/x; echo 1 > "$(printf 'odd\\n\\303\\251')"`;
    const files = {
      dirty: "1",
      "dir/a": lines(),
      tool: "1",
      shy: "1",
      "kept/a": "1",
      swap: "1",
      crlf: "a\r\n",
      ".gitattributes": "* text=auto",
    };
    const { runLead, cwd, options } = await repositoryScene({ lead: [opaque(`${script}; echo b >> crlf`)] }, files);
    symlinkSync("dirty", join(cwd, "link"));
    git(cwd, "add", "link");
    write(cwd, { dirty: "uncommitted", "notes/private": "untracked" });
    chmodSync(join(cwd, "notes/private"), 0o600);
    chmodSync(join(cwd, "notes"), 0o700);
    const [before, objects] = [everyByte(cwd), git(cwd, "count-objects")];

    const { session_id, agents } = await runLead(direct).result;
    const changed = [
      "binary",
      "crlf",
      "dir/a",
      "dirty",
      "kept/a",
      "link",
      "moved/a",
      "notes/private",
      "odd\né",
      "shy",
      "swap",
      "swap/in/x",
      "tool",
    ];
    expect(agents[0]).toMatchObject({ files_changed: changed, untracked_calls: 0 });
    expect(await diffStat(session_id, undefined, options)).toEqual(
      expect.arrayContaining([
        { path: "binary", from: null, added: null, removed: null },
        { path: "moved/a", from: "dir/a", added: 0, removed: 0 },
        { path: "odd\né", from: null, added: 1, removed: 0 },
        { path: "notes/private", from: null, added: 0, removed: 1 },
      ]),
    );
    const state = gitState(cwd);
    expect(await undo(session_id, undefined, options)).toEqual({ agents: ["root"], files: changed });
    expect([everyByte(cwd), gitState(cwd), git(cwd, "count-objects")]).toEqual([before, state, objects]);
    expect(git(cwd, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
  });

  test("what git commands staged is unstaged, and the user's own staging is as it was", async () => {
    fullOnly();
    const lead = [
      shell("git mv a moved; git rm -q gone"),
      shell("echo more >> half; echo 1 > new"),
      shell("git add -A"),
    ];
    const files = { a: lines(), gone: "1", half: "1\n", dirty: "1", mine: "1" };
    const { command, cwd } = await repositoryScene({ lead }, files);
    write(cwd, { half: "2\n", mine: "2" });
    git(cwd, "add", "half", "mine");
    write(cwd, { half: "3\n", dirty: "2", untracked: "3" });
    const state = () => [everyByte(cwd), git(cwd, "ls-files", "-s"), git(cwd, "status", "--porcelain")];
    const before = state();
    await command(["run", "lead", ...ALLOW]);
    expect(git(cwd, "status", "--porcelain")).toMatch(/R {2}a -> moved[^]*A {2}untracked/);
    expect((await command(["undo", "last"])).code).toBe(0);
    expect(state()).toEqual(before);
  });

  test("what was staged or committed since stays so, and an undo says what a commit would bring back", async () => {
    fullOnly();
    const lead = [shell("echo 2 > a; echo 2 > b; git add a")];
    const { command, cwd } = await repositoryScene({ lead }, { a: "1\n", b: "1\n" });
    await command(["run", "lead", ...ALLOW]);
    git(cwd, "commit", "-qm", "Two");
    git(cwd, "add", "b");
    expect((await command(["undo", "last"])).stderr).toContain("Git still has other changes staged for b.");
    expect(git(cwd, "status", "--porcelain")).toBe(" M a\nMM b");
  });

  test("what the user changes between two commands is not the run's", async () => {
    const userEdits = async () => write(stage.cwd, { a: lines({ 1: "run", 9: "mine" }), b: "mine", mine: "mine" });
    const stage = await repositoryScene(
      { lead: [opaque("sed -i.x 's/^line 1$/run/' a; rm a.x"), after(userEdits, opaque("echo end >> a"))] },
      { a: lines(), b: "b" },
    );
    const { session_id, agents } = await stage.runLead(direct).result;
    expect(agents[0]?.files_changed).toEqual(["a"]);
    expect(String(await diff(session_id, undefined, stage.options))).not.toContain("+mine");
    await undo(session_id, undefined, stage.options);
    expect(["a", "b", "mine"].map((name) => read(stage.cwd, name))).toEqual([lines({ 9: "mine" }), "mine", "mine"]);
  });

  test("ignored files and files elsewhere are covered once a call has named them", async () => {
    const other = tempFolder({ notes: "old\n" });
    const turns = [
      edit(join(other, "notes"), "old", "new"),
      create("out/report"),
      opaque("echo more >> out/report"),
      shell("rm -r data"),
    ];
    const { runLead, cwd, options } = await repositoryScene(
      { lead: turns },
      { ".gitignore": "out\ndata\n", "data/set": "1" },
    );
    const before = everyByte(cwd);
    const { session_id } = await runLead({ ...direct, addDir: [other] }).result;
    expect(await names(session_id, undefined, options)).toEqual([join(other, "notes"), "data/set", "out/report"]);
    await undo(session_id, undefined, options);
    expect([everyByte(cwd), read(other, "notes")]).toEqual([before, "old\n"]);
  });

  test("an undo deletes no file that was only ignored, or that a command brought from elsewhere", async () => {
    const files = { ".gitignore": ".env\ndata\n", ".env": "secret", "data/only": "the only copy" };
    const { runLead, cwd, options } = await repositoryScene(
      { lead: [opaque("echo data > .gitignore; mv data/only here")] },
      files,
    );
    const { session_id, agents } = await runLead(direct).result;
    expect(agents[0]?.files_changed).toEqual([".gitignore", "here"]);
    const warnings: string[] = [];
    await undo(session_id, undefined, { ...options, onWarning: (message) => warnings.push(message) });
    expect([read(cwd, ".env"), read(cwd, "here"), read(cwd, ".gitignore")]).toEqual([
      "secret",
      "the only copy",
      files[".gitignore"],
    ]);
    expect(warnings).toEqual([expect.stringMatching(/Left as they are.*: here\./)]);
  });

  test("a submodule's files are covered too", async () => {
    const { runLead, cwd, options } = await repositoryScene({ lead: [opaque("rm lib/a lib/mine; echo 1 > lib/b")] });
    git(cwd, "submodule", "add", "-q", commitAll(tempFolder({ a: "a" })), "lib");
    write(cwd, { "lib/mine": "untracked" });
    const before = everyByte(cwd);
    const { session_id, agents } = await runLead(direct).result;
    expect(agents[0]?.files_changed).toEqual(["lib/a", "lib/b", "lib/mine"]);
    await undo(session_id, undefined, options);
    expect(everyByte(cwd)).toEqual(before);
  });

  test("a file that is too large to save is listed, and the rest is undone", async () => {
    const { runLead, cwd, options } = await repositoryScene({ lead: [opaque("echo 1 >> huge; echo 1 > a")] });
    writeFileSync(join(cwd, "huge"), "");
    truncateSync(join(cwd, "huge"), 200 * 1024 * 1024);
    const { session_id, agents } = await runLead(direct).result;
    expect(agents[0]?.files_changed).toEqual(["a", "huge"]);
    expect((await undo(session_id, undefined, options)).files).toEqual(["a"]);
  });

  test("an undo follows a file that was renamed, by the run or since", async () => {
    const files = { a: lines(), b: lines({}, 40).toUpperCase() };
    const { runLead, cwd, options } = await repositoryScene(
      { lead: [edit("a", "line 1\n", "run\n"), shell("mv b c")] },
      files,
    );
    const { session_id } = await runLead(direct).result;
    git(cwd, "mv", "a", "z");
    write(cwd, { c: `${files.b}mine\n` });
    await undo(session_id, undefined, options);
    expect(["a", "b", "c", "z"].map((name) => read(cwd, name))).toEqual([
      undefined,
      `${files.b}mine\n`,
      undefined,
      lines(),
    ]);
  });

  test("what a command or a hook changes after its call has returned is the run's too", async () => {
    const go = join(tempFolder(), "go");
    const late = (name: string) => `${waitFor(go)}; echo 1 > ${name}`;
    const finish = async () => {
      writeFileSync(go, "");
      await until(() => read(stage.cwd, "one") && read(stage.cwd, "two"));
    };
    const stage = await repositoryScene({
      lead: [
        create("formatted", "ugly\n"),
        { calls: [call("Bash", { ...(opaque(late("one")).calls[0]?.input as object), run_in_background: true })] },
        opaque(`(${late("two")}) > /dev/null 2>&1 &`),
        after(finish, "Done."),
      ],
    });
    const format = () => writeFileSync(join(stage.cwd, "formatted"), "pretty\n");
    const hooks = { PostToolUse: [{ matcher: "Write", hooks: [format] }] };
    const { session_id, agents } = await stage.runLead({ ...direct, hooks }).result;
    expect(agents[0]?.files_changed.toSorted()).toEqual(["formatted", "one", "two"]);
    await undo(session_id, undefined, stage.options);
    expect(everyByte(stage.cwd)).toEqual({});
  });

  test.skipIf(noSandbox)("a sandboxed command's changes are listed and taken back", async () => {
    const { runLead, cwd, options } = await repositoryScene({ lead: [opaque("rm a mine; echo 1 > b")] }, { a: "a" });
    write(cwd, { mine: "untracked" });
    const before = everyByte(cwd);
    const { session_id, agents } = await runLead({ ...direct, allow: [], sandbox: true }).result;
    expect(agents[0]?.files_changed).toEqual(["a", "b", "mine"]);
    await undo(session_id, undefined, options);
    expect(everyByte(cwd)).toEqual(before);
  });

  test("a home inside it is no part of the run's changes, agents cannot read what was saved there, and rm drops that", async () => {
    const peek = shell("cat state/runs/*/brood-history/files/*");
    const search = {
      calls: [call("Grep", { pattern: "hunter", path: "state", glob: "**/files/*", output_mode: "content" })],
    };
    const stage = await scene(
      (request) => [shell("rm .env"), shell("sh -c true"), peek, search][request.turn] ?? "Done.",
      {
        files: { ".env": "KEY=hunter2" },
      },
    );
    commitAll(stage.cwd);
    const home = join(stage.cwd, "state");
    const { session_id, agents } = await stage.run({
      home,
      allow: ["Bash(rm .env)", "Bash(sh -c true)"],
    }).result;
    expect(agents[0]?.files_changed).toEqual([".env"]);
    expect(JSON.stringify(recordsOf(agents[0]?.transcript_path))).not.toContain("hunter2");
    await remove(session_id, { home });
    expect(readdirSync(join(home, "runs"))).toEqual([]);
  });

  test.each([1, 2])("any calls, by seed %i, are undone to the byte", async (seed) => {
    fullOnly(seed > 1);
    const next = seeded(seed);
    const path = () => ["a", "b", "d/a", "d/e/b", "d", "d/e", "u", "n/m"][next(8)] as string;
    const commands = [
      () => `rm -rf ${path()}`,
      () => `mv ${path()} ${path()}`,
      () => `cp -r ${path()} ${path()}`,
      () => `echo ${next(99)} >> ${path()}`,
      () => `mkdir -p n && touch ${path()}`,
      () => `chmod ${["700", "755", "u+x"][next(3)]} ${path()}`,
      () => ["git checkout -q -- .", "git clean -fdq", "git reset -q --hard"][next(3)] as string,
    ];
    const turns = Array.from({ length: 14 }, () => {
      const kind = next(5);
      if (kind === 0) return next(2) ? create(path(), `${next(99)}\n`) : edit(path(), "line 2\n", "two\n");
      return (kind % 2 ? shell : opaque)((commands[next(commands.length)] as () => string)());
    });
    const { runLead, cwd, options } = await repositoryScene(
      { lead: turns },
      { a: lines(), b: "b", "d/a": lines(), "d/e/b": "e" },
    );
    write(cwd, { u: "untracked", b: "uncommitted" });
    const filesOf = () => Object.entries(everyByte(cwd)).filter(([, what]) => !what.startsWith("40"));
    const before = filesOf();
    await undo((await runLead(direct).result).session_id, undefined, options);
    expect(filesOf()).toEqual(before);
  });
});

describe("children that work in one folder", () => {
  test("are undone one or several at a time, also where they share a file", async () => {
    fullOnly();
    const parts = Object.fromEntries(
      [1, 2, 3].map((n) => [`c${n}`, [edit("all", `line ${n}\n`, `${n}\n`), create(`new/c${n}`)]]),
    );
    const { mapParts, command, cwd, options } = await repositoryScene(parts, { all: lines() });
    const before = everyByte(cwd);
    const { session_id } = await mapParts(direct).result;
    expect((await command(["diff", "last", "c1", "c3", "--name-only"])).stdout).toBe("all\nnew/c1\nnew/c3\n");
    expect((await command(["undo", "last", "c1", "c3"])).stderr).toBe("Took back the work of 2 agents, in 3 files.\n");
    expect([read(cwd, "all"), readdirSync(join(cwd, "new"))]).toEqual([lines({ 2: "2" }), ["c2"]]);
    await undo(session_id, ["c2"], options);
    expect(everyByte(cwd)).toEqual(before);
  });

  test("lose no edit to each other's sed", async () => {
    const changed = Object.fromEntries(Array.from({ length: 8 }, (_, n) => [n, `new ${n}`]));
    const turnOf = (n: string) =>
      Number(n) % 4 ? shell(`sed -i.x 's/^line ${n}$/new ${n}/' all`) : edit("all", `line ${n}\n`, `new ${n}\n`);
    const parts = Object.fromEntries(Object.keys(changed).map((n) => [`c${n}`, [turnOf(n)]]));
    const { mapParts, cwd } = await repositoryScene(parts, { all: lines({}, 100_000) });
    await mapParts(direct).result;
    expect(read(cwd, "all")?.slice(0, 200)).toBe(lines(changed, 100).slice(0, 200));
  });

  test("are told apart by what their commands name, and undone together where nothing tells them apart", async () => {
    fullOnly();
    const marks = tempFolder();
    const meet = (step: string, own: string, other: string) =>
      `touch ${marks}/${own}${step}; ${waitFor(`${marks}/${other}${step}`)}`;
    const part = (own: string, other: string, file: string) => [
      opaque(`${meet("1", own, other)}; echo 1 > ${file}; ${meet("2", own, other)}`),
    ];
    const parts = { a: part("a", "b", "a"), b: part("b", "a", "b"), c: part("c", "d", "x"), d: part("d", "c", "y") };
    const { mapParts, cwd, options } = await repositoryScene(parts);
    const named = await mapParts({ ...direct, items: ["a", "b"] }).result;
    expect(named.agents.map(({ files_changed }) => files_changed)).toEqual([[], ["a"], ["b"]]);
    expect((await undo(named.session_id, "a", options)).files).toEqual(["a"]);

    const { session_id, agents } = await mapParts({ ...direct, items: ["c", "d"] }).result;
    await expect(undo(session_id, "c", options)).rejects.toThrow(`Name these too: ${agents[2]?.id}`);
    await undo(session_id, ["c", "d"], options);
    expect(Object.keys(everyByte(cwd))).toEqual(["b"]);
  });

  test("a command that runs on gets neither another's edit nor an isolated child's merge", async () => {
    fullOnly();
    const started = join(tempFolder(), "started");
    const whenStarted = () => until(() => existsSync(started));
    const { runLead, cwd, options } = await repositoryScene(
      {
        lead: [{ calls: [task("slow"), task("editor"), task("apart", { isolation: "worktree" })] }, create("own")],
        slow: [
          opaque(`echo slow >> a; touch ${started}; ${waitFor("merged")}; until grep -q edited a; do sleep 0.02; done`),
        ],
        editor: [after(whenStarted, edit("a", "line 1\n", "edited\n"))],
        apart: [after(whenStarted, create("merged"))],
      },
      { a: lines() },
    );
    const before = everyByte(cwd);
    const { session_id, agents } = await runLead(direct).result;
    expect(agents.map(({ files_changed }) => files_changed)).toEqual([["own"], ["a"], ["a"], ["merged"]]);
    await undo(session_id, "1", options);
    expect([read(cwd, "a"), read(cwd, "merged")]).toEqual([lines({ 1: "edited" }), "new\n"]);
    await undo(session_id, undefined, options);
    expect(everyByte(cwd)).toEqual(before);
  });
});

test("a run that lands on a branch has its direct edits and its commits taken back together", async () => {
  fullOnly();
  const other = tempFolder();
  const { mapParts, cwd, options } = await repositoryScene({ a: [create("inside"), create(join(other, "outside"))] });
  const { session_id, agents } = await mapParts({ branch: "review", addDir: [other] }).result;
  expect(agents[1]?.files_outside_copy).toEqual([join(other, "outside")]);
  await undo(session_id, undefined, options);
  expect([git(cwd, "diff", "main", "review"), readdirSync(other)]).toEqual(["", []]);
});

test("a tool of an isolated child that writes in the checkout is named, and its change is listed and taken back", async () => {
  fullOnly();
  const { mapParts, command, cwd } = await repositoryScene({ a: [{ calls: [call("deploy", {})] }] });
  const deploy = defineTool({
    name: "deploy",
    description: "x",
    input: z.object({}),
    run: () => String(write(cwd, { stray: "1" })),
  });
  await mapParts({ tools: [deploy] }).result;
  const { stdout } = await command(["show", "last"]);
  expect(stdout).toMatch(
    /1 file changed outside the copies, unchecked: stray\nThe effect of 1 call was not checked: deploy, by #1 a/,
  );
  expect(stdout).not.toContain("changed nothing");
  expect((await command(["undo", "last"])).stdout).toBe("stray\n");
});

test.each(["each", "end"] as const)(
  "with a check at %s, a redo's work lands in place of the earlier work, or not at all",
  async (verifyAt) => {
    fullOnly();
    const content = { do: "first", bad: "BAD", better: "second" };
    const stage = await scene(({ prompt, turn }) => {
      const word = prompt.split(" ")[0] as keyof typeof content;
      return turn === 0 && word in content ? create(content[word], "1") : "Done.";
    });
    commitAll(stage.cwd);
    const settings = { verify: "test ! -e BAD", verifyAt, mergeAttempts: 1, permissionMode: "acceptEdits" as const };
    const { session_id } = await stage.map({ items: ["x"], ...settings }).result;
    await redo(session_id, ["x"], { ...stage.options, prompt: "bad {item}" }).result;
    expect(Object.keys(everyByte(stage.cwd))).toEqual(["first"]);
    await redo(session_id, ["x"], { ...stage.options, prompt: "better {item}" }).result;
    expect(Object.keys(everyByte(stage.cwd))).toEqual(["second"]);
    expect(await names(session_id, "x", stage.options)).toEqual(["second"]);
    await undo(session_id, verifyAt === "end" ? "x" : undefined, stage.options);
    expect(everyByte(stage.cwd)).toEqual({});
  },
);

test("a follow-up adds to its run's changes, and a fork has only its own", async () => {
  const { runLead, cwd, options } = await repositoryScene({
    lead: [create("a"), "Done.", create("b"), "Done.", create("c")],
  });
  const { session_id } = await runLead(direct).result;
  await resume(session_id, { ...options, prompt: "more" }).result;
  const forked = await fork(session_id, { ...options, prompt: "other" }).result;
  expect(await names(session_id, undefined, options)).toEqual(["a", "b"]);
  await undo(forked.session_id, undefined, options);
  expect(Object.keys(everyByte(cwd))).toEqual(["a", "b"]);
});

test("a conversation is shown while it lives, and undone afterwards without what the user did between its turns", async () => {
  const turns = [opaque("echo 1 > a"), "One.", opaque("echo 1 > b"), "Two."];
  const { runLead, cwd, options, server } = await repositoryScene({ lead: turns });
  const job = runLead({ ...direct, interactive: true });
  await until(() => server.requests.length === 2);
  write(cwd, { mine: "1" });
  await job.send("root", "more");
  await until(() => server.requests.length === 4);
  expect(await names("last", undefined, options)).toEqual(["a", "b"]);
  await expect(undo("last", undefined, options)).rejects.toThrow(/live|running|another process/);
  await job.stop();
  await undo((await job.result).session_id, undefined, options);
  expect(Object.keys(everyByte(cwd))).toEqual(["mine"]);
});

describe("after a kill", () => {
  test("what a command had changed is taken back, and what the user changed since is not", async () => {
    fullOnly();
    const turns = [create("first"), opaque("echo run >> a; rm mine; echo 1 > made; sleep 60")];
    const { start, command, cwd, home } = await repositoryScene({ lead: turns }, { a: "a\n", b: "b" });
    write(cwd, { mine: "untracked" });
    chmodSync(join(cwd, "mine"), 0o600);
    const before = everyByte(cwd);
    const { child, done } = start(["run", "lead", ...ALLOW]);
    await until(() => read(cwd, "made"));
    const alive = join(home, "runs", readdirSync(join(home, "runs"))[0] as string, "brood-history", "alive");
    child.kill("SIGKILL");
    await done;
    await until(() => Date.now() - statSync(alive).ctimeMs > 500);
    write(cwd, { b: "mine", later: "mine" });
    expect((await command(["diff", "last", "--name-only"])).stdout).toBe("a\nfirst\nmade\nmine\n");
    await command(["undo", "last"]);
    expect(everyByte(cwd)).toEqual({ ...before, b: expect.stringMatching(/6d696e65$/), later: expect.any(String) });
  });

  test.each([2, 3, 5])("at step %i of two edits, every byte comes back", async (step) => {
    fullOnly(step !== 3);
    const { command, cwd } = await plainScene([edit("a", "a", "b"), shell("mv a b")], { a: "a" });
    const before = everyByte(cwd);
    const preload = join(import.meta.dirname, "../support/kill-in-merge.cjs");
    const env = { NODE_OPTIONS: `--require ${preload}`, KILL_AT: String(step), KILL_COUNTS_FROM: "watching" };
    expect((await command(["run", "lead", ...ALLOW], { env })).code).toBe(null);
    await command(["undo", "last"], { env: { ...env, KILL_AT: "2", KILL_COUNTS_FROM: "undoing" } });
    expect((await command(["undo", "last"])).code).toBe(0);
    expect(everyByte(cwd)).toEqual(before);
  });
});

describe.each([
  ["an isolated child", {}],
  ["a child with no copy", direct],
])("the redo of %s", (_, how) => {
  /** Its first attempt does good work. Later ones play `second`. */
  async function redoScene(second: (ScriptedReply | (() => Promise<ScriptedReply>))[]) {
    const first = [edit("a", "line 1\n", "good\n"), create("old")];
    const stage = await scene(
      ({ prompt, turn }) => {
        const next = (prompt.includes("again") ? second : first)[turn] ?? "Done.";
        return typeof next === "function" ? next() : next;
      },
      { files: { a: lines() } },
    );
    commitAll(stage.cwd);
    const before = everyByte(stage.cwd);
    const { session_id } = await stage.map({
      items: ["x"],
      isolation: "worktree",
      permissionMode: "acceptEdits",
      ...how,
    }).result;
    const again = (more = {}) => redo(session_id, ["x"], { ...stage.options, prompt: "again", ...more });
    return { ...stage, before, good: everyByte(stage.cwd), session_id, again };
  }
  const better = edit("a", "line 1\n", "better\n");

  test("starts without the earlier work, and replaces it", async () => {
    const { again, cwd, before, session_id, options } = await redoScene([better]);
    expect((await again().result).agents[1]).toMatchObject({ files_changed: ["a"], kept_earlier_work: false });
    expect([readdirSync(cwd), read(cwd, "a")]).toEqual([[".git", "a"], lines({ 1: "better" })]);
    expect(String(await diff(session_id, "x", options))).toMatch(/-line 1\n\+better\n/);
    await undo(session_id, "x", options);
    expect(everyByte(cwd)).toEqual(before);
  });

  test("leaves the earlier work if it fails, says so, and replaces it when a retry completes", async () => {
    fullOnly();
    const { again, cwd, good, command, session_id, options } = await redoScene([
      better,
      create("more"),
      create("late"),
    ]);
    const failed = (await again({ maxTurns: 2 }).result).agents[1];
    expect(failed).toMatchObject({
      status: "max_turns",
      files_changed: ["a", "old"],
      kept_earlier_work: true,
      undone: false,
    });
    expect(everyByte(cwd)).toEqual(good);
    expect((await command(["show", "last"])).stdout).toContain("The earlier work of 1 child stays");
    await resume(session_id, { ...options, maxTurns: 9 }).result;
    expect([read(cwd, "a"), read(cwd, "old"), read(cwd, "late")]).toEqual([lines({ 1: "better" }), undefined, "new\n"]);
  });

  test("leaves the earlier work if it changes nothing", async () => {
    const { again, cwd, good } = await redoScene([]);
    expect((await again().result).agents[1]).toMatchObject({ status: "completed", kept_earlier_work: true });
    expect(everyByte(cwd)).toEqual(good);
  });

  test("leaves the earlier work if it is interrupted", async () => {
    const [stop, never] = [new AbortController(), latch()];
    const hang = () => (stop.abort(), never.opened.then(() => "Done."));
    const { again, cwd, good } = await redoScene([better, hang]);
    expect((await again({ signal: stop.signal }).result).status).toBe("cancelled");
    never.open();
    expect(everyByte(cwd)).toEqual(good);
  });

  test("is refused if the user has built on the earlier work", async () => {
    const { again, cwd } = await redoScene([better]);
    rmSync(join(cwd, "a"));
    write(cwd, { a: lines({ 1: "good, and mine" }) });
    await expect(again().result).rejects.toThrow(/conflicts with later changes to a\./);
  });
});
