import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { environmentIn } from "../../src/workspace/environment.js";
import { checkRepository } from "../../src/workspace/isolation.js";
import { tempFolder } from "../support/folders.js";
import { everyByte, git, gitState, read, write } from "../support/repository.js";
import { repository, runIn } from "./project.js";

describe("checking the repository", () => {
  it("refuses a folder outside git, an ignored folder, and a branch that cannot be made", async () => {
    const root = repository({ ".gitignore": "out/\n", "out/a": "", "src/a": "" });
    await expect(checkRepository(tempFolder())).rejects.toThrow(/needs a git repository/);
    await expect(checkRepository(join(root, "out"))).rejects.toThrow(/ignores/);
    for (const name of ["main", "main/x"]) await expect(checkRepository(root, name)).rejects.toThrow(/exists already/);
    for (const name of ["a..b", "-x", "", "HEAD"]) await expect(checkRepository(root, name)).rejects.toThrow(/valid/);
    await checkRepository(join(root, "src"), "review/one");
  });
});

describe("a copy", () => {
  it("starts from the user's files as they are, in the same subfolder, as a clean checkout", async () => {
    const root = repository({ ".gitignore": "*.gen\n", "pkg/a": "1", gone: "1" });
    write(root, { "forced.gen": "tracked" });
    git(root, "add", "-f", "forced.gen");
    write(root, { "pkg/a": "2", untracked: "3" });
    rmSync(join(root, "gone"));
    const { isolation, land } = runIn(join(root, "pkg")).start();
    const copy = await isolation.enter("a", undefined);
    expect(copy).toMatchObject({ cwd: join(copy.root, "pkg"), mainRoot: root, base: git(root, "rev-parse", "HEAD") });
    expect(everyByte(copy.root)).toEqual({ ...everyByte(root) });
    expect(git(copy.cwd, "status", "--porcelain")).toBe("");
    write(copy.root, { "forced.gen": "edited" });
    expect(git(copy.root, "diff", "--name-only")).toBe("forced.gen");
    expect(await isolation.enter("a", undefined)).toEqual(copy);
    expect(await land("a")).toEqual({ kind: "merged", files: [join(root, "forced.gen")] });
  });

  it("works with no commit yet, in a shallow clone and in a linked worktree", async () => {
    const unborn = tempFolder({ a: "1" });
    git(unborn, "init", "-q");
    const origin = repository({ a: "1" });
    git(origin, "commit", "--allow-empty", "-m", "Second");
    const [shallow, linked] = [tempFolder(), tempFolder()];
    git(origin, "clone", "--depth=1", `file://${origin}`, shallow);
    git(origin, "worktree", "add", "--detach", linked);
    for (const root of [unborn, shallow, linked]) {
      await checkRepository(root);
      const { edit, land } = runIn(root).start();
      git(await edit("a", { a: "2" }), "log");
      write(root, { b: "mine" });
      expect(await land("a")).toEqual({ kind: "merged", files: [join(root, "a")] });
    }
  });

  it("runs its own code in an npm workspace and a virtual environment, and holds no ignored secrets", async () => {
    const root = repository({
      ".gitignore": "node_modules/\n.venv/\ndist/\n.env\n",
      "packages/lib/index.js": "module.exports = 'old'",
      "packages/app/test.js": "console.log(require('lib'), require('linked'), require('dep'))",
    });
    write(root, {
      "packages/app/node_modules/dep/index.js": "module.exports = 'dep'",
      "packages/app/node_modules/dep/roots.pem": "public",
      ".venv/bin/pip": `#!${root}/.venv/bin/python\n`,
      ".venv/lib/site-packages/own.pth": `${root}\n${root}-other\n`,
      "dist/.env": "secret",
      ".env": "secret",
    });
    mkdirSync(join(root, "node_modules"));
    symlinkSync("../packages/lib", join(root, "node_modules/lib"));
    symlinkSync(join(root, "packages/lib"), join(root, "node_modules/linked"));
    const before = everyByte(root);
    const { edit, land } = runIn(root).start();
    const copy = await edit("a", { "packages/lib/index.js": "module.exports = 'new'" });

    expect(execFileSync("node", ["packages/app/test.js"], { cwd: copy, encoding: "utf8" })).toBe("new new dep\n");
    expect(realpathSync(join(copy, "node_modules/lib"))).toBe(join(copy, "packages/lib"));
    expect(read(copy, ".venv/bin/pip")).toBe(`#!${copy}/.venv/bin/python\n`);
    expect(read(copy, ".venv/lib/site-packages/own.pth")).toBe(`${copy}\n${root}-other\n`);
    expect([read(copy, ".env"), read(copy, "dist/.env")]).toEqual([undefined, undefined]);
    expect(read(copy, "packages/app/node_modules/dep/roots.pem")).toBe("public");
    write(copy, { "packages/app/node_modules/dep/index.js": "module.exports = 'hacked'" });
    expect(everyByte(root)).toEqual(before);
    expect(await land("a", ["node packages/app/test.js | grep 'new new dep'"])).toMatchObject({ kind: "merged" });
  });

  it("is reused without its last user's leftovers, and copies only what changed", async () => {
    const root = repository({ ".gitignore": "node_modules/\n*.log\n", a: "1" });
    write(root, Object.fromEntries(["same", "edited", "deleted", "updated"].map((n) => [`node_modules/${n}/i`, n])));
    const run = runIn(root);
    const { isolation, edit } = run.start();
    const first = await edit("a", {
      a: "2",
      "x.log": "",
      "new/b": "",
      "node_modules/edited/i": "",
      "node_modules/n": "",
    });
    rmSync(join(first, "node_modules/deleted"), { recursive: true });
    const { ctimeMs } = statSync(join(first, "node_modules/same/i"));
    await isolation.leave("a");
    write(root, { "node_modules/updated/i": "newer", "logs/later.log": "" });

    expect(await edit("b")).toBe(first);
    expect(everyByte(first)).toEqual(everyByte(root));
    expect(statSync(join(first, "node_modules/same/i")).ctimeMs).toBe(ctimeMs);
    await edit("c");
    await isolation.leave("c");
    await isolation.close();
    expect(
      readdirSync(join(run.runDir, "copies")).map((name) => realpathSync(join(run.runDir, "copies", name))),
    ).toEqual([first]);
  });

  it("leaves out the run's own folder when that is inside the repository", async () => {
    const root = repository({ a: "1" });
    const { edit, land } = runIn(root, { runDir: join(root, ".brood/runs/r1") }).start();
    await edit("a", { a: "2" });
    expect(existsSync(join(await edit("b"), ".brood/runs"))).toBe(false);
    expect(await land("a", ["true"])).toEqual({ kind: "merged", files: [join(root, "a")] });
  });

  it("gets an environment that does not lead back to the user's repository", () => {
    const env = { GIT_DIR: "/repo/.git", PATH: "/repo/.venv/bin:/repository/bin", OTHER: "/repo" };
    expect(environmentIn(env, "/repo", "/copy")).toEqual({ PATH: "/copy/.venv/bin:/repository/bin", OTHER: "/repo" });
  });

  it("serves for the first check, which leaves no trace in the repository", async () => {
    const root = repository({ a: "1" });
    const [run, before] = [runIn(root), gitState(root)];
    const { isolation, edit } = run.start();
    const baseline = await isolation.checkBaseline("touch junk; cat a; false", new AbortController().signal);
    expect(baseline).toMatchObject({ ok: false, output: "1" });
    expect([run.steps, gitState(root), git(root, "for-each-ref", "refs/brood")]).toEqual([
      [{ kind: "built", paths: ["junk"] }],
      before,
      "",
    ]);
    expect(everyByte(await edit("a"))).toEqual(everyByte(root));
    expect(readdirSync(join(run.runDir, "copies"))).toHaveLength(1);
  });
});

