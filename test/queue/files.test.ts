import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { resume, runSuite, undo } from "brood";
import { call } from "brood/testing";
import { expect, it } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { commitAll, everyByte } from "../support/repository.js";
import { repositoryScene, shell } from "../support/repository-scene.js";
import { collect, scene, statuses, task } from "../support/scene.js";
import { describeQueue, tap, workerOf } from "./fleet.js";

const BASH = { allow: ["Bash"] };
const LIST = shell("find . -path ./.git -prune -o -type f -print | sort | xargs tail");

describeQueue("redis", "files", (server) => {
  it("are taken back by undo, both the parent's here and a child's from a worker", async () => {
    fullOnly();
    const stage = await repositoryScene(
      { lead: [shell("echo 1 >> a"), { calls: [task("child")] }], child: [shell("echo 2 >> a; echo 2 > b")] },
      { a: "0\n" },
    );
    const before = everyByte(stage.cwd);
    await workerOf(stage, server().url, BASH);
    const { session_id } = await stage.runLead({ isolation: undefined, queue: server().url }).result;
    expect((await undo(session_id, undefined, stage.options)).files).toEqual(["a", "b"]);
    expect(everyByte(stage.cwd)).toEqual(before);
  });

  it("sends uncommitted changes, and neither ignored files nor secrets, which stay as they are", async () => {
    const stage = await repositoryScene(
      { a: [shell("echo from-worker > .env; echo new > new.txt"), LIST] },
      { ".gitignore": "*.log\n", "old.txt": "committed", "keys/server.pem": "TRACKED SECRET" },
    );
    const later = { "old.txt": "edited", "fresh.txt": "untracked", "x.log": "IGNORED", ".env": "LOOSE SECRET" };
    for (const [name, text] of Object.entries(later)) writeFileSync(join(stage.cwd, name), text);
    const worker = await workerOf(stage, server().url, BASH);
    const { result, of } = await collect(stage.mapParts({ queue: server().url }));
    const seen = result.agents[1]?.summary ?? "";
    for (const text of ["edited", "untracked", "from-worker"]) expect(seen).toContain(text);
    const [project = ""] = readdirSync(join(worker.home, "workers/1/projects"));
    const cwd = join(worker.home, "workers/1/projects", project);
    const held = execFileSync("git", ["cat-file", "--batch-all-objects", "--batch"], { cwd, encoding: "latin1" });
    expect(held).toContain("untracked");
    expect(held + seen).not.toMatch(/SECRET|IGNORED|committed/);
    expect(result.agents[1]?.files_changed).toEqual(["new.txt"]);
    expect(readFileSync(join(stage.cwd, ".env"), "utf8")).toBe("LOOSE SECRET");
    expect(of("warning").map(({ message }) => message)).toEqual([
      expect.stringMatching(/^Workers get no file that may hold secrets.*: .env, keys\/server.pem\./),
      expect.stringMatching(/^Its version of .env was not saved: yours may hold secrets.* kept on the branch unsaved-/),
    ]);
    const kept = result.agents[1]?.isolation?.unmerged?.path as string;
    expect(of("warning")[1]?.agentId).toBe(result.agents[1]?.id);
    expect(execFileSync("git", ["log", "-p", "--branches"], { cwd: kept, encoding: "utf8" })).toContain("+from-worker");
  });

  it("fetches only the difference, in a later run and after a restart too", async () => {
    fullOnly();
    const stage = await scene(
      ({ turn, results }) => (turn === 0 ? { calls: [call("Read", { file_path: "note" })] } : `${results[0]?.text}`),
      { files: { note: "first", large: randomBytes(20_000_000) } },
    );
    const wire = await tap(server().url);
    const first = await workerOf(stage, server().url);
    expect((await stage.map({ items: ["a", "b"], queue: wire.url }).result).agents[2]?.summary).toContain("first");
    const sentAtFirst = wire.bytes();
    await first.drain();
    await workerOf(stage, server().url, { home: first.home });
    writeFileSync(join(stage.cwd, "note"), "second");
    expect((await stage.map({ items: ["a"], queue: wire.url }).result).agents[1]?.summary).toContain("second");
    expect(sentAtFirst).toBeGreaterThan(20_000_000);
    expect(sentAtFirst).toBeLessThan(30_000_000);
    expect(wire.bytes() - sentAtFirst).toBeLessThan(200_000);
    expect(readdirSync(stage.cwd).toSorted()).toEqual(["large", "note"]);
  });

  it("brings back any bytes, names, links and removals, from a folder inside the repository", async () => {
    const script = String.raw`printf 'a\r\n\377\0' > 'b in:ä"ry'; ln -s ../top link; rm -r dir; echo x > dir; pwd`;
    const stage = await repositoryScene({ a: [shell(script)] }, { top: "t", "pkg/dir/inner": "i" });
    await workerOf(stage, server().url, BASH);
    const cwd = join(stage.cwd, "pkg");
    const result = await stage.mapParts({ queue: server().url, cwd }).result;
    expect(result.agents[1]?.summary).toMatch(/\/pkg$/);
    expect(readFileSync(join(cwd, 'b in:ä"ry'), "hex")).toBe("610d0aff00");
    expect([readlinkSync(join(cwd, "link")), readFileSync(join(cwd, "dir"), "utf8")]).toEqual(["../top", "x\n"]);
  });

  it("installs dependencies once for each state of them, and gives each copy its own", async () => {
    fullOnly();
    const counter = join(tempFolder(), "installs");
    const use = shell("cat deps/version; echo spoilt > deps/version");
    const stage = await repositoryScene(
      { a: [use], b: [use], c: [use, shell("echo 2 > package.json")], d: [use], e: [use] },
      { ".gitignore": "deps\n", "package.json": "1\n" },
    );
    await workerOf(stage, server().url, BASH);
    const setup = `echo >> ${counter}; mkdir deps; cp package.json deps/version`;
    for (const items of [["a", "b"], ["c"], ["d", "e"]]) {
      const result = await stage.mapParts({ items, queue: server().url, setup, concurrency: 1 }).result;
      expect(new Set(statuses(result))).toEqual(new Set(["completed"]));
    }
    const versions = ["a", "b", "c", "d", "e"].map((item) => stage.requestsOf(item)[1]?.results[0]?.text);
    expect(versions).toEqual(["1", "1", "1", "2", "2"]);
    expect(readFileSync(counter, "utf8")).toBe("\n\n");
    expect(existsSync(join(stage.cwd, "deps"))).toBe(false);
  });

  it("keeps only the last three states of the dependencies, however long it lives", async () => {
    fullOnly();
    const stage = await repositoryScene({ a: [] }, { ".gitignore": "deps\n" });
    const worker = await workerOf(stage, server().url, { setup: "cat Make* > deps" });
    for (const version of ["1", "2", "3", "4"]) {
      writeFileSync(join(stage.cwd, "Makefile"), version);
      await stage.map({ items: ["a"], queue: server().url }).result;
    }
    const projects = join(worker.home, "workers/1/projects");
    const installed = join(projects, readdirSync(projects)[0] as string, "installed");
    const versions = readdirSync(installed).map((key) => readFileSync(join(installed, key, "files/deps"), "utf8"));
    expect(versions.toSorted()).toEqual(["2", "3", "4"]);
  });

  it("names a set-up that fails and a file that is too large, and spends nothing", async () => {
    fullOnly();
    const stage = await repositoryScene({ a: [] }, { huge: "" });
    await workerOf(stage, server().url, BASH);
    const options = { queue: server().url, queueLease: 2 };
    const broken = await stage.mapParts({ ...options, setup: "echo no such package; exit 1" }).result;
    expect(broken).toMatchObject({
      status: "paused",
      errors: [expect.stringMatching(/`echo no such package; exit 1` failed with exit code 1. no such package/)],
    });
    truncateSync(join(stage.cwd, "huge"), 101 * 2 ** 20);
    const large = await stage.map({ items: ["a"], ...options }).result;
    expect(large).toMatchObject({ status: "paused", errors: [expect.stringContaining("huge is over the 100 MiB")] });
    expect(stage.server.requests).toEqual([]);
  });

  it("needs a repository for changes, and copies that the children had from the start", async () => {
    const stage = await scene(() => "done");
    const edits = { queue: server().url, permissionMode: "acceptEdits" as const };
    await expect(stage.map({ items: ["a"], ...edits }).result).rejects.toThrow(/git init.*--permission-mode plan/);
    commitAll(stage.cwd);
    const { session_id } = await stage.map({ items: ["a", "b"], limit: 1 }).result;
    await expect(resume(session_id, { ...stage.options, ...edits }).result).rejects.toThrow(/no copies of their own/);
  });

  it("gives a suite's attempt its git history and no way to another's files", async () => {
    fullOnly();
    const stage = await repositoryScene({
      look: [shell("git log --format=%s; git status --short; git remote"), shell("cat ../../../projects/*/git/HEAD")],
    });
    const fixture = tempFolder({ "a.txt": "a" });
    commitAll(fixture);
    const subject = execFileSync("git", ["log", "--format=%s"], { cwd: fixture, encoding: "utf8" });
    execFileSync("git", ["remote", "add", "origin", "https://user:token@example.invalid/x"], { cwd: fixture });
    await workerOf(stage, server().url, BASH);
    const suite = { cases: [{ prompt: "look", workspace: fixture, files: { "b.txt": "b" }, target: "x" }] };
    await runSuite({ suite, ...stage.options, ...BASH, queue: server().url }).result;
    const [history, peek] = stage.server.requests.slice(1).map(({ results }) => results[0]);
    expect(history?.text).toBe(`${subject}?? b.txt`);
    expect(peek?.text).toContain("Permission denied");
  });
});
