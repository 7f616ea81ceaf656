import { chmodSync, existsSync, mkdirSync, renameSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { diffOf } from "../../src/workspace/patch.js";
import { undo } from "../../src/workspace/undo.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { everyByte, git, gitState, lines, read, write } from "../support/repository.js";
import { repository, runIn } from "./project.js";

describe("landing", () => {
  it("carries every kind of change, and undo restores every byte and mode", async () => {
    const root = repository({ "old.js": lines(), "dir/only": "1", file: "1", "swap/x": "1", tool: "1", own: "1" });
    chmodSync(join(root, "own"), 0o600);
    chmodSync(join(root, "dir/only"), 0o640);
    chmodSync(join(root, "dir"), 0o700);
    mkdirSync(join(root, "empty"));
    const before = everyByte(root);
    const run = runIn(root);
    const { isolation, edit, land } = run.start();
    const odd = { 'a "b"\n*é': "1", "-rf": "1", ":(top)x": "1", "new/deep/bin": Buffer.of(0, 255, 13, 10) };
    const copy = await edit("a", { ...odd, own: "2", "empty/x": "1" });
    renameSync(join(copy, "old.js"), join(copy, "new.ts"));
    for (const name of ["dir", "file", "swap"]) rmSync(join(copy, name), { recursive: true });
    write(copy, { "file/inside": "1" });
    symlinkSync("new", join(copy, "swap"));
    chmodSync(join(copy, "tool"), 0o755);
    if (process.platform === "linux") writeFileSync(Buffer.from(`${copy}/\xff`, "latin1"), "1");

    expect(await land("a")).toMatchObject({ kind: "merged" });
    expect(everyByte(root)).toEqual({ ...everyByte(copy), own: "100600 32" });
    await isolation.close();
    git(root, "gc", "--prune=now", "-q");
    expect(String(await diffOf(run.options()))).toMatch(/^diff --git[^]*rename from old.js/);
    expect((await undo(run.options())).agents).toEqual(["a"]);
    expect(everyByte(root)).toEqual(before);
    expect(await undo(run.options())).toEqual({ agents: [], files: [] });
  });

  it("leaves the user's git state alone, runs no hook, and is deaf to their configuration", async () => {
    const root = repository({ crlf: "a\r\nb\r\n", lf: "$Id$\n", staged: "1" });
    write(root, { staged: "stashed" });
    git(root, "stash");
    write(root, { staged: "2", ".gitattributes": "* text eol=crlf ident filter=broken merge=broken\n" });
    git(root, "add", "staged");
    const ran = join(tempFolder(), "ran");
    for (const hook of ["reference-transaction", "post-checkout", "post-index-change", "pre-commit"]) {
      write(root, { [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch ${ran}\n` });
      chmodSync(join(root, ".git/hooks", hook), 0o755);
    }
    const config = `[core]\nautocrlf=true\nsafecrlf=true\nfsmonitor=touch ${ran}\n[commit]\ngpgsign=true
      [gpg]\nprogram=false\n[user]\nuseConfigOnly=true\n[filter "broken"]\nclean=false\nsmudge=false\nrequired=true\n`;
    const env = { HOME: tempFolder({ ".gitconfig": config }), GIT_DIR: "/nowhere", GIT_INDEX_FILE: "/nowhere/index" };
    const [state, bytes, run] = [gitState(root), everyByte(root), runIn(root, { env })];
    const { isolation, edit, land } = run.start();
    expect(everyByte(await edit("a"))).toEqual(bytes);
    await edit("a", { crlf: "a\r\nc\n", lf: "$Id$\nmore\n" });
    expect(await land("a", ["git status"])).toMatchObject({ kind: "merged" });
    expect([read(root, "crlf"), read(root, "lf")]).toEqual(["a\r\nc\n", "$Id$\nmore\n"]);
    await isolation.close();
    await undo(run.options());
    expect([gitState(root), everyByte(root), existsSync(ran)]).toEqual([state, bytes, false]);
  });

  it("keeps what the user edits during the run, even while the check is running", async () => {
    const root = repository({ a: lines(), b: "1" });
    const { edit, land } = runIn(root).start();
    await edit("a", { a: lines({ 1: "child" }) });
    write(root, { a: lines({ 10: "before" }) });
    const editOnce = `grep -q during ${root}/a || { echo during >> ${root}/a; echo 2 > ${root}/b; }; touch junk`;
    expect(await land("a", [editOnce])).toEqual({ kind: "merged", files: [join(root, "a")] });
    expect(read(root, "a")).toBe(`${lines({ 1: "child", 10: "before" })}during\n`);
    expect([read(root, "b"), read(root, "junk")]).toEqual(["2\n", undefined]);
  });

  it("never overwrites an ignored file", async () => {
    const root = repository({ ".gitignore": ".env\n", ".env": "secret" });
    const { edit, land } = runIn(root).start();
    const copy = await edit("a", { ".gitignore": "", ".env": "other" });
    expect(await land("a")).toEqual({ kind: "conflict", files: [join(copy, ".env")] });
    expect([read(root, ".env"), read(root, ".gitignore")]).toEqual(["secret", ".env\n"]);
  });

  it("sends a conflict back with markers, and lands only once they are gone", async () => {
    const root = repository({ a: lines() });
    const { edit, land, finish } = runIn(root).start();
    const copy = await edit("late", { a: lines({ 5: "late" }) });
    await finish("early", { a: lines({ 5: "early" }), b: "1" });
    const conflict = { kind: "conflict", files: [join(copy, "a")] };
    expect(await land("late")).toEqual(conflict);
    expect(read(copy, "a")).toMatch(/<{7} current.*\nearly\n={7}\nlate\n>{7} yours/);
    expect([read(copy, "b"), git(copy, "status", "--porcelain")]).toEqual(["1", " M a"]);
    expect(await land("late")).toEqual(conflict);
    write(copy, { c: "1" });
    expect(await land("late")).toEqual(conflict);
    write(copy, { a: lines({ 5: "both" }) });
    expect(await land("late")).toMatchObject({ kind: "merged" });
    expect(read(root, "a")).toBe(lines({ 5: "both" }));
  });

  it("verifies work as merged, and leaves the copy holding what failed", async () => {
    const root = repository({ a: "1" });
    const { edit, land, finish } = runIn(root).start();
    const check = "if [ -e x ] && [ -e y ]; then echo clash; exit 1; fi";
    const copy = await edit("y", { y: "1" });
    await finish("x", { x: "1" }, [check]);
    expect(await land("y", [check])).toEqual({
      kind: "failed",
      command: check,
      output: "clash\n",
      timedOut: false,
      exitCode: 1,
    });
    expect([read(copy, "x"), read(copy, "y"), read(root, "y")]).toEqual(["1", "1", undefined]);
  });

  it("loses nobody's change when the copy is edited while its work is being refused", async () => {
    const root = repository({ a: "0\n" });
    const { edit, land } = runIn(root).start();
    const copy = await edit("late", { b: "1" });
    write(root, { a: "mine\n" });
    expect(await land("late", [`echo stray > ${copy}/a; false`])).toMatchObject({ kind: "failed" });
    expect(await land("late")).toEqual({ kind: "conflict", files: [join(copy, "a")] });
    expect(read(root, "a")).toBe("mine\n");
  });

  it("lands 50 at once in a few checks, all but a bad one and the loser of a conflict", async () => {
    fullOnly();
    const root = repository({ shared: lines({}, 100), disputed: "0\n" });
    const [before, counter, run] = [everyByte(root), tempFolder(), runIn(root)];
    const { isolation, edit, land } = run.start();
    const agents = Array.from({ length: 50 }, (_, index) => `c${index}`);
    const workOf = (index: number): Record<string, string> => {
      if (index < 10) return { shared: lines({ [index * 10]: "edited" }, 100) };
      if (index === 20 || index === 21) return { disputed: `${index}\n` };
      return { [`src/${index}`]: index === 30 ? "BAD" : "good" };
    };
    await Promise.all(agents.map((agent, index) => edit(agent, workOf(index))));
    const results = await Promise.all(
      agents.map((agent) => land(agent, [`printf . >> ${counter}/n; ! grep -rs BAD src`])),
    );
    const left = await Promise.all(agents.map((agent) => isolation.leave(agent)));

    const loser = read(root, "disputed") === "20\n" ? 21 : 20;
    const refused = results.flatMap(({ kind }, index) => (kind === "merged" ? [] : [`${index} ${kind}`]));
    expect(refused).toEqual([`${loser} conflict`, "30 failed"]);
    expect(left.flatMap(({ kept }) => kept?.branch ?? [])).toEqual([`brood-r1/c${loser}`, "brood-r1/c30"]);
    expect(git(root, "show", `brood-r1/c${loser}:disputed`)).toBe(`${loser}`);
    expect(read(root, "shared")?.match(/edited/g)).toHaveLength(10);
    expect([read(root, "src/30"), read(root, "src/49")]).toEqual([undefined, "good"]);
    expect(read(counter, "n")?.length).toBeLessThan(20);
    await isolation.close();
    expect(String(await diffOf(run.options(), ["c30"]))).toContain("+BAD");
    expect(String(await diffOf(run.options()))).not.toContain("BAD");
    expect((await undo(run.options())).agents).toHaveLength(48);
    expect(everyByte(root)).toEqual(before);
  });

  it("runs a check that names the item for each child, wrapped, and only that for a child that changed nothing", async () => {
    const root = repository({ done: "good", idle: "bad" });
    const { edit, land } = runIn(root, { wrap: (command) => `WANTED=good; ${command}` }).start();
    const items = { "it's a": "good", "$(b)": "bad", c: "good" };
    for (const [item, content] of Object.entries(items)) await edit(item, { [item]: content });
    const own = 'grep $WANTED "{item}"';
    const all = Object.keys(items).map((item) => land(item, [own, "true"], { item }));
    expect((await Promise.all(all)).map(({ kind }) => kind)).toEqual(["merged", "failed", "merged"]);

    await Promise.all([edit("done"), edit("idle")]);
    expect(await land("done", [own, "false"], { item: "done" })).toEqual({ kind: "merged", files: [] });
    expect(await land("idle", [own], { item: "idle" })).toMatchObject({ kind: "failed", isUnchanged: true });
  });

  it("withdraws a submission on abort, ends its check, and lands the others", async () => {
    fullOnly();
    const root = repository({});
    const started = join(tempFolder(), "started");
    const { edit, land } = runIn(root).start();
    await Promise.all([edit("slow", { slow: "1" }), edit("other", { other: "1" })]);
    const check = [`if [ -e slow ]; then touch ${started}; sleep 600; fi`];
    const stop = new AbortController();
    const [slow, other] = [land("slow", check, { signal: stop.signal }), land("other", check)];
    await vi.waitFor(() => statSync(started), 20_000);
    stop.abort(new Error("Stopped"));
    await expect(slow).rejects.toThrow("Stopped");
    expect(await other).toMatchObject({ kind: "merged" });
    expect(read(root, "slow")).toBeUndefined();
  });

  it("takes a grandchild's work into its parent's copy, and from there to the user", async () => {
    fullOnly();
    const root = repository({});
    const run = runIn(root);
    const first = run.start();
    const { edit, land } = first;
    const parent = await edit("parent", { p: "1" });
    expect(read(await edit("child", { c: "1" }, "parent"), "p")).toBe("1");
    expect(await land("child")).toEqual({ kind: "merged", files: [join(parent, "c")] });
    await first.isolation.close();
    await expect(undo(run.options(), ["child"])).rejects.toThrow(/has not been merged/);
    const second = run.start();
    expect(await second.land("parent")).toEqual({ kind: "merged", files: [join(root, "c"), join(root, "p")] });
    await second.isolation.close();
    expect(await undo(run.options(), ["child"])).toEqual({ agents: ["child"], files: ["c"] });
    expect(await undo(run.options())).toEqual({ agents: ["parent"], files: ["p"] });
  });
});

describe("undo", () => {
  it("takes back one child, keeps later edits, and changes nothing on a conflict", async () => {
    fullOnly();
    const root = repository({ a: lines() });
    const run = runIn(root);
    const { isolation, finish } = run.start();
    await finish("one", { a: lines({ 1: "one" }) });
    await finish("two", { a: lines({ 1: "one", 10: "two" }) });
    await finish("three", { b: "1" });
    await isolation.close();
    write(root, { a: lines({ 1: "one", 10: "two, and mine" }) });
    const edited = everyByte(root);
    await expect(undo(run.options())).rejects.toThrow(/two conflicts with later changes to a\./);
    expect(everyByte(root)).toEqual(edited);
    expect(await undo(run.options(), ["one"])).toEqual({ agents: ["one"], files: ["a"] });
    expect(read(root, "a")).toBe(lines({ 10: "two, and mine" }));
    expect(String(await diffOf(run.options(), ["one"]))).toBe("");
  });
});

describe("landing on a branch", () => {
  it("makes a commit a child, without the user's uncommitted work, and reverts there", async () => {
    fullOnly();
    const root = repository({ a: lines() });
    write(root, { a: lines({ 1: "mine" }), notes: "mine" });
    const [before, run] = [everyByte(root), runIn(root, { branch: "review" })];
    const { isolation, edit, finish } = run.start();
    await finish("one", { a: lines({ 1: "mine", 10: "one" }) });
    await finish("two", { b: "2" }, ["grep one a && test -e notes"]);
    expect(read(await edit("three"), "b")).toBe("2");
    expect(git(root, "log", "--format=%s", "--name-only", "main..review")).toBe("Work of two\n\nb\nWork of one\n\na");
    expect(`${git(root, "show", "review:a")}\n`).toBe(lines({ 10: "one" }));
    await isolation.close();
    await undo(run.options(), ["one"]);
    expect(git(root, "diff", "--name-only", "main", "review")).toBe("b");
    expect([everyByte(root), run.warnings]).toEqual([before, []]);
    git(root, "switch", "review");
    await expect(undo(run.options())).rejects.toThrow(/checked out/);
  });

  it("stores line endings as the user's git would, and says when their work had to come along", async () => {
    const root = repository({ ".gitattributes": "* text eol=crlf\n", a: "1\r\n2\r\n" });
    write(root, { draft: "mine\r\n" });
    const run = runIn(root, { branch: "review" });
    await run.start().finish("one", { a: "1\r\n3\r\n", draft: "mine\r\nmore\r\n" });
    expect([git(root, "show", "review:a"), git(root, "show", "review:draft")]).toEqual(["1\n3", "mine\nmore"]);
    expect(run.warnings).toEqual([expect.stringContaining("uncommitted work in draft,")]);
  });

  it.each(["sha1", "sha256"])("writes sound %s commits in the user's name", async (format) => {
    const root = tempFolder();
    git(root, "init", "-q", `--object-format=${format}`);
    git(root, "config", "user.name", "Zoë <Z>");
    git(root, "config", "user.email", "zoe@example.com");
    const { edit, land } = runIn(root, { branch: "review" }).start();
    await edit("one", { a: "1" });
    await land("one", [], { message: "Café\0\n\nWhy\n" });
    expect(git(root, "log", "--format=%an|%ce|%s|%b", "review")).toBe("Zoë Z|zoe@example.com|Café|Why");
    expect(git(root, "fsck", "--strict", "--no-dangling")).toBe("");
  });

  it("starts a branch in a repository with no commit", async () => {
    const root = tempFolder({ mine: "1" });
    git(root, "init", "-q");
    const run = runIn(root, { branch: "review" });
    const { isolation, finish } = run.start();
    await finish("one", { a: "1" });
    expect(git(root, "ls-tree", "--name-only", "review")).toBe("a");
    await isolation.close();
    await undo(run.options());
    expect(git(root, "ls-tree", "review")).toBe("");
  });
});