describe("leaving", () => {
  it("keeps an untracked file, a commit on another branch, and work behind a damaged index", async () => {
    const root = repository({ a: "1" });
    const before = gitState(root);
    const { isolation, edit } = runIn(root).start();
    await edit("untracked", { b: "untracked" });
    const committed = await edit("committed", { b: "committed" });
    git(committed, "switch", "-c", "side");
    git(committed, "add", "b");
    git(committed, "commit", "-m", "Mine");
    await edit("damaged", { b: "damaged", ".git/index": "nonsense" });
    await edit("idle");

    for (const agent of ["untracked", "committed", "damaged"]) {
      const kept = { branch: `brood-r1/${agent}`, files: ["b"] };
      expect([await isolation.leave(agent), await isolation.leave(agent)]).toEqual([{ kept }, { kept }]);
      expect(git(root, "show", `${kept.branch}:b`)).toBe(agent);
    }
    expect(await isolation.leave("idle")).toEqual({});
    expect(gitState(root)).toEqual(before);
  });

  it("keeps the folder for a stash or a new repository, and hands it back", async () => {
    const root = repository({ a: "1" });
    const { isolation, edit } = runIn(root).start();
    const stashed = await edit("stashed", { a: "2" });
    git(stashed, "stash");
    const cloned = await edit("cloned", { "inner/x": "1", a: "3" });
    git(join(cloned, "inner"), "init");
    expect(await isolation.leave("stashed")).toEqual({ kept: { path: stashed, files: [] } });
    expect(await isolation.leave("cloned")).toMatchObject({ kept: { path: cloned, files: ["a", "inner"] } });
    expect(git(root, "stash", "list")).toBe("");
    expect(await edit("stashed")).toBe(stashed);
    await isolation.close();
    expect(read(cloned, "inner/x")).toBe("1");
  });

  it("lends a submodule's files, never changes it, and keeps edits to it", async () => {
    const root = repository({ a: "1" });
    git(root, "submodule", "add", repository({ lib: "1", ".gitignore": "*.o\n" }), "vendor");
    const { isolation, edit, land } = runIn(root).start();
    const copy = await edit("a", { a: "2", "vendor/lib": "2" });
    await edit("b", { "vendor/built.o": "" });
    expect(git(join(copy, "vendor"), "rev-parse", "--absolute-git-dir")).toBe(join(copy, "vendor/.git"));
    expect(await land("a", ["grep 1 vendor/lib"])).toEqual({ kind: "merged", files: [join(root, "a")] });
    expect(await isolation.leave("a")).toEqual({ kept: { path: copy, files: ["vendor/lib"] } });
    expect(await isolation.leave("b")).toEqual({});
    expect(git(join(root, "vendor"), "status", "--porcelain")).toBe("");
  });

  it("gives a continued agent its kept work on the current files", async () => {
    const root = repository({ a: "1", b: "1" });
    const { isolation, edit } = runIn(root).start();
    await edit("a", { a: "2" });
    await isolation.leave("a");
    write(root, { b: "mine" });
    const copy = await edit("a");
    expect([read(copy, "b"), git(copy, "status", "--porcelain")]).toEqual(["mine", " M a"]);
  });
});
